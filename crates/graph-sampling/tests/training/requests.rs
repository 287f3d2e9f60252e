//! Single requests, as a server makes them, and the plain accessors of their batches.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use graph_sampling::ops::{RowOptions, sample_rows};
use graph_sampling::{
    Backend, Batch, Cpu, Graph, LinkSeeds, Negatives, NeighborSampler, NodeSeeds,
};
use test_support::{host, on_every_backend};

on_every_backend!(requests_for_other_nodes_draw_other_places);

fn requests_for_other_nodes_draw_other_places<B: Backend>(backend: &B) {
    let destinations = Vec::from_iter((0..2_000u32).map(|edge| edge / 20));
    let graph = Graph::from_edges(backend, 100, vec![0; 2_000], destinations).unwrap();
    let (sampler, csr) = (NeighborSampler::new(&graph, [2]), graph.csr().unwrap());
    let (mut sampled, mut picked, mut negatives) = ([0; 20], [0; 20], HashSet::new());
    for node in 0..100 {
        let batch = sampler.sample(&[node]).unwrap();
        let rows = sample_rows(backend, &csr, [node], 2, &RowOptions::new()).unwrap();
        for (counts, edges) in [
            (&mut sampled, batch.edge_ids()),
            (&mut picked, rows.edge_ids().unwrap()),
        ] {
            host(edges)
                .iter()
                .for_each(|edge| counts[*edge as usize % 20] += 1);
        }
        let link = LinkSeeds::pairs([0], [node]).negatives(Negatives::triplet(1));
        let batch = sampler.link_loader(link).unwrap().batch(0, 0).unwrap();
        negatives.insert(host(batch.nodes())[host(batch.pairs().unwrap().dst())[1] as usize]);
    }
    assert!(
        !sampled.contains(&0) && !picked.contains(&0),
        "{sampled:?} {picked:?}"
    );
    assert!(negatives.len() > 40);
}

#[test]
fn a_plain_accessor_never_chooses_among_types() {
    let builder = Graph::<_, u32>::builder(&Cpu::new());
    let builder = builder.node_type("author", 1).node_type("paper", 1);
    let builder = builder.relation(("author", "writes", "paper"), [0], [0]);
    let graph = builder.reverse("writes", "written_by").build().unwrap();
    let loader = NeighborSampler::new(&graph, [1]).node_loader(NodeSeeds::of_type("paper", [0]));
    let batch = loader.unwrap().batch(0, 0).unwrap();
    let check = |advice: &str, call: fn(&Batch<u32>)| {
        let panic = catch_unwind(AssertUnwindSafe(|| call(&batch))).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains(advice));
    };
    check("node_type(name)?.ids()", |it| _ = it.nodes());
    check("node_type(name)?.seed_numbers()", |it| {
        _ = it.seed_numbers()
    });
    check("relation(name)?.src()", |it| _ = it.src());
    check("relation(name)?.dst()", |it| _ = it.dst());
    check("relation(name)?.edge_ids()", |it| _ = it.edge_ids());
    check("relation(name)?.blocks()", |it| _ = it.blocks());
}
