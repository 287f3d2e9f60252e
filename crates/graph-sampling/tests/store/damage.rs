//! A damaged store is an error, or else a graph that is safe to sample.

use std::fs;
use std::path::{Path, PathBuf};

use graph_sampling::ErrorKind::{self, Format, Io};
use graph_sampling::io::GraphReader;
use graph_sampling::{Cpu, Fanout, Graph, NeighborSampler, NodeSeeds, Result, Subgraph, Temporal};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{assert_error, npy, random, scaled};

use crate::fixture::fixture;
use crate::{files, open, scratch};

fn copy_of(name: &str) -> (TempDir, PathBuf) {
    let (folder, path) = scratch();
    fs::create_dir(&path).unwrap();
    for (name, bytes) in files(&fixture(name)) {
        fs::write(path.join(name), bytes).unwrap();
    }
    (folder, path)
}

/// Opens the store while `file` has these `bytes`, and then uses all that it holds.
fn try_with(path: &Path, file: &str, bytes: &[u8], mmap: bool) -> Result<()> {
    let (original, damaged) = (fs::read(path.join(file)).unwrap(), path.join(file));
    fs::write(&damaged, bytes).unwrap();
    let outcome = GraphReader::new().mmap(mmap).read(path).and_then(|file| {
        let graph = file.clone().into_graph(&Cpu::new())?;
        for table in graph
            .node_types()
            .filter_map(|it| file.id_table_of(it.name()))
        {
            (0..table.len()).for_each(|node| drop(table.get(node).unwrap()));
        }
        sample_everything(&graph);
        Ok(())
    });
    fs::write(damaged, original).unwrap();
    outcome
}

fn sample_everything(graph: &Graph<Cpu, u32>) {
    let all = NeighborSampler::new(graph, [Fanout::All, Fanout::Count(1)]);
    let others = [
        all.clone().subgraph(Subgraph::Induced),
        all.clone().temporal(Temporal::new()),
    ];
    for sampler in others.into_iter().flatten().chain([all]) {
        for nodes in graph.node_types() {
            let seeds = Vec::from_iter(0..nodes.num_nodes().min(30) as u32);
            if let Ok(loader) = sampler.node_loader(NodeSeeds::of_type(nodes.name(), seeds)) {
                loader.batch(0, 0).unwrap();
            }
        }
    }
}

#[test]
fn every_file_that_is_cut_extended_or_missing_is_named() {
    let (_folder, path) = copy_of("shop");
    for (name, bytes) in files(&path) {
        let longer = [&bytes[..], b"x"].concat();
        for (damaged, mmap) in [
            (&bytes[..bytes.len() - 2], true),
            (&bytes[..9], false),
            (&[], true),
            (&longer, false),
        ] {
            assert_error(try_with(&path, &name, damaged, mmap), Format, &[&name]);
        }
        fs::remove_file(path.join(&name)).unwrap();
        assert_error(open::<u32>(&path, true), Io, &[&name]);
        fs::write(path.join(&name), bytes).unwrap();
    }
}

#[test]
fn random_damage_to_any_file_never_crashes() {
    let (mut random, mut outcomes) = (random(3), [0, 0]);
    for (_folder, path) in ["shop", "events"].map(copy_of) {
        for (name, bytes) in files(&path) {
            for round in 0..scaled(40, 4) {
                let mut bytes = bytes.clone();
                // Mostly among the values, since almost any change to a header is refused.
                let first = if round % 4 > 0 && bytes.len() > 128 {
                    128
                } else {
                    0
                };
                let at = random.random_range(first..bytes.len());
                let changes = [
                    0,
                    1,
                    2,
                    0x7f,
                    0x80,
                    0xff,
                    b'9',
                    bytes[at] ^ 1,
                    random.random(),
                ];
                bytes[at] = *changes.choose(&mut random).unwrap();
                let outcome = try_with(&path, &name, &bytes, random.random());
                outcomes[usize::from(outcome.is_ok())] += 1;
                if let Err(error) = outcome {
                    assert!(error.to_string().contains("store"), "{name}: {error}");
                }
            }
        }
    }
    assert!(
        outcomes.iter().all(|&count| count > scaled(300, 20)),
        "{outcomes:?}"
    );
}

fn manifest(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path.join("manifest.json")).unwrap()).unwrap()
}

fn try_with_value(path: &Path, pointer: &str, value: Value) -> Result<()> {
    let mut manifest = manifest(path);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match manifest.pointer_mut(parent).unwrap() {
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = value,
        object => object[key] = value,
    }
    try_with(path, "manifest.json", manifest.to_string().as_bytes(), true)
}

#[test]
fn any_value_anywhere_in_the_manifest_never_crashes() {
    fn walk(pointer: String, value: &Value, found: &mut Vec<(String, Value)>) {
        let children: Vec<(String, _)> = match value {
            Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            Value::Object(fields) => fields.keys().cloned().zip(fields.values()).collect(),
            _ => Vec::new(),
        };
        for (key, child) in children {
            found.push((format!("{pointer}/{key}"), child.clone()));
            walk(format!("{pointer}/{key}"), child, found);
        }
    }
    let ((_folder, path), mut random, mut found) = (copy_of("shop"), random(4), Vec::new());
    walk(String::new(), &manifest(&path), &mut found);
    let odd = [
        json!(null),
        json!(0),
        json!(1),
        json!(4),
        json!(1u64 << 31),
        json!(u64::MAX),
        json!([]),
    ];
    for (pointer, _) in found.iter().step_by(scaled(1, 11)) {
        let others = found.sample(&mut random, 6).map(|(_, value)| value);
        for value in others.chain(&odd) {
            let _either_will_do = try_with_value(&path, pointer, value.clone());
        }
    }
}

