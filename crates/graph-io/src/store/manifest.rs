//! `manifest.json`, and the names of the files that it lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use graph_core::{Result, ensure, error};
use serde::{Deserialize, Deserializer, Serialize};

use crate::errors::{in_file, io_error};
use crate::table::open_regular;

pub const FILE: &str = "manifest.json";
/// A file that marks a store even if its manifest is damaged, since every graph has a relation.
pub const FILE_IN_EVERY_STORE: &str = "relation-0-offsets.npy";
const FORMAT: &str = "graph-sampling-store";
const VERSION: u64 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// The contents of `manifest.json`. Unknown keys are errors, because ignoring a part of the graph
/// that this release does not know would give different batches.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    format: String,
    version: u64,
    pub node_types: Vec<NodeType>,
    pub relations: Vec<Relation>,
    /// How many of the integer times make a second, if they are dates with fractions of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticks_per_second: Option<u64>,
    #[serde(
        default,
        skip_serializing_if = "Extra::is_empty",
        deserialize_with = "Extra::read"
    )]
    pub extra: Extra,
}

/// Optional information. A reader that ignores it still gets the same graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    /// The positions of the node types whose count is only a file's largest id plus 1.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub inferred_num_nodes: BTreeSet<usize>,
    /// The positions of the relations that were read as undirected.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub undirected: BTreeSet<usize>,
    /// For such a relation, the first edge id of each list that was appended to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub appended_at: BTreeMap<usize, Vec<u64>>,
    /// The positions of the relations whose mask was attached to their reverse.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub mask_from_reverse: BTreeSet<usize>,
    /// The positions of the relations whose times were attached to their reverse.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub times_from_reverse: BTreeSet<usize>,
    /// The digits of the significand of the narrower float type that the times were given in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_digits: Option<u32>,
    /// The checksum of each file, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub checksums: BTreeMap<String, u32>,
}

