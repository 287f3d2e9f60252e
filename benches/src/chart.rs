//! The bar chart of the README: our rate beside the best peer's, on each graph.

use std::cell::RefCell;
use std::fmt::Write;

use crate::timing::Timing;
use crate::workload::Workload;

const WIDTH: f64 = 860.0;
const LABEL_WIDTH: f64 = 130.0;
const PANEL_WIDTH: f64 = (WIDTH - LABEL_WIDTH) / 2.0;
/// The width that a panel leaves for the label of its longest bar.
const TEXT_WIDTH: f64 = 85.0;
const TOP: f64 = 76.0;
const ROW_HEIGHT: f64 = 32.0;

/// The comparisons that a run has made so far.
#[derive(Default)]
pub struct Chart(RefCell<Vec<BarPair>>);

struct BarPair {
    panel: usize,
    label: String,
    /// In millions of edges a second.
    ours: f64,
    theirs: f64,
    speedup: f64,
}

impl Chart {
    /// Adds a pair of bars. `speedup` is the median ratio of the rounds.
    pub(crate) fn add(
        &self,
        workload: Workload,
        label: &str,
        ours: Timing,
        theirs: Timing,
        speedup: f64,
    ) {
        self.0.borrow_mut().push(BarPair {
            panel: usize::from(workload == Workload::Subgraph),
            label: label.into(),
            ours: ours.rate(),
            theirs: theirs.rate(),
            speedup,
        });
    }

    /// The chart as SVG. Labels are the names of rows, which need no escaping.
    pub fn svg(&self, threads: usize, processor: &str) -> Result<String, std::fmt::Error> {
        let comparisons = self.0.borrow();
        let processor = processor.replace('&', "&amp;").replace('<', "&lt;");
        let mut labels = Vec::new();
        for BarPair { label, .. } in comparisons.iter() {
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        let fastest = comparisons
            .iter()
            .fold(0.0, |most, pair| pair.ours.max(pair.theirs).max(most));
        let height = TOP + ROW_HEIGHT * labels.len() as f64;
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='8' y='22' font-size='15'>Million sampled edges a second on {threads} cores: \
             <tspan fill='#1768ac' font-weight='bold'>graph-sampling</tspan> and \
             <tspan fill='#777' font-weight='bold'>the best peer</tspan></text>\n\
             <text x='8' y='40' fill='#777'>{processor}</text>\n"
        );
        let left = |panel: usize| LABEL_WIDTH + PANEL_WIDTH * panel as f64;
        for (panel, title) in ["Blocks, beside DGL", "Subgraphs, beside pyg-lib"]
            .iter()
            .enumerate()
        {
            writeln!(
                svg,
                "<text x='{}' y='64' font-weight='bold'>{title}</text>",
                left(panel)
            )?;
        }
        for (row, label) in labels.into_iter().enumerate() {
            let top = TOP + ROW_HEIGHT * row as f64;
            writeln!(svg, "<text x='8' y='{}'>{label}</text>", top + 16.0)?;
            for BarPair {
                panel,
                ours,
                theirs,
                speedup,
                ..
            } in comparisons.iter().filter(|pair| pair.label == *label)
            {
                let bars = [
                    (top, ours, "#1768ac", format!("{ours:.0} ({speedup:.1}×)")),
                    (top + 13.0, theirs, "#777", format!("{theirs:.1}")),
                ];
                for (y, rate, colour, text) in bars {
                    let (x, width) = (left(*panel), (PANEL_WIDTH - TEXT_WIDTH) * rate / fastest);
                    writeln!(
                        svg,
                        "<rect x='{x}' y='{y}' width='{width:.1}' height='12' fill='{colour}'/>\
                         <text x='{:.1}' y='{}' fill='{colour}'>{text}</text>",
                        x + width + 4.0,
                        y + 10.0
                    )?;
                }
            }
        }
        Ok(svg + "</svg>\n")
    }
}
