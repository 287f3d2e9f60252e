//! Checks written batches against a plain list of edges, without the library.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Cursor;

use crate::scratch::Scratch;

/// The options of a run that decide what its batches must hold.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub fanouts: &'a [i64],
    pub batch_size: usize,
    pub subgraph: bool,
    pub replace: bool,
}

pub struct Checker {
    edges: Vec<(i64, i64)>,
    eligible: fn(usize) -> bool,
    in_degrees: HashMap<i64, usize>,
}

impl Checker {
    pub fn new(edges: Vec<(i64, i64)>, eligible: fn(usize) -> bool) -> Self {
        let mut in_degrees = HashMap::new();
        for (edge, &(_, destination)) in edges.iter().enumerate() {
            *in_degrees.entry(destination).or_default() += usize::from(eligible(edge));
        }
        Self {
            edges,
            eligible,
            in_degrees,
        }
    }

    /// Runs `sample` with `arguments` and `run`'s options, for epochs of `num_seeds`. Checks every
    /// batch and the totals, and returns all the seeds in the order that they were sampled.
    pub fn sample(
        &self,
        scratch: &Scratch,
        arguments: &str,
        run: Run,
        num_seeds: usize,
    ) -> Vec<i64> {
        let fanouts: Vec<_> = run.fanouts.iter().map(i64::to_string).collect();
        let totals = scratch.json(&format!(
            "sample {arguments} --out out --force --fanouts {} --batch-size {} --layout {} {}",
            fanouts.join(","),
            run.batch_size,
            if run.subgraph { "subgraph" } else { "blocks" },
            if run.replace { "--replace" } else { "" },
        ));
        let files = scratch.files("out");
        let (mut seeds, mut edges) = (Vec::new(), 0);
        for (number, (name, bytes)) in files.iter().enumerate() {
            assert_eq!(name, &format!("batch-{number:06}.npz"));
            let arrays = read_archive(bytes);
            let in_batch = run.batch_size.min(num_seeds - seeds.len() % num_seeds);
            seeds.extend(&arrays["nodes"][..in_batch]);
            edges += self.check_batch(&arrays, in_batch, run);
        }
        assert_eq!(totals["batches"], files.len());
        assert_eq!(totals["edges"], edges);
        seeds
    }

    /// Returns the number of edges.
    fn check_batch(
        &self,
        arrays: &BTreeMap<String, Vec<i64>>,
        num_seeds: usize,
        run: Run,
    ) -> usize {
        assert_eq!(arrays.len(), 2 + 3 * run.fanouts.len());
        let (nodes, counts) = (&arrays["nodes"], &arrays["counts"]);
        assert_eq!(
            (counts.len(), counts[0]),
            (run.fanouts.len() + 1, num_seeds as i64)
        );
        let mut known = nodes[..num_seeds].to_vec();
        let mut positions: HashMap<i64, usize> = known
            .iter()
            .enumerate()
            .rev()
            .map(|(at, &node)| (node, at))
            .collect();
        let (mut first_row, mut total) = (0, 0);
        for (hop, &fanout) in run.fanouts.iter().enumerate() {
            let [src, dst, ids] =
                ["src", "dst", "edge_ids"].map(|key| &arrays[&format!("{key}_{hop}")]);
            let rows = first_row..known.len();
            first_row = if run.subgraph { rows.end } else { 0 };
            let mut at = 0;
            for row in rows {
                let degree = self.in_degrees.get(&known[row]).copied().unwrap_or(0);
                let (quota, distinct) = match usize::try_from(fanout) {
                    Ok(fanout) if run.replace && degree > 0 => (fanout, false),
                    Ok(fanout) => (fanout.min(degree), true),
                    Err(_) => (degree, true),
                };
                let mut picked = HashSet::new();
                for pick in at..at + quota {
                    let edge = ids[pick] as usize;
                    let (source, destination) = self.edges[edge];
                    assert_eq!((dst[pick] as usize, destination), (row, known[row]));
                    assert!((self.eligible)(edge) && (picked.insert(edge) || !distinct));
                    let position = *positions.entry(source).or_insert_with(|| {
                        known.push(source);
                        known.len() - 1
                    });
                    assert_eq!(src[pick] as usize, position);
                }
                at += quota;
            }
            assert_eq!([src.len(), dst.len(), ids.len()], [at; 3]);
            assert_eq!(counts[hop + 1], known.len() as i64);
            total += at;
        }
        assert!(
            &known == nodes,
            "nodes are not in the order of their first occurrence"
        );
        total
    }
}

fn read_archive(bytes: &[u8]) -> BTreeMap<String, Vec<i64>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let members = archive.len();
    let read = |index| {
        let member = archive.by_index(index).unwrap();
        let name = str::from_utf8(member.name_raw())
            .unwrap()
            .strip_suffix(".npy")
            .unwrap()
            .to_owned();
        assert_eq!(member.last_modified(), Some(zip::DateTime::DEFAULT));
        (
            name,
            npyz::NpyFile::new(member).unwrap().into_vec().unwrap(),
        )
    };
    (0..members).map(read).collect()
}

/// The elements of one array of a batch file.
pub fn member<T: npyz::Deserialize>(batch: &[u8], name: &str) -> Vec<T> {
    let mut archive = zip::ZipArchive::new(Cursor::new(batch)).unwrap();
    let member = archive.by_name(&format!("{name}.npy")).unwrap();
    npyz::NpyFile::new(member).unwrap().into_vec().unwrap()
}
