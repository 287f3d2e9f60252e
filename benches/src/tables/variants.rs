//! Sampling with types, disjoint seeds, time, links and features, on the CPU and on a GPU.

use anyhow::Result;
use graph_sampling::{Backend, Cpu, Layout};

use crate::peers::{self, Job, SamplingPeers};
use crate::run::Run;
use crate::sampling;
use crate::tables::beside_peers::BesidePeers;
use crate::tables::gpu;
use crate::timing::{Length, Timing};
use crate::variants::{Inputs, Kind, Loaders, Variant};

/// How many times as fast as the fastest peer we should be.
fn times_the_peer(Variant(kind, _): Variant) -> f64 {
    match kind {
        Kind::Labor => 3.0,
        Kind::Features | Kind::Induced => 4.0,
        _ => 5.0,
    }
}

/// The variants of these tables. Those of hard cases and of host memory have the others.
fn variants() -> impl Iterator<Item = Variant> {
    let all = Variant::ALL.into_iter();
    all.filter(|it| {
        !matches!(
            it.0,
            Kind::OneRelation | Kind::ManyRelations | Kind::HostFeatures
        )
    })
}

/// The fraction by which a peer's mean edges per batch may differ from ours.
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
        // DGL draws the fanout only on average, and shared draws make batches vary more in size.
        Variant(Kind::Labor, _) => run.edge_tolerance().max(0.08),
        _ => run.edge_tolerance(),
    }
}

/// Prints the rows `VARIANT/loader`, and then the peers' rows.
pub fn print_cpu(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut variants = Vec::from_iter(variants());
    variants.retain(|variant| run.wants(&variant.row("loader")));
    if variants.is_empty() {
        return Ok(());
    }
    let inputs = Inputs::new(run)?;
    if run.options.dgl_python.is_some() || run.options.pyg_python.is_some() {
        inputs.write()?;
    }
    let mut table = BesidePeers::new("Types, time, links and features on the CPU");
    let (mut loaders, mut peers) = (Loaders::new(&inputs, cpu), SamplingPeers::new(run));
    for variant in variants {
        let loader = loaders.get(variant, run.batches_per_epoch())?;
        let mut ours = || sampling::time_loader(run, Length::Round, &loader);
        let (row, name, target) = (
            variant.row("loader"),
            variant.name(),
            times_the_peer(variant),
        );
        let job = Job {
            folder: &inputs.folder(variant.graph_kind()),
            tolerance: tolerance(run, variant),
            // The target is set against DGL's `LaborSampler`, so GraphBolt is only listed.
            peer: if variant.0 == Kind::Labor { "DGL" } else { "" },
            ..Job::new(run, &row, &name)
        };
        // DGL induces a subgraph faster than pyg-lib.
        let peer = match variant.0 {
            Kind::Induced => peers.of(Layout::Blocks),
            _ => peers.of(variant.1),
        };
        table.row(&row, &peer.compare(&job, &mut [&mut ours])?, Some(target));
    }
    peers::print_settings("The peers on those rows, at every setting tried", &peers.0);
    Ok(())
}

/// Prints the rows `VARIANT/cpu` and `VARIANT/loader`.
pub fn print_gpu(run: &Run, gpu: &impl Backend) -> Result<()> {
    let wanted = |variant: &Variant| ["cpu", "loader"].map(|mode| run.wants(&variant.row(mode)));
    if !variants().flat_map(|it| wanted(&it)).any(|wanted| wanted) {
        return Ok(());
    }
    let (inputs, cpu) = (Inputs::new(run)?, Cpu::new());
    let (mut on_cpu, mut on_gpu) = (Loaders::new(&inputs, &cpu), Loaders::new(&inputs, gpu));
    let mut table = gpu::table("Types, time, links and features on the GPU");
    for variant in variants() {
        let [wants_cpu, wants_gpu] = wanted(&variant);
        let host = wants_cpu
            .then(|| time(run, &mut on_cpu, variant))
            .transpose()?;
        if let Some(timing) = host {
            gpu::print_row(&mut table, &variant.row("cpu"), timing, None, host);
        }
        if wants_gpu {
            let timing = time(run, &mut on_gpu, variant)?;
            gpu::print_row(&mut table, &variant.row("loader"), timing, None, host);
        }
    }
    Ok(())
}

fn time<B: Backend>(run: &Run, loaders: &mut Loaders<B>, variant: Variant) -> Result<Timing> {
    sampling::time_loader(
        run,
        Length::Whole,
        &loaders.get(variant, run.batches_per_epoch())?,
    )
}