impl Extra {
    /// Whether a relation's mask, and whether its times, came from its reverse.
    pub fn inherited(&self, relation: usize) -> [bool; 2] {
        [&self.mask_from_reverse, &self.times_from_reverse].map(|set| set.contains(&relation))
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The format allows any value under this key, so a value that is not understood is ignored.
    fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Some(serde_json::Value::deserialize(from)?).filter(|it| it.is_object());
        let known = value.and_then(|value| serde_json::from_value(value).ok());
        Ok(known.unwrap_or_default())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeType {
    pub name: Arc<str>,
    pub num_nodes: usize,
    pub ids: Option<Ids>,
    pub times: Option<String>,
    pub features: Vec<Table>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relation {
    pub name: Arc<str>,
    pub src_type: usize,
    pub dst_type: usize,
    pub reverse: Option<usize>,
    pub num_edges: usize,
    pub rows: Option<String>,
    pub offsets: String,
    pub sources: String,
    pub edge_ids: Option<String>,
    pub consecutive_edge_ids: bool,
    pub weights: Option<String>,
    pub mask: Option<String>,
    pub times: Option<String>,
    pub edge_types: Option<EdgeTypes>,
    pub features: Vec<Table>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeTypes {
    pub num_types: usize,
    pub file: String,
    pub names: Option<Ids>,
}

/// The files of an id table. `file` holds integers, or the bytes of names if there are `offsets`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ids {
    pub file: String,
    pub offsets: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub name: Arc<str>,
    pub file: String,
    pub dtype: String,
}

/// The keys that the manifest has in every version of the format.
#[derive(Deserialize)]
struct FormatTag {
    format: String,
    version: u64,
}

impl Manifest {
    pub fn new(node_types: Vec<NodeType>, relations: Vec<Relation>) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            node_types,
            relations,
            ticks_per_second: None,
            extra: Extra::default(),
        }
    }

    pub fn to_json(&self) -> Result<String> {
        let json = serde_json::to_string_pretty(self).map_err(|cause| error!(Io, "{cause}"))?;
        ensure_small(json.len() as u64 + 1)?;
        Ok(json + "\n")
    }

    /// The manifest in `folder`, and its open file.
    pub fn read(folder: &Path) -> Result<(Self, File)> {
        let path = &folder.join(FILE);
        in_file(path, || {
            let (mut file, len) = open_regular(path)?;
            ensure_small(len)?;
            let mut json = Vec::new();
            file.read_to_end(&mut json).map_err(io_error)?;
            Ok((Self::parse(&json)?, file))
        })
    }

    fn parse(json: &[u8]) -> Result<Self> {
        let damaged = |cause| error!(Format, "the manifest is damaged: {cause}");
        let FormatTag { format, version } = serde_json::from_slice(json).map_err(damaged)?;
        ensure!(
            format == FORMAT,
            Format,
            "the format is {format:?}, but must be {FORMAT:?}"
        );
        ensure!(
            version == VERSION,
            Format,
            "the store has format version {version}, but this release reads only version \
             {VERSION}{}",
            if version > VERSION {
                ": open it with a newer release of graph-sampling"
            } else {
                ""
            }
        );
        let manifest: Self = serde_json::from_slice(json).map_err(damaged)?;
        let ticks = manifest.ticks_per_second.unwrap_or(1);
        ensure!(
            (0..=6).any(|power| ticks == 1000u64.pow(power)),
            Format,
            "ticks_per_second is {ticks}, but must be a power of 1,000 up to 10^18"
        );
        for (file, _) in manifest.files() {
            ensure!(
                is_array_name(file),
                Format,
                "{file:?} is not a name that a store gives its arrays"
            );
        }
        Ok(manifest)
    }

    pub fn has_edges(&self) -> bool {
        self.relations.iter().any(|edges| edges.num_edges > 0)
    }

    /// As [`Self::files`], in order of their names and without repeats.
    pub fn distinct_files(&self) -> Vec<(&str, Option<&str>)> {
        let mut files = self.files();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// The file of every array, and for a table of features the name of its element type.
    pub fn files(&self) -> Vec<(&str, Option<&str>)> {
        let (mut lists, mut ids, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for nodes in &self.node_types {
            lists.extend(&nodes.times);
            ids.extend(&nodes.ids);
            tables.extend(&nodes.features);
        }
        for edges in &self.relations {
            lists.extend([&edges.offsets, &edges.sources]);
            let optional = [
                &edges.rows,
                &edges.edge_ids,
                &edges.weights,
                &edges.mask,
                &edges.times,
            ];
            lists.extend(optional.into_iter().flatten());
            if let Some(types) = &edges.edge_types {
                lists.push(&types.file);
                ids.extend(&types.names);
            }
            tables.extend(&edges.features);
        }
        lists.extend(
            ids.iter()
                .flat_map(|ids| ids.offsets.iter().chain([&ids.file])),
        );
        let tables = tables.iter().map(|it| (&*it.file, Some(&*it.dtype)));
        lists
            .iter()
            .map(|file| (file.as_str(), None))
            .chain(tables)
            .collect()
    }
}

fn ensure_small(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        Overflow,
        "the manifest has {bytes} bytes, but the limit is {MAX_BYTES}"
    );
    Ok(())
}

/// Whether `folder` has a manifest that names this format, in any version.
pub fn is_marked(folder: &Path) -> bool {
    open_regular(&folder.join(FILE)).is_ok_and(|(file, _)| {
        let tag = serde_json::from_reader(BufReader::new(file.take(MAX_BYTES)));
        tag.is_ok_and(|tag: FormatTag| tag.format == FORMAT)
    })
}

/// Whether a store could give an array this name: `relation-0-sources.npy` or
/// `node-type-1-features-0.npy`, say. No such name leads out of its folder.
pub fn is_array_name(name: &str) -> bool {
    const PARTS: [&str; 12] = [
        "ids",
        "ids-offsets",
        "times",
        "rows",
        "offsets",
        "sources",
        "edge-ids",
        "weights",
        "mask",
        "types",
        "type-names",
        "type-names-offsets",
    ];
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    let numbered = || {
        let rest = name
            .strip_prefix("node-type-")
            .or(name.strip_prefix("relation-"))?;
        rest.strip_suffix(".npy")?.split_once('-')
    };
    numbered().is_some_and(|(number, part)| {
        let is_table = part.strip_prefix("features-").is_some_and(is_number);
        is_number(number) && (is_table || PARTS.contains(&part))
    })
}
