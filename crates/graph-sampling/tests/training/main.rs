//! What training needs beyond plain neighbourhoods: node types, links, time, disjoint mode, kinds
//! of subgraph, features, ranks and resuming. Ids are `u32` unless a test is about their width.

mod append;
mod batch_times;
mod case;
mod checksums;
mod cuda_host_memory;
mod features;
#[cfg(feature = "io")]
mod from_files;
mod generate;
mod labor;
mod leaks;
mod links;
mod many_relations;
mod model;
mod negatives;
mod per_seed;
mod processes;
mod properties;
mod ranking;
mod ranks;
mod real_graphs;
mod reduced;
mod refusals;
mod relations;
mod requests;
mod sample;
#[cfg(feature = "io")]
mod shards;
mod stores;
mod time;
mod uneven_weights;
