//! Reads graphs from NumPy's `.npy` and `.npz` files.

mod archive;
mod edge_index;
mod folder;
mod lists;

pub use archive::{Archive, read_archive};
pub use edge_index::read_edge_index;
pub use folder::{is_folder_of_rows, read_folder};
