//! What a store holds, and what opening it costs.

use std::fs;
use std::sync::{Arc, Mutex};

use graph_sampling::ErrorKind::{BadOption, NotListed, Overflow, Shape};
use graph_sampling::io::{GraphReader, IdTable, StoreWriter};
use graph_sampling::{Cpu, Features, Graph, Result};
use test_support::{assert_error, bits, host};

use crate::fixture::fixture;
use crate::shop::{shop, write_shop};
use crate::{files, names, open, scratch};

#[test]
#[cfg(target_os = "linux")]
fn a_mapped_graph_uses_its_files_in_place() -> Result<()> {
    fn mapped_file<T: graph_sampling::Element>(buffer: &graph_sampling::Buffer<T>) -> String {
        let address = buffer.as_slice().unwrap().as_ptr().addr();
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let holds = |line: &&str| {
            let mut ends = line
                .split(['-', ' '])
                .map(|end| usize::from_str_radix(end, 16).unwrap());
            (ends.next().unwrap()..ends.next().unwrap()).contains(&address)
        };
        let path = maps.lines().find(holds).unwrap().rsplit_once('/');
        path.map_or("", |(_, name)| name).to_owned()
    }
    let file = GraphReader::new().mmap(true).read(fixture("shop"))?;
    let graph: Graph<_, i32> = file.clone().into_graph(&Cpu::new())?;
    let csr = graph.relation("bought")?.csr()?;
    assert_eq!(mapped_file(csr.offsets()), "relation-0-offsets.npy");
    assert_eq!(mapped_file(csr.columns()), "relation-0-sources.npy");
    assert_eq!(
        mapped_file(csr.edge_ids().unwrap()),
        "relation-0-edge-ids.npy"
    );
    let (_, x) = graph.node_type("user")?.feature_tables().next().unwrap();
    assert_eq!(
        mapped_file(&x.values::<f32>()?),
        "node-type-0-features-0.npy"
    );
    let (bytes, _) = file.id_table_of("user").unwrap().name_arrays().unwrap();
    assert_eq!(mapped_file(bytes), "node-type-0-ids.npy");

    let read = open::<u32>(&fixture("shop"), false)?;
    assert_eq!(mapped_file(read.relation("bought")?.csr()?.columns()), "");
    Ok(())
}

#[test]
fn sparse_relations_cost_no_offset_per_node() -> Result<()> {
    const NODES: u32 = 100_000;
    let mut builder = Graph::builder(&Cpu::new()).node_type("n", NODES as usize);
    for number in 0..20 {
        let ends = [NODES - 1, number, NODES - 1];
        builder = builder.relation(("n", &number.to_string(), "n"), [1u32, 2, 3], ends);
    }
    let (_folder, path) = scratch();
    let bytes = StoreWriter::new(&path).write(&builder.build()?)?;
    assert_eq!(
        bytes as usize,
        files(&path).values().map(Vec::len).sum::<usize>()
    );
    assert!(bytes < u64::from(NODES), "{bytes}");
    let csr = open::<u32>(&path, true)?.relation("7")?.csr()?;
    let offsets = (0..=NODES).map(|node| u64::from(node > 7) + 2 * u64::from(node == NODES));
    assert!(host(csr.offsets()) == Vec::from_iter(offsets));
    assert_eq!(host(csr.columns()), [2, 1, 3]);

    // With an offset for each of these nodes, no machine could open it.
    let manifest = fs::read_to_string(path.join("manifest.json")).unwrap();
    let many = (graph_core::host::memory() / 4).to_string();
    fs::write(
        path.join("manifest.json"),
        manifest.replace("100000", &many),
    )
    .unwrap();
    let graph = open::<u64>(&path, true)?;
    assert_eq!(graph.num_nodes().to_string(), many);
    assert_error(graph.relation("7")?.csr(), Overflow, &["bytes"]);
    Ok(())
}

