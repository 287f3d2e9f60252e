//! A table and a chart of our sampling rate beside that of the fastest peer.

use crate::peers::Comparison;
use crate::report::{BLANK, Table, Target, figure};
use crate::run::Run;
use crate::workload::Workload;

pub struct BesidePeers(Table<6>);

impl BesidePeers {
    pub fn new(title: &'static str) -> Self {
        Self::counting(title, ["Edges a batch", "M edges/s"])
    }

    /// A table whose rows count something else, with the headings of its size and its rate.
    pub fn counting(title: &'static str, [size, rate]: [&'static str; 2]) -> Self {
        let columns = ["Row", size, "ms a batch", rate, "Peer", "Times the peer"];
        Self(Table::new(title, columns))
    }

    /// Prints a row, whose target is to be `times` as fast as the peer.
    pub fn row(&mut self, name: &str, comparison: &Comparison, times: Option<f64>) {
        let ours = comparison.ours[0].median();
        self.0.row([
            &name,
            &figure(ours.items),
            &figure(ours.milliseconds()),
            &figure(ours.rate()),
            &comparison.rival.as_ref().map_or(BLANK, |rival| &rival.peer),
            &comparison.speedup(0).against(times.map(Target::AtLeast)),
        ]);
    }
}

/// Adds our first contestant and the peer to the run's chart, if the peer was timed.
pub fn add_to_chart(run: &Run, workload: Workload, label: &str, comparison: &Comparison) {
    if let (Some(rival), Some(speedup)) = (&comparison.rival, comparison.speedup(0).value()) {
        let (ours, theirs) = (comparison.ours[0].median(), rival.rounds.median());
        run.chart.add(workload, label, ours, theirs, speedup);
    }
}
