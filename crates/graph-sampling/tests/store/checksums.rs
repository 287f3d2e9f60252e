//! Changed bytes are noticed: by checksums, and in a mapped store when an epoch starts.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use graph_sampling::ErrorKind::{Format, Io};
use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{Cpu, Graph, NeighborSampler};
use test_support::assert_error;

use crate::fixture::fixture;
use crate::{files, open, scratch};

fn replace(path: &Path, bytes: &[u8]) {
    fs::remove_file(path)
        .and_then(|()| fs::write(path, bytes))
        .unwrap();
}

#[test]
fn no_changed_byte_goes_unnoticed() {
    let ((_folder, path), cpu) = (scratch(), Cpu::new());
    let old = GraphReader::new().read(fixture("shop")).unwrap();
    let writer = StoreWriter::new(&path).ids_from(&old);
    writer
        .write(&old.into_graph::<_, u32>(&cpu).unwrap())
        .unwrap();
    assert!(
        GraphReader::new()
            .verify(&path, &cpu)
            .unwrap()
            .has_checksums
    );
    assert!(
        !GraphReader::new()
            .verify(fixture("shop"), &cpu)
            .unwrap()
            .has_checksums
    );
    for (name, bytes) in files(&path) {
        // Without its key the checksums are gone, but the graph is whole.
        let key = bytes
            .windows(9)
            .position(|it| it == b"checksums")
            .map_or(0..0, |at| at..at + 9);
        for at in (0..bytes.len())
            .step_by(bytes.len() / 12 + 1)
            .filter(|at| !key.contains(at))
        {
            let mut damaged = bytes.clone();
            damaged[at] ^= 1;
            replace(&path.join(&name), &damaged);
            assert!(open::<u32>(&path, false).is_err(), "{name}[{at}]");
            assert_error(GraphReader::new().verify(&path, &cpu), Format, &[]);
        }
        replace(&path.join(&name), &bytes);
    }
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Windows neither replaces nor truncates a mapped file"
)]
fn a_mapped_file_that_has_changed_is_an_error_and_a_replaced_store_is_none() {
    let ((_folder, path), cpu) = (scratch(), Cpu::new());
    let writer = StoreWriter::new(&path).force(true);
    writer
        .write(&Graph::from_edges(&cpu, 3, [0u32, 1], [2, 2]).unwrap())
        .unwrap();
    let replaced = open::<u32>(&path, true).unwrap();
    writer.write(&replaced).unwrap();
    let sampler = NeighborSampler::new(&open::<u32>(&path, true).unwrap(), [2]);
    let loader = sampler.loader([2]);

    let sources = path.join("relation-0-sources.npy");
    assert!(fs::metadata(&sources).unwrap().permissions().readonly());
    let manifest = fs::metadata(path.join("manifest.json")).unwrap();
    fs::set_permissions(&sources, manifest.permissions()).unwrap();
    let file = fs::File::options().write(true).open(&sources).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let words = ["relation-0-sources.npy", "has changed"];
    assert_error(loader.epoch(0).next().unwrap(), Io, &words);
    file.set_len(0).unwrap();
    assert_error(loader.batch(0, 0), Io, &words);
    assert_error(sampler.sample(&[2]), Io, &words);
    assert_eq!(
        NeighborSampler::new(&replaced, [2])
            .sample(&[2])
            .unwrap()
            .num_edges(),
        2
    );
}
