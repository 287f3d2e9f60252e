//! Our rate beside the fastest peer's, and the peers' own timings.

use crate::peers::Measurement;
use crate::report::{BLANK, Table, Target, figure};
use crate::timing::Timing;

pub struct BesidePeers(Table<6>);

impl BesidePeers {
    pub fn new(title: &'static str) -> Self {
        let columns = [
            "Row",
            "Edges a batch",
            "ms a batch",
            "M edges/s",
            "Peer",
            "Times the peer",
        ];
        Self(Table::new(title, columns))
    }

    /// Prints a row, which should be `times` as fast as its `rival`.
    pub fn row(
        &mut self,
        name: &str,
        ours: Timing,
        rival: Option<&Measurement>,
        times: Option<f64>,
    ) {
        self.0.row([
            &name,
            &figure(ours.items),
            &figure(ours.milliseconds()),
            &figure(ours.rate()),
            &rival.map_or(BLANK, |peer| &peer.peer),
            &figure(rival.map(|peer| ours.rate() / peer.timing.rate()))
                .against(times.map(Target::AtLeast)),
        ]);
    }
}

/// Prints a row for each measurement.
pub fn print_peers(title: &'static str, peers: &[Measurement]) {
    let mut table = Table::new(
        title,
        [
            "Workload",
            "Peer",
            "Setting",
            "Edges a batch",
            "ms a batch",
            "M edges/s",
        ],
    );
    for Measurement {
        job,
        peer,
        setting,
        timing,
    } in peers
    {
        table.row([
            job,
            peer,
            setting,
            &figure(timing.items),
            &figure(timing.milliseconds()),
            &figure(timing.rate()),
        ]);
    }
}
