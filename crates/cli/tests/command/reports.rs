//! What the command prints.

use serde_json::Value;

use crate::scratch::Scratch;

/// A graph whose nodes have the in-degrees 0, 0, 1 and 4.
const SMALL: &str = "0 3\n1 3\n2 3\n3 3\n1 2\n";

#[track_caller]
fn assert_lines(text: &str, expected: &[&str]) {
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in expected {
        assert!(
            text.lines().any(|found| squeeze(found) == *line),
            "{line:?} is not in\n{text}"
        );
    }
}

#[test]
fn info_gives_the_counts_and_a_histogram() {
    let scratch = Scratch::new();
    scratch.write("small.txt", SMALL);
    assert_eq!(scratch.counts("small.txt"), [4, 5, 4]);
    let half = "#".repeat(20);
    let bars = [
        format!("0 2 {half}{half}"),
        format!("1 to 3 1 {half}"),
        format!("4 1 {half}"),
    ];
    let text = scratch.run("info small.txt");
    assert_lines(&text, &["Nodes 4", "Edges 5", &bars[0], &bars[1], &bars[2]]);
}

#[test]
fn sample_gives_each_hop_and_the_rate() {
    let scratch = Scratch::new();
    scratch.write("small.txt", SMALL);
    scratch.write("seeds.txt", "3");
    let arguments = "sample small.txt --seeds seeds.txt --fanouts -1,2 --epochs 2";
    let text = scratch.run(arguments);
    assert_lines(
        &text,
        &[
            "seeds 1",
            "hop 0 all 4 4",
            "hop 1 2 4 3",
            "Batches 2",
            "Edges 14",
        ],
    );
    assert!(text.contains("million edges/s") && !text.contains("writing"));
    assert!(
        scratch
            .run(&format!("{arguments} --out out"))
            .contains("writing to out")
    );

    let seconds =
        |totals: Value| ["write_seconds", "seconds"].map(|key| totals[key].as_f64().unwrap());
    let [writing, all] = seconds(scratch.json(arguments));
    assert!(writing == 0.0 && all > 0.0);
    let [writing, all] = seconds(scratch.json(&format!("{arguments} --out out")));
    assert!(0.0 < writing && writing < all);
}

#[test]
fn an_empty_graph_has_no_batches() {
    let scratch = Scratch::new();
    scratch.write("empty.txt", "");
    assert_lines(&scratch.run("info empty.txt"), &["Nodes 0", "Edges 0"]);
    let text = scratch.run_with_note("sample empty.txt", "no seed nodes");
    assert_lines(&text, &["Batches 0", "Edges 0"]);
}

#[test]
fn without_a_graph_it_says_that_it_generated_one() {
    let scratch = Scratch::new();
    scratch.write("seeds.txt", "0 1 2");
    assert!(
        scratch
            .run("sample --seeds seeds.txt --out out")
            .contains("generated power-law graph")
    );
    // It is the same graph each time, or the folder would be refused.
    let text = scratch.run_with_note("sample --seeds seeds.txt --out out --json", "generated");
    let totals: Value = serde_json::from_str(&text).unwrap();
    assert!(totals["batches"] == 1 && totals["edges"].as_u64() > Some(100));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::new();
    for arguments in ["info edges.txt", "sample edges.txt --json", "--help"] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = scratch.command(arguments).stdout(closed).output().unwrap();
        assert!(
            output.status.success() && crate::scratch::stderr(&output).is_empty(),
            "{output:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn an_edge_list_may_come_from_a_pipe() {
    let scratch = Scratch::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, SMALL.as_bytes()).unwrap();
    drop(writer);
    let output = scratch
        .command("info /dev/stdin")
        .stdin(reader)
        .output()
        .unwrap();
    assert_lines(&String::from_utf8_lossy(&output.stdout), &["Edges 5"]);
}
