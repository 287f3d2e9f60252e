//! The kernels' names and argument types. Each struct mirrors its namesake in `kernels/`, where the
//! fields are explained. Every field is 8 bytes wide, so neither side has padding.

use bytemuck::{Pod, Zeroable};

/// Threads per block.
pub const BLOCK: usize = 256;
pub const WARP: usize = 32;

/// With more picks than this, a group needs a table of its draws.
pub const FEW_PICKS: u64 = 32;

/// The most blocks that build a `Prefix`: one of them sums the totals of all.
pub const MAX_TILES: usize = 1024;

/// A device address; 0 is null.
pub type Address = u64;

macro_rules! kernels {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        #[allow(non_camel_case_types, reason = "spelled as in the CUDA source, so one search finds both")]
        pub enum Kernel { $($name),* }

        /// In the order of [`Kernel`].
        pub const KERNEL_NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

kernels! {
    share_picks count_picks record_draws draw_weighted emit_picks emit_weighted_picks weigh
    claim_ids flag_new_ids number_ids look_up_ids pair extract
    count_digits sum_digits scatter_digits
    find_between find_descent find_bad_tag_offsets max_group_len
    gather gather_rows maximum convert combine search tally count_nonzero list_nonzero splice
}

/// A kernel argument, passed as its bytes.
pub trait Argument {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod> Argument for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

macro_rules! structs {
    ($(struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

structs! {
    struct Words { data: Address, width: usize }
    struct Numbers { words: Words, infinity: u64 }
    struct Count { counter: Address, value: usize }
    struct Prefix { within_tile: Address, before_tile: Address, finished: Address, num_tiles: usize }
    struct Table { slots: Address, len: usize }
    struct IdMap { table: Table, dense: u64, ids: Words, known: Count }
    struct Incoming { values: Words, start: Count, end: Count, slots: Address, claims: Address }
    struct WeightTable { weights: Words, sums: Address, exponents: Address }
    struct Group { start: u64, len: u64, picks: u64, excluded: [u32; 2] }
    struct Filter {
        times: Address,
        seed_numbers: Words,
        limits: Address,
        latest: u64,
        excluded: Address,
        num_excluded: usize,
        excluded_bounds: Address,
    }
    struct Pick {
        offsets: Address,
        sparse_rows: Address,
        columns: Words,
        edge_ids: Words,
        rows: Words,
        start: Count,
        end: Count,
        groups: usize,
        fanout: u64,
        fanouts: Address,
        replace: u64,
        biased: u64,
        filter: Filter,
        weights: WeightTable,
        key: u64,
        items: Address,
        picks: Prefix,
        picks_before: Count,
    }
    struct Picks { owners: Words, columns: Words, edge_ids: Address, table_slots: Address }
    struct Piece { values: Words, start: usize, shift: u64, checked: u64, lowest: u64, limit: u64 }
    struct SortPass { keys: Words, positions: Words, count: usize, tile: usize, shift: u64 }
}

impl Words {
    /// Reads as 0, 1, 2 and so on.
    pub const POSITIONS: Self = Self { data: 0, width: 0 };
}
