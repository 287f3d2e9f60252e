// Prepares weighted sampling: scales each group's weights to integer units, and stores their
// running sums. One warp handles each group.
#pragma once

#include "scan.cuh"
#include "weights.cuh"

// Every lane of a warp has the same group, so all take part in each shuffle.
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
