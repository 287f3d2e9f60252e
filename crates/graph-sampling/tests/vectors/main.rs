//! Runs the conformance vectors that `README.md` describes.

mod distributions;
mod json;
mod operations;
mod unique;

use std::io::Write;
use std::path::Path;

use graph_sampling::Backend;
use serde_json::Value;

use crate::json::Stop;

test_support::on_every_backend!(every_case_gives_its_result);

/// A file's name, and its text. That is built in, so that the binary also runs on a GPU host that
/// has no checkout.
type File = (&'static str, &'static str);

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        [$(($name, include_str!(concat!("cases/", $name, ".json")))),+]
    };
}

const DISTRIBUTIONS: File = files!["distributions"][0];
const FILES: [File; 16] = files![
    "unique",
    "unique_and_compact",
    "to_block_homogeneous",
    "to_block_heterogeneous",
    "union_coo",
    "union_csr",
    "partition_coo",
    "partition_csr",
    "slice_coo",
    "slice_csr",
    "convert",
    "sort_by_tag",
    "sample_csr",
    "sample_coo",
    "sample_per_etype",
    "sample_biased",
];

fn cases((name, built_in): File) -> Vec<Value> {
    let Some(folder) = std::env::var_os("GRAPH_SAMPLING_VECTORS") else {
        return serde_json::from_str(built_in).unwrap();
    };
    // Cargo runs tests in their crate's folder, but users type paths at the root.
    let path = Path::new("../..").join(folder).join(format!("{name}.json"));
    let text = std::fs::read(&path).unwrap_or_else(|cause| panic!("{path:?}: {cause}"));
    serde_json::from_slice(&text).unwrap_or_else(|cause| panic!("{path:?}: {cause}"))
}

fn every_case_gives_its_result<B: Backend>(backend: &B) {
    let (mut passed, mut skipped, mut failures) = (0, Vec::new(), Vec::new());
    for (file, built_in) in FILES {
        for case in cases((file, built_in)) {
            let name = format!("{file} {}", case["name"]);
            let result = match case["idtype"].as_str() {
                _ if file == "unique" => unique::run(backend, &case["input"]),
                Some("i32") => operations::run::<i32>(backend, file, &case["input"]),
                Some("i64") => operations::run::<i64>(backend, file, &case["input"]),
                other => panic!("{name} has the id type {other:?}"),
            };
            let due = case.get("error").unwrap_or(&case["output"]);
            match result {
                Ok(output) if output == *due => passed += 1,
                Ok(output) => failures.push(format!("{name}: {output}, not {due}")),
                Err(Stop::Refused(error)) if *due == format!("{:?}", error.kind()) => passed += 1,
                Err(Stop::Refused(error)) => failures.push(format!("{name}: {error:?}, not {due}")),
                Err(Stop::Inexpressible(why)) => skipped.push(format!("\n  {name}: {why}")),
            }
        }
    }
    // The test harness hides what `eprintln!` prints.
    let mut terminal = std::io::stderr();
    writeln!(
        terminal,
        "\nvectors on {}: {passed} passed, {} failed, {} skipped{}",
        std::any::type_name::<B>().rsplit("::").next().unwrap(),
        failures.len(),
        skipped.len(),
        skipped.concat()
    )
    .unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
