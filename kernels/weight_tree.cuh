// Weighted draws whose cost does not depend on how uneven the weights are. It takes the same steps
// as `graph-core/src/weight_tree.rs`, which explains them.
#pragma once

#include "weights.cuh"

constexpr u32 LEAF = 16;

__device__ inline u64 tree_place(u32 level, u64 index) { return ((2 * index + 1) << level) - 1; }

// The entries between two picks, as offsets in their span, and the weight of those that are not
// excluded.
struct Gap {
  u32 begin, end;
  double weight;
};

// A random point in a sum of weights, which are passed over one by one.
struct Target {
  double rest, scale;

  __device__ bool is_in(double weight) {
    if (rest < weight * scale) return true;
    rest -= weight * scale;
    return false;
  }
};

// One span in the tree. Only one thread works on it.
struct WeightTree {
  Reals weights;
  const double* nodes;
  u64 start;
  u32 len;
  const u64* excluded;
  u32 num_excluded;

  // Fills offsets[found..picks], unless it declines and returns false. `gaps` has room for `picks`.
  __device__ __noinline__ bool draw(Key key, u64* offsets, u32 found, u32 picks, Gap* gaps) const {
    if (!is_long(picks, len)) return false;
    gaps[0] = gap(0, len);
    if (gaps[0].weight >= 0x1p1020) return false;
    for (u32 nth = 0; nth < picks; nth++) {
      if (nth > 0) {
        u32 pick = u32(offsets[nth - 1]), at = 0;
        while (pick < gaps[at].begin || pick >= gaps[at].end) at++;
        gaps[nth] = gap(pick + 1, gaps[at].end);
        gaps[at] = gap(gaps[at].begin, pick);
      }
      if (nth >= found) offsets[nth] = draw_one(gaps, nth + 1, key.at(SIDE_STREAM).at(nth));
    }
    return true;
  }

  __device__ u32 draw_one(const Gap* gaps, u32 count, Key key) const {
    double total = 0;
    for (u32 at = 0; at < count; at++) total += gaps[at].weight;
    double scale = total < 0x1p-900 ? 0x1p900 : 1;
    Target target{key.fraction() * (total * scale), scale};
    Gap chosen{};
    auto holds_target = [&](Gap part) {
      if (part.weight > 0) chosen = part;
      return part.weight > 0 && target.is_in(part.weight);
    };
    for (u32 at = 0; at < count && !holds_target(gaps[at]); at++) continue;
    if (num_excluded > 0) for_each_run(chosen.begin, chosen.end, holds_target);

    u32 first = chosen.begin, last = chosen.end - 1;
    while (first < last) {
      Gap part = first_part(first, last);
      if (target.is_in(part.weight)) last = part.end - 1;
      else first = part.end;
    }
    return first;
  }

  __device__ Gap gap(u32 begin, u32 end) const {
    double weight = 0;
    for_each_run(begin, end, [&](Gap run) { return weight += run.weight, false; });
    return {begin, end, weight};
  }

  // Visits the runs into which the excluded positions cut begin..end, until `visit` returns true.
  template <class Visit>
  __device__ void for_each_run(u32 begin, u32 end, Visit visit) const {
    u32 next = partition_point(num_excluded, [&](u32 j) { return excluded[j] < start + begin; });
    for (; begin < end; next++) {
      Gap run{begin, next < num_excluded ? min(u32(excluded[next] - start), end) : end, 0};
      while (begin < run.end) {
        Gap part = first_part(begin, run.end);
        run.weight += part.weight;
        begin = part.end;
      }
      if (visit(run)) return;
      begin++;
    }
  }

  // Returns the largest node that begin..end starts with, or else its first entry.
  __device__ Gap first_part(u32 begin, u32 end) const {
    u64 position = start + begin;
    u32 leaves = (end - begin) / LEAF;
    if (position % LEAF != 0 || leaves == 0) return {begin, begin + 1, weights[position]};
    // The added bit is the highest of `leaves`, so it limits the level to what fits the run.
    u32 level = __ffs(u32(position / LEAF) | 1u << (31 - __clz(leaves))) - 1;
    return {begin, begin + (LEAF << level), nodes[tree_place(level, position / LEAF >> level)]};
  }
};
