// Prefix sums over a warp, a block and a whole grid.
#pragma once

#include "common.cuh"

// The sum of this lane's value and those of the lanes before it.
template <class T>
__device__ inline T warp_inclusive_sum(T value) {
  for (u32 distance = 1; distance < WARP; distance *= 2) {
    T before = __shfl_up_sync(ALL_LANES, value, distance);
    if (threadIdx.x % WARP >= distance) value += before;
  }
  return value;
}

template <class T>
__device__ inline T warp_max(T value) {
  for (u32 distance = 1; distance < WARP; distance *= 2) {
    T other = __shfl_xor_sync(ALL_LANES, value, distance);
    if (other > value) value = other;
  }
  return value;
}

// Returns `running` plus the values of the block's threads before this one. It also adds the values
// of the whole block to `running`.
template <class T>
__device__ inline T block_exclusive_sum(T value, T& running) {
  __shared__ T warp_totals[WARPS];
  u32 warp = threadIdx.x / WARP;
  T inclusive = warp_inclusive_sum(value);
  if (threadIdx.x % WARP == WARP - 1) warp_totals[warp] = inclusive;
  __syncthreads();
  T before = running + inclusive - value;
  for (u32 other = 0; other < WARPS; other++) {
    if (other < warp) before += warp_totals[other];
    running += warp_totals[other];
  }
  __syncthreads();  // The next call overwrites warp_totals.
  return before;
}

// The exclusive prefix sums of a list, built in one launch. The list is cut into tiles. Each block
// sums one tile, and the block that finishes last sums the tiles' totals. Later kernels add the two
// levels together as they read them, through PrefixReader.
template <class T>
struct PrefixSum {
  T* within_tile;
  u64* before_tile;  // num_tiles + 1 sums, of which the last is the total.
  u32* finished;     // How many blocks are done: 0 between launches.
  u64 num_tiles;     // The number of blocks that build it.

  // Returns log2 of the length of a tile. The length is a power of two, so that finding an
  // element's tile needs no division.
  __device__ u32 tile_shift(u64 count) const {
    u32 shift = 8;
    while ((num_tiles << shift) < count) shift++;
    return shift;
  }

  // Builds the prefix sums of value(i) for i in 0..count. The calling block sums the tile with the
  // number `own`. One thread of all those blocks then calls done(total).
  //
  // Between blocks: this is the pattern of "Memory Fence Functions" in the CUDA programming guide.
  // A block stores its total, fences, and only then increments `finished`. So the block that
  // increments last, and fences again, sees every total. It reads the totals as volatile, to bypass
  // its L1 cache.
  template <class Value, class Done>
  __device__ void build(u32 own, u64 count, Value value, Done done) const {
    __shared__ bool is_last;
    u32 shift = tile_shift(count);
    u64 begin = u64(own) << shift, end = min(begin + (1ull << shift), count);
    T tile_total = 0;
    for (u64 base = begin; base < end; base += BLOCK) {
      u64 i = base + threadIdx.x;
      T before = block_exclusive_sum<T>(i < end ? value(i) : 0, tile_total);
      if (i < end) within_tile[i] = before;
    }

    volatile u64* tiles = before_tile;
    if (threadIdx.x == 0) {
      tiles[own] = tile_total;
      __threadfence();
      is_last = atomicAdd(finished, 1u) == num_tiles - 1;
      __threadfence();
    }
    __syncthreads();
    if (!is_last) return;

    u64 total = 0;
    for (u32 base = 0; base < num_tiles; base += BLOCK) {
      u32 tile = base + threadIdx.x;
      u64 before = block_exclusive_sum<u64>(tile < num_tiles ? tiles[tile] : 0, total);
      if (tile < num_tiles) tiles[tile] = before;
    }
    if (threadIdx.x == 0) {
      tiles[num_tiles] = total;
      *finished = 0;
      done(total);
    }
  }
};

// Reads a PrefixSum of `count` elements that an earlier launch built.
template <class T>
struct PrefixReader {
  const T* within_tile;
  const u64* before_tile;
  u64 count, total;
  u32 shift;

  __device__ PrefixReader(const PrefixSum<T>& prefix, u64 count)
      : within_tile(prefix.within_tile),
        before_tile(prefix.before_tile),
        count(count),
        total(prefix.before_tile[prefix.num_tiles]),
        shift(prefix.tile_shift(count)) {}

  // The sum of the elements before `i`, which may be `count`.
  __device__ u64 before(u64 i) const {
    return i < count ? before_tile[i >> shift] + within_tile[i] : total;
  }

  // Returns the element i with before(i) <= unit < before(i + 1). `unit` must be below the total.
  // For example, in a sum of pick counts this finds the group that pick number `unit` belongs to.
  __device__ u64 owner_of(u64 unit) const {
    u32 tiles = u32((count - 1) >> shift) + 1;
    u32 tile = partition_point(tiles, [&](u32 t) { return before_tile[t] <= unit; }) - 1;
    u64 begin = u64(tile) << shift, rest = unit - before_tile[tile];
    const T* sums = within_tile + begin;
    u32 len = u32(min(1ull << shift, count - begin));
    return begin + partition_point(len, [&](u32 i) { return sums[i] <= rest; }) - 1;
  }
};
