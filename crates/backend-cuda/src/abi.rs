//! The kernels' names and argument types. Each struct mirrors the C++ struct of the same name in
//! `kernels/`, where its fields are explained. The test at the end of this file fails if their
//! layouts differ.

use bytemuck::{Pod, Zeroable};

/// Threads per block.
pub const BLOCK: usize = 256;
pub const WARP: usize = 32;

/// A group that draws more distinct picks than this needs a hash table of its draws.
pub const FEW_PICKS: u64 = 32;

/// The most thread blocks that may build a `PrefixSum`. It is limited because a single block sums
/// the totals of all the others.
pub const MAX_TILES: usize = 1024;

/// Up to this many jobs are passed as a kernel's argument, and more are uploaded.
pub const FEW_JOBS: usize = 8;

/// The most jobs in one launch.
pub const MAX_JOBS: usize = 1024;

/// The bus carries host memory fastest in whole, aligned pieces of this many bytes.
pub const BUS_LINE: usize = 128;

/// How many reads of a table's rows a thread starts before it needs the first.
pub const READS_AHEAD: usize = 4;

/// A device address; 0 is null.
pub type Address = u64;

macro_rules! kernels {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        #[allow(non_camel_case_types, reason = "spelled as in the CUDA source, so one search finds both")]
        pub enum Kernel { $($name),* }

        /// The kernels' names in the PTX, in the order of [`Kernel`].
        pub const KERNEL_NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

kernels! {
    share_picks count_picks record_draws draw_weighted draw_labor emit_picks emit_sparse_picks
    emit_weighted_picks weigh sum_weights find_columns keep_found_picks
    walk_uniformly walk_by_weight
    claim_ids flag_new_ids number_ids collect_ids return_numbers look_up_ids
    count_digits sum_digits scatter_digits
    find_between find_descent find_bad_tag_offsets max_group_len copy_lists half_of_words
    gather gather_rows gather_host_rows reduce_rows maximum convert combine search tally
    count_nonzero list_nonzero splice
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

/// Declares the structs that are shared with the kernels, and records their layouts for the test
/// below. A struct that is a template in C++ names the instance to compare with, after `as`.
macro_rules! structs {
    ($(struct $name:ident $(as $cpp:literal)? { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Copy, Default, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type),* }
        )*

        /// C++ expressions for every size and offset, each with the value that it has in Rust.
        #[cfg(all(test, target_arch = "x86_64", target_os = "linux"))]
        fn layouts() -> Vec<(String, usize)> {
            let mut layouts = Vec::new();
            $(
                let cpp = [$($cpp,)? stringify!($name)][0];
                layouts.push((format!("sizeof({cpp})"), size_of::<$name>()));
                $(
                    let (field, offset) = (stringify!($field), std::mem::offset_of!($name, $field));
                    layouts.push((format!("offsetof({cpp}, {field})"), offset));
                    layouts.push((format!("sizeof({cpp}::{field})"), size_of::<$type>()));
                )*
            )*
            layouts
        }
    };
}

structs! {
    struct AnyArray { data: Address, width: usize }
    struct CanonicalArray { array: AnyArray, infinity: u64 }
    struct Count { counter: Address, value: usize }
    struct PrefixSum as "PrefixSum<u64>" {
        within_tile: Address,
        before_tile: Address,
        finished: Address,
        num_tiles: usize,
    }
    struct Table { slots: Address, len: usize }
    struct ListToCopy { to: AnyArray, from: AnyArray, count: usize }
    struct Keys { ids: AnyArray, seed_numbers: AnyArray }
    struct IdMap { table: Table, dense: u64, keys: Keys, known: Count }
    struct Numbering {
        map: IdMap,
        values: Keys,
        start: Count,
        end: Count,
        slots: Address,
        claims: Address,
        new_ids: PrefixSum,
        known_after: Address,
    }
    struct ListToJoin {
        ids: AnyArray,
        start: Count,
        end: Count,
        owners: AnyArray,
        seed_numbers: AnyArray,
        earlier_lists: usize,
        joined: AnyArray,
        joined_len: Address,
    }
    struct WeightTable { weights: AnyArray, sums: Address, exponents: Address, tree: Address }
    struct Labor {
        is_used: u64,
        columns: u64,
        edges: u64,
        parallel: Address,
        edge_names: Address,
        edge_shift: u64,
    }
    struct Floats { width: usize, is_bfloat: u64 }
    struct TableRows {
        table: Address,
        row_bytes: usize,
        ids: AnyArray,
        places: Address,
        index: Address,
        cached: Address,
        hits: Address,
    }
    struct Gap { begin: u32, end: u32, weight: f64 }
    struct Group { start: u64, len: u64, picks: u64, first_excluded: u32, num_excluded: u32 }
    struct Filter {
        times: Address,
        seed_numbers: AnyArray,
        limits: Address,
        latest: u64,
        excluded: Address,
        num_excluded: usize,
        excluded_bounds: Address,
    }
    struct Pick {
        offsets: Address,
        sparse_rows: Address,
        packed: Address,
        columns: AnyArray,
        edge_ids: AnyArray,
        rows: AnyArray,
        start: Count,
        end: Count,
        groups: usize,
        fanout: u64,
        fanouts: Address,
        replace: u64,
        biased: u64,
        filter: Filter,
        weights: WeightTable,
        labor: Labor,
        key: u64,
        seed_keys: Address,
        row_names: Address,
        items: Address,
        picks: PrefixSum,
        picks_after: Address,
        num_row_offsets: Address,
        out: Picks,
        row_offsets: Address,
        table_slots: Address,
        team_size: usize,
        gaps: Address,
    }
    struct Picks { owners: AnyArray, columns: AnyArray, edge_ids: Address, before: Count }
    struct WalkRows {
        offsets: Address,
        sparse_rows: Address,
        packed: Address,
        columns: AnyArray,
        edge_ids: AnyArray,
        weights: WeightTable,
    }
    struct Walk {
        starts: AnyArray,
        count: usize,
        steps: usize,
        path: Address,
        path_len: usize,
        stops: Address,
        num_stops: usize,
        sorted: WalkRows,
        p: f64,
        q: f64,
        key: u64,
        nodes: AnyArray,
        edge_ids: Address,
        lengths: Address,
    }
    struct Piece {
        values: AnyArray,
        start: usize,
        shift: u64,
        checked: u64,
        lowest: u64,
        limit: u64,
    }
    struct SortPass { keys: AnyArray, positions: AnyArray, count: usize, tile: usize, shift: u64 }
}

/// The words before the work in a `Job` of `kernels/jobs.cuh`, and before the jobs in its `Jobs`.
pub const JOB_HEAD_WORDS: usize = 3;
pub const JOBS_HEAD_WORDS: usize = 2;

/// An argument whose size is known only at run time.
pub struct Words(pub Vec<u64>);

impl Argument for Words {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl AnyArray {
    /// The array without memory whose element `i` is `i`.
    pub const POSITIONS: Self = Self { data: 0, width: 0 };
}

/// Has g++ check a `static_assert` for each layout and shared constant against the kernels' source.
/// nvcc lays structs out as its host compiler does, so the test needs no CUDA toolkit.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn layouts_and_constants_match_the_kernels() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let constants = [
        ("BLOCK", BLOCK),
        ("WARP", WARP),
        ("FEW_PICKS", FEW_PICKS as usize),
        ("FEW_JOBS", FEW_JOBS),
        ("BUS_LINE", BUS_LINE),
        ("READS_AHEAD", READS_AHEAD),
        ("offsetof(Job<Pick>, work)", 8 * JOB_HEAD_WORDS),
        ("offsetof(Jobs<Pick>, few)", 8 * JOBS_HEAD_WORDS),
        // Older GPUs take no more than this as a kernel's arguments.
        ("(sizeof(Jobs<Pick>) <= 4096)", 1),
        ("LEAF", graph_core::weight_tree::LEAF),
        ("DISJOINT_ID_BITS", graph_core::DISJOINT_ID_BITS as usize),
    ];
    let mut facts = layouts();
    facts.extend(constants.map(|(name, value)| (name.to_owned(), value)));
    let source: String = facts
        .iter()
        .map(|(cpp, rust)| {
            format!("static_assert({cpp} == {rust}, \"{cpp} is {rust} in abi.rs\");\n")
        })
        .collect();

    let mut compiler = Command::new("g++")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
        .args(["-include", "xtask/emulator/device.h"])
        .args(["-include", "kernels/kernels.cu"])
        .args(["-std=c++20", "-fsyntax-only", "-xc++", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs g++ 11 or newer");
    let mut stdin = compiler.stdin.take().unwrap();
    stdin.write_all(source.as_bytes()).unwrap();
    drop(stdin);
    let output = compiler.wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "abi.rs and kernels/ disagree:\n{errors}"
    );
}
