//! Types, seeds kept apart, time, links and features: beside the peers, or on a GPU.

use anyhow::Result;
use graph_sampling::{Backend, Cpu, Layout};

use crate::peers::{self, Measurement};
use crate::run::Run;
use crate::tables::beside_peers::{BesidePeers, print_peers};
use crate::tables::{edge_tolerance, gpu};
use crate::timing::Timing;
use crate::variants::{Inputs, Kind, Loaders, Shape, Variant};
use crate::workload;

/// By how many times we should beat the fastest peer, if any is timed.
fn times_the_peer(Variant(kind, _): Variant) -> Option<f64> {
    match kind {
        Kind::OneRelation | Kind::ManyRelations | Kind::HostFeatures => None,
        Kind::Features => Some(4.0),
        _ => Some(5.0),
    }
}

/// By what share a peer's mean edges per batch may differ from ours.
fn tolerance(run: &Run, variant: Variant) -> f64 {
    match variant {
        // GraphBolt samples a node again each time that one seed reaches it.
        Variant(Kind::Disjoint | Kind::Temporal, Layout::Blocks) => {
            if run.options.quick {
                0.6
            } else {
                0.12
            }
        }
        _ => edge_tolerance(run),
    }
}

/// Prints the rows `VARIANT/loader`, and then the peers' rows.
pub fn print_cpu(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut variants = Variant::ALL.to_vec();
    variants.retain(|variant| variant.0 != Kind::HostFeatures && run.wants(&variant.row("loader")));
    if variants.is_empty() {
        return Ok(());
    }
    let inputs = Inputs::new(run)?;
    let all_peers = time_peers(&inputs, &variants)?;
    let mut table = BesidePeers::new("Types, time, links and features on the CPU");
    let mut loaders = Loaders::new(&inputs, cpu);
    for variant in variants {
        let ours = time(run, &mut loaders, variant)?;
        let peers = all_peers.iter().filter(|peer| peer.job == variant.name());
        for peer in peers.clone() {
            peer.ensure_agrees(ours, tolerance(run, variant))?;
        }
        let rival = peers::fastest(peers);
        table.row(&variant.row("loader"), ours, rival, times_the_peer(variant));
    }
    print_peers("Their peers, at every setting tried", &all_peers);
    Ok(())
}

/// Prints the rows `VARIANT/cpu` and `VARIANT/loader`.
pub fn print_gpu(run: &Run, gpu: &impl Backend) -> Result<()> {
    let wanted = |variant: &Variant| ["cpu", "loader"].map(|way| run.wants(&variant.row(way)));
    if !Variant::ALL.iter().flat_map(wanted).any(|wanted| wanted) {
        return Ok(());
    }
    let (inputs, cpu) = (Inputs::new(run)?, Cpu::new());
    let (mut on_cpu, mut on_gpu) = (Loaders::new(&inputs, &cpu), Loaders::new(&inputs, gpu));
    let mut table = gpu::table("Types, time, links and features on the GPU");
    let mut host = None;
    for variant in Variant::ALL {
        let [wants_cpu, wants_gpu] = wanted(&variant);
        // On the CPU, features on the host are the row before.
        if variant.0 != Kind::HostFeatures {
            host = wants_cpu
                .then(|| time(run, &mut on_cpu, variant))
                .transpose()?;
            if let Some(timing) = host {
                gpu::print_row(&mut table, &variant.row("cpu"), timing, None, host);
            }
        }
        if wants_gpu {
            let timing = time(run, &mut on_gpu, variant)?;
            gpu::print_row(&mut table, &variant.row("loader"), timing, None, host);
        }
    }
    Ok(())
}

fn time<B: Backend>(run: &Run, loaders: &mut Loaders<B>, variant: Variant) -> Result<Timing> {
    workload::time_loader(run, &loaders.get(variant, run.batches_per_epoch())?)
}

/// Starts each script once for each folder, because importing PyTorch takes seconds.
fn time_peers(inputs: &Inputs, variants: &[Variant]) -> Result<Vec<Measurement>> {
    let (run, mut measured) = (inputs.run, Vec::new());
    if run.options.dgl_python.is_some() || run.options.pyg_python.is_some() {
        inputs.write()?;
    }
    for folder in
        [Shape::Plain, Shape::Undirected, Shape::Features].map(|shape| inputs.folder(shape))
    {
        for layout in [Layout::Blocks, Layout::Subgraph] {
            let jobs: Vec<_> = variants
                .iter()
                .filter(|variant| variant.1 == layout && inputs.folder(variant.shape()) == folder)
                .filter(|&&variant| times_the_peer(variant).is_some())
                .map(|variant| variant.name())
                .collect();
            let jobs: Vec<_> = jobs.iter().map(String::as_str).collect();
            measured.extend(peers::time_sampling(run, layout, &folder, &jobs)?);
        }
    }
    Ok(measured)
}
