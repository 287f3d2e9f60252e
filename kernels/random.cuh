// The counter-based random streams: the same integer steps as `graph-core/src/random.rs`.
#pragma once

#include "common.cuh"

struct Key {
  u64 bits;

  __device__ Key at(u64 index) const {
    u64 z = bits + (index + 1) * 0x9e3779b97f4a7c15ull;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return {z ^ (z >> 31)};
  }

  __device__ u64 below(u64 bound) const {
    return bits * bound >= bound ? __umul64hi(bits, bound) : redraw_below(*this, bound);
  }

  // Almost never needed, and its 64-bit division would cost every caller registers.
  __device__ __noinline__ static u64 redraw_below(Key key, u64 bound) {
    while (key.bits * bound < (0 - bound) % bound) key = key.at(0);
    return __umul64hi(key.bits, bound);
  }

  __device__ double fraction() const { return double(bits >> 11) * 0x1p-53; }
};

// The child of a key that is kept for draws that have no number of their own.
constexpr u64 SIDE_STREAM = ~0ull - 1;
