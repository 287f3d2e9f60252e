//! Published graphs as cases without inputs. Each is absent unless `GRAPH_SAMPLING_DATA` is set.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};

use crate::case::{Case, Relation};

const FANOUTS: [i64; 2] = [8, 3];

fn open(name: &str) -> Option<File> {
    let path = test_support::real_data(name)?;
    Some(File::open(&path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
}

fn array(name: &str) -> Option<Vec<i64>> {
    let file = npyz::NpyFile::new(io::BufReader::new(open(name)?));
    Some(file.unwrap().into_vec().unwrap())
}

fn rows(file: impl Read, header: usize) -> Vec<Vec<String>> {
    let text = io::read_to_string(file).unwrap();
    let fields = |line: &str| line.split(['\t', ',']).map(String::from).collect();
    text.lines().skip(header).map(fields).collect()
}

fn pairs(rows: &[Vec<String>]) -> Vec<(u32, u32)> {
    Vec::from_iter(
        rows.iter()
            .map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap())),
    )
}

fn with_reverses(counts: &[usize], mut relations: Vec<Relation>) -> Case {
    for number in 0..relations.len() {
        relations.push(relations[number].reversed(number));
    }
    Case::new(counts, relations)
}

fn citations(name: &str, nodes: usize, edges: usize) -> Option<Case> {
    let ids = array(&format!("{name}/edge_index.npy"))?;
    assert_eq!(ids.len(), 2 * edges);
    let pairs = (0..edges).map(|edge| (ids[edge] as u32, ids[edges + edge] as u32));
    Some(Case::new(
        &[nodes],
        vec![Relation::new([0, 0], pairs.collect(), &FANOUTS)],
    ))
}

pub fn cora() -> Option<Case> {
    citations("cora", 2708, 10_556)
}

pub fn pubmed() -> Option<Case> {
    let mut case = citations("pubmed", 19_717, 88_648)?;
    case.types[0].times = array("pubmed/node_time.npy");
    Some(case)
}

pub fn bitcoin_alpha() -> Option<Case> {
    let rows = rows(open("bitcoin-alpha/soc-sign-bitcoinalpha.csv")?, 1);
    assert_eq!(rows.len(), 24_186);
    let mut ratings = Relation::new([0, 0], pairs(&rows), &FANOUTS);
    ratings.times = Some(rows.iter().map(|row| row[3].parse().unwrap()).collect());
    Some(Case::new(&[7605], vec![ratings]))
}

pub fn acm() -> Option<Case> {
    let authors = Relation::new([0, 1], pairs(&rows(open("acm/pa.txt")?, 0)), &FANOUTS);
    let subjects = Relation::new([0, 2], pairs(&rows(open("acm/ps.txt")?, 0)), &FANOUTS);
    assert_eq!([authors.pairs.len(), subjects.pairs.len()], [13_407, 4019]);
    Some(with_reverses(&[4019, 7167, 60], vec![authors, subjects]))
}

/// Rows of head, relation and tail. A name's type is what comes before `::`, if anything does.
/// The largest relation comes first.
fn triples(name: &str, header: usize, expected: [usize; 2]) -> Option<Case> {
    let rows = rows(flate2::read::GzDecoder::new(open(name)?), header);
    let (mut types, mut nodes) = (HashMap::new(), Vec::<HashMap<_, _>>::new());
    let mut relations = BTreeMap::new();
    for row in &rows {
        let [(src_type, src), (dst_type, dst)] = [&row[0], &row[row.len() - 1]].map(|name| {
            let next = types.len();
            let prefix = name.split_once("::").map(|(prefix, _)| prefix);
            let node_type = *types.entry(prefix).or_insert(next);
            nodes.resize_with(types.len(), HashMap::new);
            let next = nodes[node_type].len() as u32;
            (node_type, *nodes[node_type].entry(name).or_insert(next))
        });
        let empty = || Relation::new([src_type, dst_type], Vec::new(), &FANOUTS);
        let relation = relations
            .entry(&row[1..row.len() - 1])
            .or_insert_with(empty);
        relation.pairs.push((src, dst));
    }
    assert_eq!([rows.len(), relations.len()], expected);
    let mut relations = Vec::from_iter(relations.into_values());
    relations.sort_by_key(|relation| std::cmp::Reverse(relation.pairs.len()));
    Some(with_reverses(
        &Vec::from_iter(nodes.iter().map(HashMap::len)),
        relations,
    ))
}

pub fn fb15k_237() -> Option<Case> {
    triples("fb15k-237/train.txt.gz", 0, [272_115, 237])
}

pub fn hetionet() -> Option<Case> {
    triples("hetionet-5k/edges-5k.sif.gz", 1, [99_676, 24])
}
