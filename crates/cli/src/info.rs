//! `graph-sampling info`.

use std::fmt;

use anyhow::Result;
use graph_sampling::io::GraphFile;
use graph_sampling::{Cpu, Id};
use serde::Serialize;

use crate::args::InfoArgs;
use crate::output::{count, print_report, with_spinner};

const BAR_WIDTH: usize = 40;

pub fn run(args: &InfoArgs) -> Result<()> {
    let summary = with_spinner("Reading the graph", || {
        let file = args.reading.reader().read(&args.graph)?;
        let name = args.graph.display().to_string();
        match u32::try_from(file.num_nodes()) {
            Ok(_) => Summary::of::<u32>(name, file),
            Err(_) => Summary::of::<u64>(name, file),
        }
    })?;
    print_report(&summary, args.json)
}

#[derive(Serialize)]
struct Summary {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    max_in_degree: usize,
    /// The number of nodes in each [`bucket`].
    #[serde(skip)]
    histogram: Vec<usize>,
}

/// The number of digits in base 4, which keeps any graph's histogram to a few lines.
fn bucket(degree: u64) -> usize {
    degree.checked_ilog(4).map_or(0, |log| log as usize + 1)
}

impl Summary {
    fn of<I: Id>(name: String, file: GraphFile) -> Result<Self> {
        let graph = file.into_graph::<_, I>(&Cpu::new())?;
        let mut histogram = vec![0; bucket(graph.max_in_degree() as u64) + 1];
        for [start, end] in graph.csr()?.offsets().to_host()?.array_windows() {
            histogram[bucket(end - start)] += 1;
        }
        Ok(Self {
            name,
            nodes: graph.num_nodes(),
            edges: graph.num_edges(),
            max_in_degree: graph.max_in_degree(),
            histogram,
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = self.edges as f64 / self.nodes.max(1) as f64;
        writeln!(f, "Graph      {}", self.name)?;
        writeln!(f, "Nodes      {}", count(self.nodes))?;
        writeln!(f, "Edges      {}", count(self.edges))?;
        writeln!(
            f,
            "In-degree  mean {mean:.1}, max {}",
            count(self.max_in_degree)
        )?;
        writeln!(f, "\n{:>18} {:>13}", "In-degree", "Nodes")?;
        let fullest = self.histogram.iter().copied().fold(1, usize::max);
        let mut low = 0;
        for &nodes in &self.histogram {
            let next = (4 * low).max(1);
            let degrees = match (next - 1).min(self.max_in_degree) {
                high if high == low => count(low),
                high => format!("{} to {}", count(low), count(high)),
            };
            let bar = "#".repeat((nodes * BAR_WIDTH).div_ceil(fullest));
            let row = format!("{degrees:>18} {:>13}  {bar}", count(nodes));
            writeln!(f, "{}", row.trim_end())?;
            low = next;
        }
        Ok(())
    }
}
