//! Small graphs that have every kind of array between them. The fixtures were written from these,
//! so they must not change.

use std::path::Path;

use graph_sampling::io::{IdTable, StoreWriter};
use graph_sampling::{Cpu, Csr, Features, Graph, Result};
use half::{bf16, f16};

/// 32-bit ids and integer times. `"viewed"` reaches few items, and has its own edge ids.
pub fn shop() -> Result<Graph<Cpu, u32>> {
    let cpu = &Cpu::new();
    let offsets = Vec::from_iter((0..=20).map(|item| u32::from(item > 4) + u32::from(item > 19)));
    let viewed = Csr::new(cpu, (20, 3), offsets, [2u32, 0])?.with_edge_ids(cpu, [3u32, 1])?;
    let graph = Graph::builder(cpu)
        .node_type("user", 3)
        .node_type("../item", 20)
        .relation(
            ("user", "bought", "../item"),
            [0u32, 1, 2, 0, 1],
            [7, 2, 7, 2, 19],
        )
        .reverse("bought", "bought by")
        .relation_from_csr(("user", "viewed", "../item"), &viewed)
        .relation(("user", "follows", "user"), [1u32, 2, 0], [0, 0, 1])
        .build()?;
    let graph = graph
        .relation("bought")?
        .with_weights([1.0f32, 2.0, 0.5, 0.0, 4.0])?;
    let graph = graph
        .relation("bought")?
        .with_edge_times([30, -10, 20, 40, i64::MAX])?;
    let graph = graph
        .relation("bought by")?
        .with_weights([1e300, 1.0, 2.0, 3.0, 4.0])?;
    let graph = graph.relation("follows")?.with_mask([true, false, true])?;
    let graph = graph.relation("follows")?.with_edge_types([1u8, 0, 1], 2)?;
    let graph = graph
        .node_type("user")?
        .with_node_times([5, i64::MIN, 25])?;
    let seconds = Features::new([10u16, 11, 12, 13], 1)?.with_row_shape(&[])?;
    let mut graph = graph
        .relation("viewed")?
        .with_edge_features("seconds", seconds)?;
    let list = |table: Result<Features>| table?.with_row_shape(&[]);
    let image = Features::new(Vec::from_iter(0..12u8), 4)?.with_row_shape(&[2, 2]);
    for (name, table) in [
        (
            "x",
            Features::new([0.5f32, 1.5, 2.5, 3.5, -0.0, f32::INFINITY], 2),
        ),
        ("train", list(Features::new([true, false, true], 1))),
        ("image", image),
        ("i8", Features::new([-8i8, 0, 8], 1)),
        ("i16", list(Features::new([-16i16, 0, 16], 1))),
        ("u32", list(Features::new([32, 0, u32::MAX], 1))),
        ("i32", list(Features::new([-32i32, 0, 32], 1))),
        ("u64", list(Features::new([64, 0, u64::MAX], 1))),
        ("i64", list(Features::new([-64i64, 0, 64], 1))),
        (
            "f16",
            list(Features::new([1.0, 0.5, -2.0].map(f16::from_f32), 1)),
        ),
        (
            "bf16",
            list(Features::new([1.0, 0.5, -2.0].map(bf16::from_f32), 1)),
        ),
        ("f64", list(Features::new([0.1, 0.2, 1e300], 1))),
    ] {
        graph = graph.node_type("user")?.with_node_features(name, table?)?;
    }
    Ok(graph)
}

pub fn write_shop(path: &Path) -> Result<u64> {
    let items = Vec::from_iter((0..20).map(|item| item * 100_000_000_000_000 - 1));
    StoreWriter::new(path)
        .id_table("user", &IdTable::from_names(["ada", "007", "Zoë"]).unwrap())
        .id_table("../item", &IdTable::from_integers(items)?)
        .edge_type_names("follows", &IdTable::from_names(["friend", "fan"]).unwrap())
        .write(&shop()?)
}

/// 64-bit ids, float times, and one relation.
pub fn events() -> Result<Graph<Cpu, i64>> {
    let graph = Graph::from_edges(&Cpu::new(), 4, [1i64, 2, 3], [0, 0, 0])?;
    let graph = graph.with_edge_times([2.5, -1e-300, f64::INFINITY])?;
    graph.with_node_times([0.0, 0.25, -4.0, 1.0])
}

pub fn write_events(path: &Path) -> Result<u64> {
    StoreWriter::new(path).write(&events()?)
}