#[test]
fn a_bad_manifest_says_what_is_wrong() {
    let (_folder, path) = copy_of("shop");
    for (pointer, value, words) in [
        ("/version", json!(2), ["version 2", "newer release"]),
        (
            "/format",
            json!("other"),
            ["\"other\"", "graph-sampling-store"],
        ),
        (
            "/relations/0/colours",
            json!(1),
            ["unknown field", "colours"],
        ),
        (
            "/relations/0/sources",
            json!("../relation-0-sources.npy"),
            ["../", "not a name"],
        ),
        (
            "/relations/0/sources",
            json!("relation-0-weights.npy"),
            ["float32", "list of u32"],
        ),
        (
            "/relations/0/num_edges",
            json!(6),
            ["5 elements", "manifest has 6"],
        ),
        (
            "/relations/0/src_type",
            json!(2),
            ["\"bought\"", "no node type 2"],
        ),
        ("/relations/0/reverse", json!(2), ["\"bought\"", "reversed"]),
        (
            "/relations/1/name",
            json!("bought"),
            ["more than one", "\"bought\""],
        ),
        (
            "/relations/2/consecutive_edge_ids",
            json!(true),
            ["edge_ids[0] is 3", "0..2"],
        ),
        (
            "/relations/3/times",
            json!("relation-0-times.npy"),
            ["times has 5", "has 3"],
        ),
        ("/node_types/1/num_nodes", json!(21), ["20 ids", "21 nodes"]),
        (
            "/node_types/0/features/0/dtype",
            json!("int32"),
            ["<f4", "int32"],
        ),
        (
            "/relations",
            json!([]),
            ["damaged", "at least one relation"],
        ),
    ] {
        assert_error(try_with_value(&path, pointer, value), Format, &words);
    }
    try_with_value(&path, "/extra", json!({"added": ["later"]})).unwrap();

    let file = fs::File::create(path.join("manifest.json")).unwrap();
    file.set_len(1 << 30).unwrap();
    assert_error(
        open::<u32>(&path, false),
        ErrorKind::Overflow,
        &["manifest", "limit"],
    );
}

#[test]
fn a_bad_value_is_named_with_its_place() {
    let nan = f64::NAN.to_bits() as i64;
    let (shop, events) = (copy_of("shop"), copy_of("events"));
    for ((_, path), file, element, values, words) in [
        (
            &shop,
            "relation-3-offsets",
            "<u8",
            &[0, 3, 2, 3][..],
            ["\"follows\"", "offsets[2] is 2"],
        ),
        (
            &shop,
            "relation-3-offsets",
            "<u8",
            &[0, 2, 3, 4],
            ["offsets[3] is 4", "entries, 3"],
        ),
        (
            &shop,
            "relation-3-offsets",
            "<u8",
            &[0, 3],
            ["2 elements", "3 rows"],
        ),
        (
            &shop,
            "relation-3-sources",
            "<u4",
            &[1, 3, 0],
            ["sources[1] is 3", "0..3"],
        ),
        (
            &shop,
            "relation-3-types",
            "<u4",
            &[1, 0, 2],
            ["types[2] is 2", "0..2"],
        ),
        (
            &shop,
            "relation-3-mask",
            "|b1",
            &[1, 0, 7],
            ["mask.npy", "byte 7"],
        ),
        (
            &shop,
            "relation-0-edge-ids",
            "<u8",
            &[1, 3, 0, 2, 5],
            ["edge_ids[4] is 5", "0..5"],
        ),
        (
            &shop,
            "relation-0-weights",
            "<f8",
            &[0, 0, nan, 0, 0],
            ["\"bought\"", "NaN"],
        ),
        (
            &shop,
            "relation-0-times",
            "<f8",
            &[0; 5],
            ["integers", "floats"],
        ),
        (
            &shop,
            "relation-2-edge-ids",
            "<u8",
            &[4, 1],
            ["\"seconds\"", "edge 4 has none"],
        ),
        (
            &shop,
            "relation-2-rows",
            "<u4",
            &[4, 4],
            ["rows[1] is 4", "before it"],
        ),
        (
            &shop,
            "relation-2-rows",
            "<u4",
            &[4, 20],
            ["rows[1] is 20", "0..20"],
        ),
        (
            &shop,
            "node-type-0-ids-offsets",
            "<u8",
            &[0, 3, 6, 11],
            ["ids-offsets.npy", "11"],
        ),
        (
            &shop,
            "node-type-0-features-1",
            "|b1",
            &[0, 1],
            ["\"train\" has 2 rows", "3 nodes"],
        ),
        (
            &events,
            "relation-0-sources",
            "<u8",
            &[1, 2, 1 << 32],
            ["[2] is 4294967296", "no node"],
        ),
        (
            &events,
            "node-type-0-times",
            "<f8",
            &[0, nan, 0, 0],
            ["\"node\"", "times[1] is NaN"],
        ),
    ] {
        for mmap in [false, true] {
            let outcome = try_with(
                path,
                &format!("{file}.npy"),
                &npy::list(element, values),
                mmap,
            );
            assert_error(outcome, Format, &words);
        }
    }
}
