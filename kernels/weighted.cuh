// Weighted draws from one group, as `Rule::Weighted` in `graph-core` defines them.
#pragma once

#include "uniform.cuh"
#include "weights.cuh"

struct WeightTable {
  Reals weights;
  const u32* sums;  // Null if the draws are not weighted.
  const int* exponents;
};

struct Weighted {
  const WeightTable& table;
  u64 group, start;
  u32 len;
  Key key;

  static constexpr u32 MISS = 0xffffffffu;

  // The offset that an attempt hits, or MISS.
  __device__ u32 attempt(u64 number) const {
    const u32* sums = table.sums + start;
    Key draw = key.at(number);
    u32 unit = u32(draw.below(sums[len - 1]));
    u32 hit = u32(partition_point(len, [&](u64 i) { return sums[i] <= unit; }));
    if (sums[hit] != unit + 1) return hit;
    return Scale{table.exponents[group]}.accepts(table.weights[start + hit], draw) ? hit : MISS;
  }

  __device__ u32 with_replacement(u64 pick, u64 picks) const {
    for (u64 number = pick;; number += picks) {
      u32 hit = attempt(number);
      if (hit != MISS) return hit;
    }
  }

  // Fills offsets[0..picks] with distinct entries. `seen` is needed for more than FEW_PICKS.
  __device__ void without_replacement(u64* offsets, u32 picks, Table seen) const {
    u32 got = 0;
    auto offset_at = [&](u32 pick) { return offsets[pick]; };
    auto picked = [&](u32 offset) {
      if (picks > FEW_PICKS) return seen.first(offset, offset_at) != EMPTY;
      bool found = false;
      for (u32 pick = 0; pick < got; pick++) found |= offsets[pick] == offset;
      return found;
    };
    for (u64 number = 0; got < picks && number < attempts(picks, len); number++) {
      u32 hit = attempt(number);
      if (hit == MISS || picked(hit)) continue;
      offsets[got] = hit;
      if (picks > FEW_PICKS) seen.claim(hit, got, offset_at);
      got++;
    }
    if (got < picks) race(offsets + got, picks - got, picked);
  }

  // Fills `winners` with the entries that finish first, in that order. Until the end it is a heap
  // with the slowest on top. Times are recomputed rather than stored, so it needs no memory.
  template <class Picked>
  __device__ void race(u64* winners, u32 count, Picked picked) const {
    u32 next = 0;
    for (u32 entered = 0; entered < count; next++) {
      if (!picked(next)) winners[entered++] = next;
    }
    for (u32 parent = count / 2; parent-- > 0;) sift_down(winners, parent, count);
    for (u64 slowest = time(winners[0]); next < len; next++) {
      if (time(next) >= slowest || picked(next)) continue;
      winners[0] = next;
      sift_down(winners, 0, count);
      slowest = time(winners[0]);
    }
    while (--count > 0) {
      swap(winners[0], winners[count]);
      sift_down(winners, 0, count);
    }
  }

  __device__ void sift_down(u64* heap, u32 parent, u32 count) const {
    for (u32 child; (child = 2 * parent + 1) < count; parent = child) {
      if (child + 1 < count && slower(heap[child + 1], heap[child])) child++;
      if (!slower(heap[child], heap[parent])) return;
      swap(heap[parent], heap[child]);
    }
  }

  __device__ bool slower(u64 offset, u64 other) const {
    u64 own_time = time(offset), other_time = time(other);
    return own_time != other_time ? own_time > other_time : offset > other;
  }

  __device__ u64 time(u64 offset) const {
    return finish_time(key, offset, table.weights[start + offset]);
  }

  __device__ static void swap(u64& one, u64& other) {
    u64 held = one;
    one = other;
    other = held;
  }
};
