//! The heuristics that recognise titles and headers, in text and in Parquet.
//!
//! They implement the rules in `docs/reference/formats.md`, apart from those that need the whole
//! file, which are in `edges/deferred_checks.rs`. Where the rules cannot decide, reading fails
//! with a message that names the option to set. Prefer such an error to a further heuristic.

mod column_names;
mod declared;
mod displaced_columns;
mod heading;
mod labels;

pub use column_names::{doubt, role_named};
pub use declared::{Declared, id_spaces};
pub use displaced_columns::DisplacedColumns;
pub use heading::{Heading, as_counts, counts_columns};
pub use labels::is_seed_header;

/// The most lines of title and header that are skipped without an option.
pub const MAX_HEADING_LINES: usize = 20;
