// Prepares weighted sampling: scales each group's weights to integer units, and stores their
// running sums and their tree.
#pragma once

#include "scan.cuh"
#include "weight_tree.cuh"

// One warp handles each group. So all its lanes take part in each shuffle.
KERNEL weigh(const u64* offsets, u64 groups, Reals weights, u32* sums, int* exponents) {
  u32 lane = threadIdx.x % WARP;
  FOR_EACH(thread, groups * WARP) {
    u64 group = thread / WARP, begin = offsets[group], end = offsets[group + 1];
    if (begin == end) {
      if (lane == 0) exponents[group] = 0;
      continue;
    }

    // Positive doubles compare in the same order as their bits, so an integer maximum works.
    u64 largest = 0;
    for (u64 i = begin + lane; i < end; i += WARP) {
      largest = max(largest, u64(__double_as_longlong(weights[i])));
    }
    Scale scale = Scale::for_largest(__longlong_as_double(warp_max(largest)));

    u64 total = 0;
    for (u64 i = begin + lane; i < end; i += WARP) total += scale.units(weights[i]);
    scale = scale.for_total(__shfl_sync(ALL_LANES, warp_inclusive_sum(total), WARP - 1));
    if (lane == 0) exponents[group] = scale.exponent;

    u32 running = 0;
    for (u64 base = begin; base < end; base += WARP) {
      u64 i = base + lane;
      u32 sum = running + warp_inclusive_sum(i < end ? scale.units(weights[i]) : 0u);
      if (i < end) sums[i] = sum;
      running = __shfl_sync(ALL_LANES, sum, WARP - 1);
    }
  }
}

// Sets the nodes of the weight tree in the levels above `level`, up to where one node covers BLOCK of
// its `count` nodes. If `level` is 0, it first sets that level too. A block handles one such subtree
// at a time, so a barrier is enough to order its levels.
KERNEL sum_weights(Reals weights, double* tree, u64 level, u64 count) {
  for (u64 first = u64(blockIdx.x) * BLOCK; first < count; first += u64(gridDim.x) * BLOCK) {
    u64 leaf = first + threadIdx.x;
    if (level == 0 && leaf < count) {
      double sum = 0;
      for (u32 i = 0; i < LEAF; i++) sum += weights[leaf * LEAF + i];
      tree[tree_place(0, leaf)] = sum;
    }
    for (u32 up = 1; BLOCK >> up > 0; up++) {
      __syncthreads();
      u64 index = (first >> up) + threadIdx.x;
      if (threadIdx.x >= BLOCK >> up || index >= count >> up) continue;
      auto below = [&](u32 child) { return tree[tree_place(level + up - 1, 2 * index + child)]; };
      tree[tree_place(level + up, index)] = below(0) + below(1);
    }
  }
}
