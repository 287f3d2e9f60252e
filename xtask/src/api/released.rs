//! Fails when an item of the last release has left the public API without a word in the changelog.
//!
//! Only names are compared, so a new parameter or a changed default is no removal. The released
//! names are kept in a file, because a shallow clone or a source archive has no git history.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

const FILE: &str = "xtask/api/released.txt";
const HEADER: &str = "\
# The names in the public API at the last release. `cargo xtask api --release` writes this file.
# Each line has a parent, a colon, and the parent's members or parameters.
";

/// The path of an item, such as `["python", "Graph", "from_edges", "device"]`. No part has a space.
type Item = Vec<String>;
type Items = BTreeSet<Item>;

/// Compares the listings in `folder` with the released names and with `CHANGELOG.md`.
pub fn check(sh: &Shell, folder: &str) -> Result<()> {
    let released = from_text(&sh.read_file(FILE)?)?;
    let (current, changelog) = (read_listings(sh, folder)?, sh.read_file("CHANGELOG.md")?);
    let removed = unannounced_removals(&released, &current, &changelog);
    ensure!(
        removed.is_empty(),
        "these released items are missing from {folder}:\n  {}\n\
         Restore them, or name each in backticks in the first section of CHANGELOG.md. \
         Name a member or a parameter on the same line as its parent, as in `Batch::nodes`.",
        removed.join("\n  ")
    );
    Ok(())
}

/// Records the names in the listings in `folder` as released.
pub fn record(sh: &Shell, folder: &str) -> Result<()> {
    Ok(sh.write_file(FILE, to_text(&read_listings(sh, folder)?))?)
}

fn read_listings(sh: &Shell, folder: &str) -> Result<Items> {
    let read = |name| sh.read_file(format!("{folder}/{name}.txt"));
    Ok(items(&read("rust")?, &read("python")?, &read("cli")?))
}

fn unannounced_removals(released: &Items, current: &Items, changelog: &str) -> Vec<String> {
    // Older sections are about older releases, so they announce nothing.
    let newest = changelog.split("\n## ").nth(1).unwrap_or_default();
    let entries: Vec<Vec<&str>> = newest
        .lines()
        .map(|line| line.split('`').skip(1).step_by(2).flat_map(words).collect())
        .collect();
    let is_announced = |item: &Item| {
        let names = names_to_announce(item);
        entries
            .iter()
            .any(|entry| names.iter().all(|name| entry.contains(name)))
    };
    released
        .difference(current)
        // When a whole type or function is gone, its members need no mention of their own.
        .filter(|item| item.len() == 2 || current.contains(&item[..item.len() - 1]))
        .filter(|item| !is_announced(item))
        .map(|item| item.join(" "))
        .collect()
}

/// The item's own name, and its parent's unless the item is part of the command line.
fn names_to_announce(item: &Item) -> Vec<&str> {
    // A program names a class, not its constructor.
    let path = item[1..].iter().rev().enumerate();
    let path = path.filter(|(depth, part)| *depth == 0 || *part != "__init__");
    // The name of `From<Vec<T>>` is `From`, and that of `json.relations[].name` is `name`.
    path.filter_map(|(_, part)| words(part.split(['<', '@']).next()?).last())
        .take(if item[0] == "cli" { 1 } else { 2 })
        .collect()
}

/// The identifiers and command-line flags in `text`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
        .filter(|word| !word.is_empty())
}

/// Splits `text` at each `separator` that is outside brackets.
fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |c| {
        depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        c == separator && depth == 0
    })
}

/// Every item in the three listings, with all its ancestors.
fn items(rust: &str, python: &str, cli: &str) -> Items {
    let mut items = Items::new();
    let mut add = |language: &str, path: &[&str], members: &[&str]| {
        let parts = [&[language], path, members].concat();
        let parts: Item = parts.iter().map(|part| part.replace(' ', "")).collect();
        items.extend((2..=parts.len()).map(|len| parts[..len].to_vec()));
    };

    let mut path = Vec::new();
    for line in rust.lines() {
        if let Some(heading) = line.strip_prefix("# ") {
            path = heading.split("::").collect();
            add("rust", &path, &[]);
        } else if let Some(member) = path.last().and_then(|owner| rust_member(line, owner)) {
            add("rust", &path, &[&member]);
        }
    }

    for line in python.lines() {
        let Some((_, rest)) = line.split_once("graph_sampling.") else {
            continue;
        };
        let (name, rest) = rest.split_at(rest.find(['(', ':']).unwrap_or(rest.len()));
        let path: Vec<_> = name.split('.').collect();
        add("python", &path, &[]);
        let signature = rest.strip_prefix('(').unwrap_or_default();
        let parameters = signature.split(") -> ").next().unwrap_or_default();
        // No caller can name `*args` or `**kwargs`.
        let parameters =
            split_outside_brackets(parameters, ',').filter(|it| !it.trim().starts_with('*'));
        for parameter in parameters.filter_map(|parameter| words(parameter).next()) {
            add("python", &path, &[parameter]);
        }
    }

    let mut command = "";
    for line in cli.lines() {
        if let Some(heading) = line.strip_prefix("# ") {
            command = heading;
        } else if line.starts_with("--") || line.starts_with("json") {
            let end = if line.starts_with("--") {
                &[' ', '['][..]
            } else {
                &[':']
            };
            let name = line.split(end).next().unwrap_or(line);
            add("cli", &[command], &[name]);
            let choices = line.split_once("[possible values: ").map_or("", |it| it.1);
            words(choices).for_each(|choice| add("cli", &[command], &[name, choice]));
        }
    }
    items
}

