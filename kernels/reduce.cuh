// Adds up rows of a table, with the same steps as `graph-core/src/reduce.rs`.
#pragma once

#include "rows.cuh"

// The element type of a table: f32, f16 or bf16.
struct Floats {
  u64 width;
  u64 is_bfloat;

  __device__ float of(u32 value) const {
    if (width == 4) return __uint_as_float(value);
    if (is_bfloat) return __uint_as_float(value << 16);
    // Scaling corrects the exponent's bias, for subnormal numbers too.
    u32 magnitude = (value & 0x7fff) << 13;
    u32 scaled = __float_as_uint(__uint_as_float(magnitude) * 0x1p112f);
    if (magnitude >= 0x7c00u << 13) scaled |= 0x7f800000;
    return __uint_as_float(scaled | (value & 0x8000) << 16);
  }
};

// Each thread makes one element of the result, so the accesses to a row are coalesced, and the
// order of the additions is fixed.
KERNEL reduce_rows(AnyArray out, u64 count, TableRows rows, Floats floats, const u64* offsets,
                   u64 is_mean) {
  u64 columns = rows.row_bytes / floats.width, hits = 0;
  FOR_EACH(i, count) {
    u64 group = i / columns, column = i - group * columns;
    u64 start = offsets[group], end = offsets[group + 1];
    float sum = 0;
    for (u64 first = start; first < end; first += READS_AHEAD) {
      u32 values[READS_AHEAD] = {};
      for (u32 ahead = 0; ahead < READS_AHEAD; ahead++) {
        if (first + ahead >= end) continue;
        bool is_hit;
        const u8* value = rows.row(first + ahead, is_hit) + column * floats.width;
        values[ahead] = floats.width == 4 ? *reinterpret_cast<const u32*>(value)
                                          : *reinterpret_cast<const u16*>(value);
        hits += is_hit && column == 0;
      }
      for (u32 ahead = 0; ahead < READS_AHEAD; ahead++)
        if (first + ahead < end) sum += floats.of(values[ahead]);
    }
    if (is_mean && start < end) sum /= float(end - start);
    out.set(i, sum == sum ? __float_as_uint(sum) : 0x7fc00000);
  }
  rows.count_hits(hits);
}
