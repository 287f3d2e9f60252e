//! The committed stores of format version 1, which every release must open. Never rewrite them.

use std::path::{Path, PathBuf};

use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{Cpu, Fanout, Graph, Id, NeighborSampler, NodeSeeds, Result, Temporal};
use half::bf16;
use test_support::host;

use crate::shop::{write_events, write_shop};
use crate::{files, open, scratch};

pub fn fixture(name: &str) -> PathBuf {
    Path::new("tests/store/version-1").join(name)
}

#[test]
fn the_fixtures_hold_the_graphs_that_they_were_written_from() {
    fn check<I: Id>(name: &str, write: fn(&Path) -> Result<u64>) {
        let (folder, expected) = scratch();
        write(&expected).unwrap();
        for mmap in [false, true] {
            let file = GraphReader::new().mmap(mmap).read(fixture(name)).unwrap();
            assert_eq!(file.id_bits() as usize, 8 * size_of::<I>());
            let copy = folder.path().join("copy");
            let writer = StoreWriter::new(&copy).force(true).ids_from(&file);
            writer
                .write(&file.into_graph::<_, I>(&Cpu::new()).unwrap())
                .unwrap();
            assert!(files(&copy) == files(&expected), "{name}");
        }
    }
    check::<u32>("shop", write_shop);
    check::<i64>("events", write_events);
}

#[test]
fn the_shop_has_its_names_ids_and_features() -> Result<()> {
    let file = GraphReader::new().read(fixture("shop"))?;
    assert_eq!((file.num_nodes(), file.num_edges()), (23, 15));
    assert_eq!(file.id_table_of("user").unwrap().get(2).unwrap(), "Zoë");
    let items = file.id_table_of("../item").unwrap();
    assert_eq!(items.find_integer(699_999_999_999_999), Some(7));
    assert_eq!(
        file.edge_type_names_of("follows").unwrap().find("fan"),
        Some(1)
    );
    assert!(file.edge_type_names_of("buys").is_none());

    let graph: Graph<_, u32> = file.into_graph(&Cpu::new())?;
    let relations = graph.relations().map(|it| {
        let has = [it.has_weights(), it.has_mask(), it.has_times()];
        (
            it.name(),
            it.dst_type(),
            it.reverse(),
            has,
            it.num_edge_types(),
        )
    });
    let expected = [
        (
            "bought",
            "../item",
            Some("bought by"),
            [true, false, true],
            None,
        ),
        (
            "bought by",
            "user",
            Some("bought"),
            [true, false, true],
            None,
        ),
        ("viewed", "../item", None, [false; 3], None),
        ("follows", "user", None, [false, true, false], Some(2)),
    ];
    assert_eq!(Vec::from_iter(relations), expected);

    let seeds = NodeSeeds::of_type("../item", [2u32, 4, 7]).and("user", [0u32]);
    let batch = NeighborSampler::new(&graph, [Fanout::All])
        .node_loader(seeds)?
        .batch(0, 0)?;
    // By time within a row, and without the weight of 0 or the masked edge.
    let ids = Vec::from_iter(batch.relations().iter().map(|it| host(it.edge_ids())));
    assert_eq!(ids, [vec![1, 2, 0], vec![0, 3], vec![3], vec![0]]);
    let seconds = batch.relation("viewed")?.features("seconds")?;
    assert_eq!(host(&seconds.values::<u16>()?), [13]);
    let users = batch.node_type("user")?;
    assert_eq!(host(users.ids()), [0, 1, 2]);
    assert_eq!(users.features("image")?.row_shape(), [2, 2]);
    assert_eq!(
        host(&users.features("x")?.values::<f32>()?)[..3],
        [0.5, 1.5, 2.5]
    );
    assert_eq!(
        host(&users.features("train")?.values::<bool>()?),
        [true, false, true]
    );
    assert_eq!(
        host(&users.features("bf16")?.values::<bf16>()?)[2].to_f32(),
        -2.0
    );
    Ok(())
}

#[test]
fn the_events_have_their_times() -> Result<()> {
    let graph = open::<u32>(&fixture("events"), true)?;
    let sampler = NeighborSampler::new(&graph, [Fanout::All]).temporal(Temporal::new())?;
    for (cutoff, edges) in [
        (-1.0, &[][..]),
        (0.0, &[1]),
        (2.5, &[1, 0]),
        (f64::INFINITY, &[1, 0, 2]),
    ] {
        let seeds = NodeSeeds::new([0u32]).cutoffs([cutoff]);
        assert_eq!(
            host(sampler.node_loader(seeds)?.batch(0, 0)?.edge_ids()),
            edges
        );
    }
    Ok(())
}
