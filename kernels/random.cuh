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
    for (Key key = *this;; key = key.at(0)) {
      u64 low = key.bits * bound;
      if (low >= bound || low >= (0 - bound) % bound) return __umul64hi(key.bits, bound);
    }
  }

  __device__ double fraction() const { return double(bits >> 11) * 0x1p-53; }
};

// The child of a key that is kept for draws that have no number of their own.
constexpr u64 SIDE_STREAM = ~0ull - 1;
