//! A small histogram of in-degrees.

use std::fmt;

use crate::output::count;

const BAR_WIDTH: usize = 40;

pub struct Histogram {
    /// The number of nodes in each [`bucket`].
    nodes: Vec<usize>,
    max_degree: usize,
}

/// A degree's bucket is its number of digits in base 4, which keeps any graph's histogram to a few
/// lines.
fn bucket(degree: u64) -> usize {
    degree.checked_ilog(4).map_or(0, |log| log as usize + 1)
}

impl Histogram {
    pub fn new(offsets: &[u64], max_degree: usize) -> Self {
        let mut nodes = vec![0; bucket(max_degree as u64) + 1];
        for [start, end] in offsets.array_windows() {
            nodes[bucket(end - start)] += 1;
        }
        Self { nodes, max_degree }
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>18} {:>13}", "In-degree", "Nodes")?;
        let fullest = self.nodes.iter().copied().fold(1, usize::max);
        let mut low = 0;
        for &nodes in &self.nodes {
            let next = (4 * low).max(1);
            let degrees = match (next - 1).min(self.max_degree) {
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
