// The primitives that treat each element alone. `Queue` in `graph-core` says what each computes.
//
// Between blocks: the only shared writes are atomic sums, minima and maxima of integers, which give
// one result in any order.
#pragma once

#include "scan.cuh"

// Elements of any type, read as `Number::canonical_bits` does.
struct Numbers {
  Words words;
  u64 infinity;  // The bits of positive infinity; 0 for integers.

  __device__ u64 operator[](u64 i) const {
    u64 bits = words[i], magnitude = bits & (~0ull >> (65 - 8 * words.width));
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

KERNEL find_between(Numbers values, u64 count, u64* first, u64 lowest, u64 highest) {
  find(count, first, [&](u64 i) { return lowest <= values[i] && values[i] <= highest; });
}

KERNEL find_descent(Numbers values, u64 count, u64* first, Words rows) {
  find(count, first, [&](u64 i) {
    return i > 0 && values[i] < values[i - 1] && (!rows.data || rows[i] == rows[i - 1]);
  });
}

KERNEL find_bad_tag_offsets(Numbers rows, u64 count, u64* first, const u64* offsets,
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

KERNEL gather(Words out, u64 count, Words values, Words positions) {
  FOR_EACH(i, count) out.set(i, values[positions[i]]);
}

// Rows move in units of `table.width` bytes, so neighbouring threads copy neighbouring memory.
KERNEL gather_rows(Words out, u64 units, Words table, u64 units_per_row, Words rows) {
  FOR_EACH(i, units) {
    u64 row = i / units_per_row;
    out.set(i, table[rows[row] * units_per_row + (i - row * units_per_row)]);
  }
}

KERNEL maximum(Words out, u64 count, Words one, Words other) {
  FOR_EACH(i, count) out.set(i, max(one[i], other[i]));
}

KERNEL convert(Words out, u64 count, Numbers values) {
  FOR_EACH(i, count) out.set(i, values[i]);
}

KERNEL combine(Words out, u64 count, Words major, u64 stride, Words minor) {
  FOR_EACH(i, count) out.set(i, major[i] * stride + minor[i]);
}

// With `values` null it searches for 0, 1, 2 and so on, which turns offsets into rows and back.
KERNEL search(Words out, u64 count, Words sorted, u64 len, Words values, u64 past_equal) {
  FOR_EACH(i, count) {
    u64 value = values[i];
    auto goes_after = [&](u64 at) { return past_equal ? sorted[at] <= value : sorted[at] < value; };
    out.set(i, partition_point(len, goes_after));
  }
}

KERNEL tally(Words keys, u64 count, u64* figures, u64 keep_first) {
  FOR_EACH(i, count) {
    if (keep_first) atomicMin(&figures[keys[i]], i);
    else atomicAdd(&figures[keys[i]], 1ull);
  }
}

KERNEL count_nonzero(Numbers values, u64 count, Prefix<u32> nonzero, u64* result) {
  nonzero.build(
      count, [&](u64 i) -> u32 { return values[i] != 0; }, [&](u64 total) { *result = total; });
}

KERNEL list_nonzero(Numbers values, u64 count, Prefix<u32> nonzero, Words out) {
  Sums<u32> sums(nonzero, count);
  FOR_EACH(i, count) {
    if (values[i] != 0) out.set(sums.before(i), i);
  }
}

struct Piece {
  Words values;
  u64 start;  // Where it goes in the result.
  u64 shift;
  u64 checked, lowest, limit;
};

KERNEL splice(Words out, u64 count, const Piece* pieces, u64 num_pieces, u64* first_outside) {
  FOR_EACH(i, count) {
    auto has_begun = [&](u64 piece) { return pieces[piece].start <= i; };
    const Piece& piece = pieces[partition_point(num_pieces, has_begun) - 1];
    u64 value = piece.values[i - piece.start];
    if (piece.checked && (value < piece.lowest || value >= piece.limit))
      atomicMin(first_outside, i);
    out.set(i, value + piece.shift);
  }
}
