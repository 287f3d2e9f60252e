// Kernels that work element by element. `ArrayOps` in `graph-core` defines what each computes.
//
// Between blocks: the only shared writes are atomic sums, minima and maxima of integers, which give
// the same result in any order.
#pragma once

#include "jobs.cuh"
#include "scan.cuh"

// An array of integers or floats, read as `Number::canonical_bits` reads them. Equal values have
// equal bits: -0.0 reads as 0.0, and all NaNs read alike.
struct CanonicalArray {
  AnyArray array;
  u64 infinity;  // The bits of positive infinity; 0 for integers.

  __device__ u64 operator[](u64 i) const {
    u64 bits = array[i], magnitude = bits & (~0ull >> (65 - 8 * array.width));
    if (infinity == 0) return bits;
    return magnitude == 0 ? 0 : magnitude > infinity ? infinity + 1 : bits;
  }
};

template <class Test>
__device__ inline void find(u64 count, u64* first, Test holds) {
  FOR_EACH(i, count) {
    if (!holds(i)) continue;
    atomicMin(first, i);
    return;
  }
}

KERNEL find_between(CanonicalArray values, u64 count, u64* first, u64 lowest, u64 highest) {
  find(count, first, [&](u64 i) { return lowest <= values[i] && values[i] <= highest; });
}

KERNEL find_descent(CanonicalArray values, u64 count, u64* first, AnyArray rows) {
  find(count, first, [&](u64 i) {
    return i > 0 && values[i] < values[i - 1] && (!rows.data || rows[i] == rows[i - 1]);
  });
}

KERNEL find_bad_tag_offsets(CanonicalArray rows, u64 count, u64* first, const u64* offsets,
                            const u64* tag_offsets, u64 tags) {
  find(count, first, [&](u64 i) {
    u64 row = rows[i];
    const u64* cuts = tag_offsets + row * (tags + 1);
    bool bad = cuts[0] != 0 || cuts[tags] != offsets[row + 1] - offsets[row];
    for (u64 tag = 0; tag < tags; tag++) bad |= cuts[tag] > cuts[tag + 1];
    return bad;
  });
}

KERNEL max_group_len(const u64* offsets, u64 steps, u64* result) {
  u64 step = 0;
  FOR_EACH(i, steps) step = max(step, offsets[i + 1] - offsets[i]);
  step = warp_max(step);
  if (threadIdx.x % WARP == 0) atomicMax(result, step);
}

KERNEL gather(AnyArray out, u64 count, AnyArray values, AnyArray positions) {
  FOR_EACH(i, count) out.set(i, values[positions[i]]);
}

// Each thread copies one unit of `table.width` bytes, so that the accesses to a row are coalesced.
KERNEL gather_rows(AnyArray out, u64 units, AnyArray table, u64 units_per_row, AnyArray rows) {
  FOR_EACH(i, units) {
    u64 row = i / units_per_row;
    out.set(i, table[rows[row] * units_per_row + (i - row * units_per_row)]);
  }
}

KERNEL maximum(AnyArray out, u64 count, AnyArray one, AnyArray other) {
  FOR_EACH(i, count) out.set(i, max(one[i], other[i]));
}

KERNEL convert(AnyArray out, u64 count, CanonicalArray values) {
  FOR_EACH(i, count) out.set(i, values[i]);
}

KERNEL combine(AnyArray out, u64 count, AnyArray major, u64 stride, AnyArray minor) {
  FOR_EACH(i, count) out.set(i, major[i] * stride + minor[i]);
}

KERNEL half_of_words(AnyArray out, u64 count, const u64* words, u64 shift) {
  FOR_EACH(i, count) out.set(i, u32(words[i] >> shift));
}

struct ListToCopy {
  AnyArray to, from;
  u64 count;
};

KERNEL copy_lists(JOBS(ListToCopy) jobs) {
  const auto& job = jobs.own();
  FOR_EACH_IN(job.blocks(), i, job.work.count) job.work.to.set(i, job.work.from[i]);
}

// Finds where each value would be inserted in `sorted`. If `values` is null, it searches for 0, 1,
// 2 and so on, which converts CSR offsets to row ids, or sorted row ids to offsets.
KERNEL search(AnyArray out, u64 count, AnyArray sorted, u64 len, AnyArray values, u64 past_equal) {
  FOR_EACH(i, count) {
    u64 value = values[i];
    auto goes_after = [&](u64 at) { return past_equal ? sorted[at] <= value : sorted[at] < value; };
    out.set(i, partition_point(len, goes_after));
  }
}

KERNEL tally(AnyArray keys, u64 count, u64* tallies, u64 keep_first) {
  FOR_EACH(i, count) {
    if (keep_first) atomicMin(&tallies[keys[i]], i);
    else atomicAdd(&tallies[keys[i]], 1ull);
  }
}

KERNEL count_nonzero(CanonicalArray values, u64 count, PrefixSum<u32> nonzero, u64* result) {
  auto is_nonzero = [&](u64 i) -> u32 { return values[i] != 0; };
  nonzero.build(blockIdx.x, count, is_nonzero, [&](u64 total) { *result = total; });
}

KERNEL list_nonzero(CanonicalArray values, u64 count, PrefixSum<u32> nonzero, AnyArray out) {
  PrefixReader<u32> sums(nonzero, count);
  FOR_EACH(i, count) {
    if (values[i] != 0) out.set(sums.before(i), i);
  }
}

// One of the arrays that `splice` concatenates. `shift` is added to each of its values. If
// `checked` is set, a value outside lowest..limit is reported.
struct Piece {
  AnyArray values;
  // The position of the piece's first element in the result.
  u64 start;
  u64 shift;
  u64 checked, lowest, limit;
};

KERNEL splice(AnyArray out, u64 count, const Piece* pieces, u64 num_pieces, u64* first_outside) {
  FOR_EACH(i, count) {
    auto has_begun = [&](u64 piece) { return pieces[piece].start <= i; };
    const Piece& piece = pieces[partition_point(num_pieces, has_begun) - 1];
    u64 value = piece.values[i - piece.start];
    if (piece.checked && (value < piece.lowest || value >= piece.limit))
      atomicMin(first_outside, i);
    out.set(i, value + piece.shift);
  }
}
