//! Reads graphs and seed nodes from files, and writes stores and batches. This module needs the
//! `io` feature.
//!
//! ```
//! use graph_sampling::io::GraphReader;
//! use graph_sampling::{Graph, NeighborSampler, default_backend};
//!
//! # let path = std::env::temp_dir().join(format!("edges-{}.csv", std::process::id()));
//! std::fs::write(&path, "source,target\n0,2\n1,2\n")?;
//! let file = GraphReader::new().read(&path)?;
//! let graph: Graph<_, u32> = file.into_graph(&default_backend()?)?;
//! let batch = NeighborSampler::new(&graph, [10]).sample(&[2])?;
//! assert_eq!(batch.nodes().to_vec()?, [2, 0, 1]);
//! # std::fs::remove_file(path)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod append;
mod batch;
mod file;
mod reader;
mod store;

#[doc(hidden)]
pub use append::StoreAppender;
pub use batch::BatchWriter;
pub use file::GraphFile;
pub use graph_io::store::Verified;
#[doc(hidden)]
pub use graph_io::{Claim, Disk, Spelling, Storage, WalkWriter, relational};
pub use graph_io::{Column, IdTable, Reading, TextFormat, read_seeds};
pub use reader::GraphReader;
pub use store::StoreWriter;
