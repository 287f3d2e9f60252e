// One pass of a stable radix sort, which orders the keys by one byte (a digit). It takes three
// launches: count_digits, sum_digits and scatter_digits.
#pragma once

#include "scan.cuh"

// Block b handles the `tile` keys from b * tile on, and its thread d holds the counts of digit d.
struct SortPass {
  AnyArray keys, positions;
  u64 count, tile, shift;

  __device__ u64 begin() const { return blockIdx.x * tile; }
  __device__ u64 end() const { return min(begin() + tile, count); }
  __device__ u32 digit(u64 key) const { return u32(key >> shift) % BLOCK; }

  // A cell counts one digit in one tile. Cells are ordered by digit and then by tile, so their
  // prefix sums are the output positions of each tile's first key with each digit.
  __device__ u64 cell() const { return u64(threadIdx.x) * gridDim.x + blockIdx.x; }
};

KERNEL count_digits(SortPass pass, u32* cells) {
  __shared__ u32 counts[BLOCK];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (u64 i = pass.begin() + threadIdx.x; i < pass.end(); i += BLOCK) {
    atomicAdd(&counts[pass.digit(pass.keys[i])], 1u);
  }
  __syncthreads();
  cells[pass.cell()] = counts[threadIdx.x];
}

KERNEL sum_digits(const u32* cells, u64 num_cells, PrefixSum<u64> starts) {
  starts.build(blockIdx.x, num_cells, [&](u64 cell) -> u64 { return cells[cell]; }, [](u64) {});
}

// Moves each key to its sorted position. The sort is stable because keys with equal digits are
// placed in the order of the loop's rounds, then of warps, and then of lanes.
KERNEL scatter_digits(SortPass pass, PrefixSum<u64> starts, AnyArray keys_out,
                      AnyArray positions_out) {
  __shared__ u64 round_start[BLOCK];
  // First each warp's count of each digit, and later the count in all the warps before it.
  __shared__ u32 in_warp[WARPS][BLOCK];
  u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  u64 next = PrefixReader<u64>(starts, u64(BLOCK) * gridDim.x).before(pass.cell());

  for (u64 base = pass.begin(); base < pass.end(); base += BLOCK) {
    u64 i = base + threadIdx.x;
    bool present = i < pass.end();
    u64 key = present ? pass.keys[i] : 0;
    u32 digit = present ? pass.digit(key) : BLOCK;
    u32 alike = __match_any_sync(ALL_LANES, digit);
    u32 rank = __popc(alike & ((1u << lane) - 1));

    for (u32 other = 0; other < WARPS; other++) in_warp[other][threadIdx.x] = 0;
    __syncthreads();
    if (present && rank == 0) in_warp[warp][digit] = __popc(alike);
    __syncthreads();

    u32 before = 0;
    for (u32 other = 0; other < WARPS; other++) {
      u32 count = in_warp[other][threadIdx.x];
      in_warp[other][threadIdx.x] = before;
      before += count;
    }
    round_start[threadIdx.x] = next;
    next += before;
    __syncthreads();

    if (present) {
      u64 to = round_start[digit] + in_warp[warp][digit] + rank;
      keys_out.set(to, key);
      positions_out.set(to, pass.positions[i]);
    }
    __syncthreads();  // The next round clears in_warp.
  }
}
