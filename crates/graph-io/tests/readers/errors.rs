//! Errors spell options as their caller does, and carry the operating system's error number.

use graph_core::ErrorKind::Format;
use graph_io::{ReadOptions, Spelling, read_graph};
use test_support::assert_error;

use crate::{open, with_file};

#[test]
fn options_are_spelled_as_the_caller_writes_them() {
    let files = ["9 2\n0 1\n1 2\n", "a,b\nb,NULL\n", "target,source\n0,1\n"];
    for (spelling, hints) in [
        (
            Spelling::Flag,
            [
                "--header=false or --skip-rows 1",
                "add --named-ids",
                "--columns dst,src",
            ],
        ),
        (
            Spelling::Method,
            [
                "header(false) or skip_rows(1)",
                "add named_ids(true)",
                "columns([Dst, Src])",
            ],
        ),
        (
            Spelling::Keyword,
            [
                "header=False or skip_rows=1",
                "add named_ids=True",
                "columns=\"dst,src\"",
            ],
        ),
    ] {
        let options = ReadOptions {
            spelling,
            ..ReadOptions::default()
        };
        for (text, hint) in files.into_iter().zip(hints) {
            assert_error(
                with_file(text, |path| read_graph(path, &options)),
                Format,
                &[hint],
            );
        }
    }
}

#[test]
fn the_error_number_comes_from_the_system_and_not_from_the_message() {
    let folder = tempfile::tempdir().unwrap();
    let missing = open(folder.path().join("missing"), "").unwrap_err();
    assert_eq!(missing.os_error(), Some(2));

    let taken = folder.path().join("(os error 2)");
    std::fs::write(&taken, "").unwrap();
    let refused = graph_io::store::check_destination(&taken, &Default::default()).unwrap_err();
    assert_eq!(refused.os_error(), Some(17));
}