#[test]
fn any_id_type_opens_a_store_that_fits_it() -> Result<()> {
    let wide = open::<i64>(&fixture("shop"), true)?;
    assert_eq!(bits(wide.relation("viewed")?.csr()?.columns()), [2, 0]);
    let graph = Graph::builder(&Cpu::new())
        .node_type("many", 1 << 40)
        .node_type("few", 1);
    let graph = graph
        .relation(("many", "to", "few"), [1u64 << 35], [0])
        .build()?;
    let (_folder, path) = scratch();
    StoreWriter::new(&path).write(&graph)?;
    assert_eq!(host(open::<i64>(&path, true)?.csr()?.columns()), [1 << 35]);
    assert_error(
        open::<u32>(&path, true),
        Overflow,
        &["store", "1099511627776"],
    );
    Ok(())
}

#[test]
fn an_empty_graph_is_a_store_too() -> Result<()> {
    let graph = Graph::<_, u32>::from_edges(&Cpu::new(), 0, Vec::new(), Vec::new())?;
    let graph = graph.with_node_features("x", Features::new(Vec::<f64>::new(), 7)?)?;
    let (_folder, path) = scratch();
    let no_names = IdTable::from_names([""; 0]).unwrap();
    StoreWriter::new(&path)
        .id_table("node", &no_names)
        .write(&graph)?;
    for mmap in [false, true] {
        let graph = open::<u32>(&path, mmap)?;
        let (_, x) = graph.node_type("node")?.feature_tables().next().unwrap();
        assert_eq!((graph.num_nodes(), x.num_rows(), x.width()), (0, 0, 7));
    }
    Ok(())
}

#[test]
fn reading_options_apply_or_are_refused() -> Result<()> {
    let has_weights = |reader: GraphReader| -> Result<bool> {
        let graph: Graph<_, u32> = reader.read(fixture("shop"))?.into_graph(&Cpu::new())?;
        Ok(graph.relations().any(|it| it.has_weights()))
    };
    let reader = GraphReader::new;
    assert!(has_weights(reader())? && has_weights(reader().weighted(true))?);
    assert!(!has_weights(reader().weighted(false))?);
    assert_error(
        reader().weighted(true).read(fixture("events")),
        BadOption,
        &["has none"],
    );
    assert_error(
        has_weights(reader().undirected(true)),
        BadOption,
        &["undirected()", "a store"],
    );
    let array = fixture("shop").join("relation-0-sources.npy");
    assert_error(
        reader().mmap(true).read(array),
        BadOption,
        &["mmap(true)", "convert"],
    );
    Ok(())
}

#[test]
fn id_tables_must_fit_the_graph() -> Result<()> {
    let ((folder, path), graph) = (scratch(), shop()?);
    let (writer, two) = (
        || StoreWriter::new(&path),
        &IdTable::from_names(["a", "b"]).unwrap(),
    );
    assert_error(
        writer().id_table("user", two).write(&graph),
        Shape,
        &["2 ids", "3 nodes"],
    );
    assert_error(
        writer().id_table("shop", two).write(&graph),
        NotListed,
        &["\"shop\""],
    );
    let untyped = writer().edge_type_names("bought", two);
    assert_error(
        untyped.write(&graph),
        NotListed,
        &["\"bought\"", "edge types"],
    );
    assert!(names(folder.path()).is_empty());
    Ok(())
}

#[test]
fn names_never_become_paths() -> Result<()> {
    let (folder, path) = scratch();
    write_shop(&path)?;
    assert_eq!(names(folder.path()), ["store"]);
    let is_plain = |name: &String| {
        !["user", "item", "bought", "image"]
            .iter()
            .any(|it| name.contains(it))
    };
    assert!(names(&path).iter().all(is_plain));
    Ok(())
}

#[test]
fn progress_counts_up_to_the_total() -> Result<()> {
    let ((_folder, path), reports) = (scratch(), Arc::new(Mutex::new(Vec::new())));
    let heard = Arc::clone(&reports);
    let writer = StoreWriter::new(path).progress(move |done, total| {
        heard.lock().unwrap().push((done, total.unwrap()));
        Ok(())
    });
    writer.write(&shop()?)?;
    let reports = reports.lock().unwrap();
    let &(done, total) = reports.last().unwrap();
    assert!(reports.len() > 1 && reports.is_sorted() && done == total);
    Ok(())
}