/// The method, variant, field or implemented trait that a line on the page of `owner` lists.
fn rust_member(line: &str, owner: &str) -> Option<String> {
    const KEYWORDS: [&str; 6] = ["pub", "const", "unsafe", "async", "fn", "type"];
    if line.starts_with(' ') {
        return Some(words(line).find(|word| !KEYWORDS.contains(word))?.into());
    }
    let parts: Vec<_> = split_outside_brackets(line, ' ').collect();
    match parts[..] {
        // The compiler derives this marker, and no program can name it.
        [_, "StructuralPartialEq", ..] => None,
        [keyword, name, "for", implementor, ..] if keyword.starts_with("impl") => {
            let implementor = implementor.split('<').next()?;
            Some(if implementor == owner {
                name.into()
            } else {
                format!("{name}@{implementor}")
            })
        }
        _ => None,
    }
}

fn to_text(items: &Items) -> String {
    let mut members = BTreeMap::<_, Vec<&str>>::new();
    for (name, parent) in items.iter().filter_map(|item| item.split_last()) {
        members.entry(parent).or_default().push(name);
    }
    let line = |(parent, names): (&[String], Vec<&str>)| {
        format!("{}: {}\n", parent.join(" "), names.join(" "))
    };
    HEADER.to_owned() + &members.into_iter().map(line).collect::<String>()
}

fn from_text(text: &str) -> Result<Items> {
    let mut items = Items::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (parent, names) = line
            .split_once(": ")
            .with_context(|| format!("{FILE} has a line without a colon: {line:?}"))?;
        for name in names.split(' ') {
            items.insert(parent.split(' ').chain([name]).map(String::from).collect());
        }
    }
    ensure!(!items.is_empty(), "{FILE} lists no items");
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTINGS: [&str; 3] = [
        "# Batch\npub struct Batch<I>\nimpl<I> Batch<I> where I: Id\n    pub fn nodes(&self) -> usize\n\
         impl<I, const N: usize> From<[I; N]> for Batch<I>\n\n\
         # io::Column\npub enum Column\n    Src\n    Time(u8)\n\n\
         # Id\npub trait Id\nimpl Id for u32\n",
        "# class graph_sampling.Csr\n\
         graph_sampling.Csr.__init__(shape: tuple[int, int], *, device: str = 'cpu') -> None\n\
         graph_sampling.Csr.offsets: Output\n",
        "# sample\n--layout <LAYOUT> [default: blocks] [possible values: blocks, subgraph]\n\
         --mmap\njson.relations[].edges: number\n",
    ];

    /// What the check reports after `old` has become `new` in the listings.
    fn reported(old: &str, new: &str, changelog: &str) -> Vec<String> {
        assert!(LISTINGS.concat().contains(old), "no listing has {old:?}");
        let [rust, python, cli] = LISTINGS;
        let released = from_text(&to_text(&items(rust, python, cli))).unwrap();
        let [rust, python, cli] = LISTINGS.map(|listing| listing.replace(old, new));
        let changelog = format!("# Changelog\n\n## Unreleased\n\n{changelog}");
        unannounced_removals(&released, &items(&rust, &python, &cli), &changelog)
    }

    #[test]
    fn a_removal_fails_until_the_changelog_names_it() {
        for (old, new, item, entry) in [
            ("fn nodes", "fn ids", "rust Batch nodes", "`Batch::nodes`"),
            (
                "From<[I; N]>",
                "Clone",
                "rust Batch From<[I;N]>",
                "`Batch` lost `From`",
            ),
            (
                "    Time(u8)\n",
                "",
                "rust io Column Time",
                "`Column::Time`",
            ),
            ("Column", "Field", "rust io Column", "`io::Column`"),
            ("for u32", "for u64", "rust Id Id@u32", "`u32` is no `Id`"),
            (
                "Csr.offsets",
                "Csr.starts",
                "python Csr offsets",
                "`Csr.offsets`",
            ),
            (
                "device",
                "place",
                "python Csr __init__ device",
                "`Csr(device=...)`",
            ),
            ("--mmap\n", "", "cli sample --mmap", "`--mmap`"),
            (
                ", subgraph",
                "",
                "cli sample --layout subgraph",
                "`--layout subgraph`",
            ),
            (
                "[].edges",
                "[].size",
                "cli sample json.relations[].edges",
                "`edges`",
            ),
        ] {
            assert_eq!(reported(old, new, ""), [item]);
            assert_eq!(reported(old, new, entry), [""; 0], "{entry}");
        }
    }

    #[test]
    fn a_similar_name_or_an_old_entry_announces_nothing() {
        for changelog in [
            "- A Batch has fewer nodes.",
            "- `Batch::num_nodes` is gone.",
            "- `Graph::nodes` is gone.\n- `Batch` is faster.",
            "- Nothing.\n\n## 0.1.0\n\n- `Batch::nodes` is new.",
        ] {
            assert_eq!(
                reported("fn nodes", "fn ids", changelog),
                ["rust Batch nodes"]
            );
        }
    }

    #[test]
    fn additions_and_changed_defaults_are_not_removals() {
        for (old, new) in [
            ("'cpu')", "'cpu', sort: bool = False)"),
            ("'cpu'", "'cuda'"),
            ("default: blocks", "default: subgraph"),
            ("    Src\n", "    Src\n    Dst\n"),
        ] {
            assert_eq!(reported(old, new, ""), [""; 0]);
        }
    }
}
