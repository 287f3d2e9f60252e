// Counter-based random numbers. They take the same integer steps as `graph-core/src/random.rs`, so
// that the CPU and the GPU draw the same samples.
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

  // The rejection loop of Lemire's method. It is almost never needed, and is not inlined because
  // its 64-bit division would cost every caller registers.
  __device__ __noinline__ static u64 redraw_below(Key key, u64 bound) {
    while (key.bits * bound < (0 - bound) % bound) key = key.at(0);
    return __umul64hi(key.bits, bound);
  }

  __device__ double fraction() const { return double(bits >> 11) * 0x1p-53; }
};

// The index of a reserved child key, for random numbers that must be independent of the numbered
// draws: the division of a fanout among tags, and the finish times of a race.
constexpr u64 SIDE_STREAM = ~0ull - 1;
