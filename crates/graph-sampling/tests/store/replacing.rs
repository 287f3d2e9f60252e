//! What a new store may replace, and what it leaves behind.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use graph_sampling::ErrorKind::{BadOption, Io};
use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{Cpu, Error, Features, Graph, Result};
use test_support::{assert_error, host};

use crate::shop::write_shop;
use crate::{files, names, open, scratch};

/// The one edge of this graph comes from `node`, which is also every feature.
fn marked(node: u32) -> Graph<Cpu, u32> {
    let graph = Graph::from_edges(&Cpu::new(), 100, [node], [0]).unwrap();
    let table = Features::new(vec![node; 100], 1).unwrap();
    graph.with_node_features("mark", table).unwrap()
}

fn mark(graph: &Graph<Cpu, u32>) -> u32 {
    let (_, table) = graph
        .node_type("node")
        .unwrap()
        .feature_tables()
        .next()
        .unwrap();
    let node = host(graph.csr().unwrap().columns())[0];
    assert_eq!(host(&table.values::<u32>().unwrap()), [node; 100]);
    node
}

fn forced(path: &Path) -> StoreWriter {
    StoreWriter::new(path).force(true)
}

#[test]
fn only_force_replaces_a_store_and_its_readers_carry_on() -> Result<()> {
    let (folder, path) = scratch();
    StoreWriter::new(&path).write(&marked(1))?;
    // Windows does not replace a store that is mapped.
    let mapped = open(&path, !cfg!(windows))?;
    assert_error(
        StoreWriter::new(&path).check(),
        Io,
        &["exists", "force(true)"],
    );
    assert_error(
        StoreWriter::new(&path).write(&marked(2)),
        Io,
        &["force(true)"],
    );
    forced(&path).write(&mapped)?;
    assert_eq!(mark(&open(&path, false)?), 1);
    forced(&path).write(&marked(2))?;
    assert_eq!((mark(&mapped), mark(&open(&path, true)?)), (1, 2));
    assert_eq!(names(folder.path()), ["store"]);
    Ok(())
}

#[test]
fn nothing_of_the_users_is_ever_replaced() -> Result<()> {
    for (name, is_in_store) in [
        ("notes.txt", false),
        ("manifest.json", false),
        ("notes.txt", true),
        ("relation-0-mask.npy", true),
        ("relation-9-mask.npy/inner", true),
    ] {
        let (folder, path) = scratch();
        if is_in_store {
            write_shop(&path)?;
        }
        fs::create_dir_all(path.join(name).parent().unwrap()).unwrap();
        fs::write(path.join(name), r#"{"version": 1}"#).unwrap();
        let before = names(&path);
        let word = if is_in_store { &name[..9] } else { "no store" };
        assert_error(forced(&path).write(&marked(1)), Io, &[word]);
        assert_error(
            forced(&path.join(name)).write(&marked(1)),
            Io,
            &["no store"],
        );
        assert_eq!(
            (names(&path), names(folder.path())),
            (before, vec!["store".into()])
        );
    }
    Ok(())
}

#[test]
fn a_file_that_arrives_during_the_writing_is_kept_too() -> Result<()> {
    let (folder, path) = scratch();
    forced(&path).write(&marked(1))?;
    let notes = path.join("notes.txt");
    let writer = forced(&path).progress(move |_, _| {
        fs::write(&notes, "mine").unwrap();
        Ok(())
    });
    assert_error(writer.write(&marked(2)), Io, &["notes.txt"]);
    assert_eq!(
        (mark(&open(&path, true)?), names(folder.path()).len()),
        (1, 1)
    );
    Ok(())
}

#[test]
fn an_empty_folder_a_new_parent_and_a_damaged_store_will_do() -> Result<()> {
    let (folder, path) = scratch();
    fs::create_dir(&path).unwrap();
    StoreWriter::new(&path).write(&marked(1))?;
    fs::write(path.join("manifest.json"), "{").unwrap();
    forced(&path).write(&marked(2))?;
    assert_eq!(mark(&open(&path, true)?), 2);
    let deep = folder.path().join("a/b/store/");
    StoreWriter::new(&deep).write(&marked(3))?;
    assert_eq!(mark(&open(&deep, true)?), 3);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_link_and_permissions_outlast_a_replacement() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, path) = scratch();
    let link = folder.path().join("link");
    symlink(&path, &link).unwrap();
    assert_error(forced(&link).write(&marked(1)), Io, &["no store"]);
    forced(&path).write(&marked(1))?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o710)).unwrap();
    forced(&link).write(&marked(2))?;
    assert!(link.is_symlink() && mark(&open(&path, true)?) == 2);
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o710
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o555)).unwrap();
    assert_error(forced(&path).write(&marked(3)), Io, &["read-only"]);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    Ok(())
}

#[test]
fn an_interrupted_writer_leaves_the_old_store_alone() -> Result<()> {
    let (folder, path) = scratch();
    write_shop(&path)?;
    let before = files(&path);
    let stopped = forced(&path).progress(|_, _| Err(Error::new(BadOption, "stopped")));
    assert_error(stopped.write(&marked(1)), BadOption, &["stopped"]);
    assert!(files(&path) == before && names(folder.path()) == ["store"]);
    Ok(())
}

#[test]
fn leftovers_go_but_live_writers_and_strange_files_stay() -> Result<()> {
    let (folder, path) = scratch();
    // A writer's own folder shows the mark of this host.
    let (sender, seen) = std::sync::mpsc::channel();
    let parent = folder.path().to_owned();
    let look = move |_, _| {
        sender.send(names(&parent).remove(0)).unwrap();
        Ok(())
    };
    forced(&path).progress(look).write(&marked(0))?;
    let own = seen.recv().unwrap();
    let prefix = own.rsplit_once('-').unwrap().0;
    for file in [
        "dead/lock",
        "dead/new/relation-0-sources.npy",
        "done/lock",
        "done/old/manifest.json",
        "mine/lock",
        "mine/new/notes.txt",
    ] {
        let file = folder.path().join(format!("{prefix}-{file}"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    let (other, mine) = (folder.path().join("other"), format!("{prefix}-mine"));
    let meanwhile = move |_, _| forced(&other).write(&marked(2)).map(drop);
    forced(&path).progress(meanwhile).write(&marked(1))?;
    assert_eq!(names(folder.path()), [&mine, "other", "store"]);
    assert!(folder.path().join(mine).join("new/notes.txt").exists());
    assert_eq!(mark(&open(&path, true)?), 1);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "Windows does not replace a store that is open")]
fn a_store_that_is_replaced_while_it_is_opened_is_not_mixed() -> Result<()> {
    let (_folder, path) = scratch();
    forced(&path).write(&marked(1))?;
    let (writer, is_first) = (forced(&path), AtomicBool::new(true));
    let reader = GraphReader::new().progress(move |_, _| match is_first.swap(false, Relaxed) {
        true => writer.write(&marked(2)).map(drop),
        false => Ok(()),
    });
    assert_eq!(mark(&reader.read(&path)?.into_graph(&Cpu::new())?), 2);
    Ok(())
}
