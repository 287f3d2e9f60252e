//! A temporary folder to run the command in, and a graph to run it on.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use rand::RngExt;
use serde_json::Value;
use tempfile::TempDir;

pub const NODES: i64 = 300;

/// Edges with a hub, isolated nodes, self-loops and repeats.
pub fn edges() -> Vec<(i64, i64)> {
    let mut random = test_support::random(7);
    let mut edge = || {
        let below = random.random_range(1..250);
        (random.random_range(0..250), random.random_range(0..below))
    };
    let fixed = [(5, 5), (5, 5), (NODES - 1, 0)];
    (0..2000).map(|_| edge()).chain(fixed).collect()
}

/// The weight of an edge in `edges.txt`. A third are 0.
pub fn weight(edge: usize) -> f32 {
    (edge % 3) as f32 / 2.0
}

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder that has [`edges`] in `edges.txt`.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        let line = |(edge, (from, to))| format!("{from}\t{to}\t{}\n", weight(edge));
        let lines: String = edges().into_iter().enumerate().map(line).collect();
        scratch.write("edges.txt", format!("# a comment\n{lines}"));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// The contents of each file in a folder, by name.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let read = |entry: fs::DirEntry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read(entry.path()).unwrap(),
            )
        };
        fs::read_dir(self.path(folder))
            .unwrap()
            .map(Result::unwrap)
            .map(read)
            .collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        // Read at run time too, since the GPU kit runs these tests on another machine.
        let moved = std::env::var_os("CARGO_BIN_EXE_graph-sampling");
        let built = env!("CARGO_BIN_EXE_graph-sampling");
        let mut command = Command::new(moved.unwrap_or(built.into()));
        command
            .current_dir(&self.0)
            .args(arguments.split_whitespace());
        command
    }

    /// Runs the command after the shell's commands `limits`.
    pub fn limited(&self, arguments: &str, limits: &str) -> Output {
        let command = self.command(arguments);
        Command::new("sh")
            .args(["-c", &format!("{limits}; exec \"$@\""), "sh"])
            .arg(command.get_program())
            .args(command.get_args())
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    /// The output of a run that must work, and leave stderr empty.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.run_with_note(arguments, "")
    }

    /// The output of a run that must work, and must print `note` on stderr.
    #[track_caller]
    pub fn run_with_note(&self, arguments: &str, note: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let said = stderr(&output);
        let as_expected = said.contains(note) && said.is_empty() == note.is_empty();
        assert!(
            output.status.success() && as_expected,
            "{arguments}: {said}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The nodes, edges and largest in-degree that `info` gives.
    #[track_caller]
    pub fn counts(&self, arguments: &str) -> [i64; 3] {
        let info = self.json(&format!("info {arguments}"));
        ["nodes", "edges", "max_in_degree"].map(|key| info[key].as_i64().unwrap())
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, words: &[&str]) {
        assert_failure(&self.command(arguments).output().unwrap(), words);
    }
}

/// Asserts that the run fails without a crash, and that its message has each of `words`.
#[track_caller]
pub fn assert_failure(output: &Output, words: &[&str]) {
    let message = stderr(output);
    assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
    assert!(
        output.stdout.is_empty() && message.starts_with("error: "),
        "{output:?}"
    );
    for word in words {
        assert!(message.contains(word), "{word:?} is not in {message:?}");
    }
}

/// What a run printed on stderr, apart from two notes that many of the tests' graphs give: that
/// their weights were ignored, and that they start like a header.
pub fn stderr(output: &Output) -> String {
    let usual = ["note: column 3 was ignored", "the header that pandas gives"];
    let said = String::from_utf8_lossy(&output.stderr);
    let lines = said.split_inclusive('\n');
    lines
        .filter(|line| !usual.iter().any(|it| line.contains(it)))
        .collect()
}
