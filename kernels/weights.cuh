// The arithmetic of weighted draws. It takes the same steps as `graph-core/src/weights.rs`, which
// explains them. To give the same bits as the CPU, it uses only correctly rounded operations and is
// compiled without fused multiply-add.
#pragma once

#include "random.cuh"

// An array of f32 or f64 weights, read as doubles.
struct Reals {
  AnyArray bits;

  __device__ double operator[](u64 i) const {
    return bits.width == 4 ? __uint_as_float(u32(bits[i])) : __longlong_as_double(bits[i]);
  }
};

// A positive weight as a mantissa in 1..2 and a power of two.
struct SplitWeight {
  double mantissa;
  int exponent;

  __device__ explicit SplitWeight(double weight) {
    bool subnormal = weight < 0x1p-1022;
    u64 bits = __double_as_longlong(subnormal ? weight * 0x1p52 : weight);
    mantissa = __longlong_as_double((bits & ((1ull << 52) - 1)) | 1023ull << 52);
    exponent = int(bits >> 52) - (subnormal ? 1075 : 1023);
  }
};

// The power of two that converts a group's weights to integer units.
struct Scale {
  int exponent;

  __device__ static Scale for_largest(double weight) { return {30 - SplitWeight(weight).exponent}; }
  __device__ Scale for_total(u64 total) const { return {exponent + 30 - (63 - __clzll(total))}; }

  __device__ u32 units(double weight) const { return u32(apply(weight)) + 1; }

  __device__ bool accepts(double weight, Key draw) const {
    double scaled = apply(weight);
    return draw.at(1).fraction() < scaled - double(u32(scaled));
  }

  __device__ double apply(double weight) const {
    auto power = [](int half) { return __longlong_as_double(u64(1023 + half) << 52); };
    return weight * power(exponent / 2) * power(exponent - exponent / 2);
  }
};

// Whether the weight tree yields this many picks from a span sooner than a race does.
__device__ inline bool is_long(u64 picks, u64 len) { return len > 16 * picks + picks * picks / 32; }

// The number of attempts that a span may make before the tree or a race supplies its missing picks.
__device__ inline u64 attempts(u64 picks, u64 len, u64 units) {
  if (!is_long(picks, len)) return 32 + 8 * picks + len / 4;
  return units < 2 * len ? 0 : 32 + 8 * picks;
}

// Draws a standard exponential variate by von Neumann's method, which needs no logarithm.
__device__ inline double exponential(Key key) {
  u64 index = 0;
  for (double whole = 0;; whole += 1) {
    double fraction = key.at(++index).fraction();
    bool odd = true;
    for (double last = fraction;; odd = !odd) {
      double following = key.at(++index).fraction();
      if (following >= last) break;
      last = following;
    }
    if (odd) return whole + fraction;
  }
}

// Returns `variate / weight`, as bits that compare as those quotients do.
__device__ inline u64 time_bits(double variate, double weight) {
  SplitWeight split(weight);
  return u64(__double_as_longlong(variate / split.mantissa)) + (u64(1023 - split.exponent) << 52);
}

// Returns the finish time of the entry at `offset` in a race.
__device__ __noinline__ inline u64 finish_time(Key group, u64 offset, double weight) {
  return time_bits(exponential(group.at(SIDE_STREAM).at(offset)), weight);
}

// As finish_time, for the weight `weight / divisor`, which may lie outside the range of a double.
__device__ __noinline__ inline u64 divided_finish_time(Key group, u64 offset, double weight,
                                                       double divisor) {
  SplitWeight above(weight), below(divisor);
  double time = exponential(group.at(SIDE_STREAM).at(offset)) * below.mantissa / above.mantissa;
  return (u64(__double_as_longlong(time)) >> 3) +
         (u64(4096 + below.exponent - above.exponent) << 49);
}

// Returns a lower bound on finish_time that takes no loop.
__device__ inline u64 earliest_finish_time(Key group, u64 offset, double weight) {
  return time_bits(group.at(SIDE_STREAM).at(offset).at(1).fraction(), weight);
}
