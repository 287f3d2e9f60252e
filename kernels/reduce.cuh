// Adds up rows of a table, with the same steps as `graph-core/src/reduce.rs`.
#pragma once

#include "common.cuh"

// A table of f32, f16 or bf16 values, read as floats.
struct Floats {
  AnyArray bits;
  u64 is_bfloat;

  __device__ float operator[](u64 i) const {
    u32 value = u32(bits[i]);
    if (bits.width == 4) return __uint_as_float(value);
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
KERNEL reduce_rows(AnyArray out, u64 count, Floats table, u64 width, AnyArray rows,
                   const u64* offsets, u64 is_mean) {
  FOR_EACH(i, count) {
    u64 group = i / width, column = i - group * width;
    u64 start = offsets[group], end = offsets[group + 1];
    float sum = 0;
    for (u64 at = start; at < end; at++) sum += table[rows[at] * width + column];
    if (is_mean && start < end) sum /= float(end - start);
    out.set(i, sum == sum ? __float_as_uint(sum) : 0x7fc00000);
  }
}
