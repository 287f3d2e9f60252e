// Decides which of a group's entries a batch may pick, as `Filter` in `graph-core` defines it. An
// entry is a stored edge. A group is a run of one row's entries that is sampled by itself, and in a
// plain graph it is the whole row.
#pragma once

#include "common.cuh"

// The fanout that takes every entry.
constexpr u64 ALL = ~0ull;

// A group's span, which is its entries inside the time window, and the number of picks from it.
struct Group {
  u64 start;
  // The number of eligible entries. The span holds these and `num_excluded` excluded ones.
  u64 len;
  u64 picks;
  // The part of Filter::excluded that lies inside the span.
  u32 first_excluded, num_excluded;
};

struct Filter {
  // Each entry's time, or null if there is no time window.
  const u64* times;
  AnyArray seed_numbers;
  const u64* limits;
  u64 latest;
  const u64* excluded;
  u64 num_excluded;
  // The start and end of each seed's part of `excluded`, or null if the whole list applies to every
  // row.
  const u64* excluded_bounds;

  // Applies the filter to the entries begin..end. `row` is the position of their row in the
  // frontier's list.
  __device__ Group eligible(u64 begin, u64 end, u64 row, u64 fanout) const {
    if (times && begin < end) {
      const u64* limit = limits + 2 * seed_numbers[row];
      end =
          begin + partition_point(end - begin, [&](u64 i) { return times[begin + i] <= limit[1]; });
      if (limit[0] > 0) {
        begin += partition_point(end - begin, [&](u64 i) { return times[begin + i] < limit[0]; });
      }
    }
    u32 first = 0, count = u32(num_excluded);
    if (excluded_bounds) {
      const u64* bounds = excluded_bounds + 2 * seed_numbers[row];
      first = u32(bounds[0]), count = u32(bounds[1]) - first;
    }
    Group group = span(begin, end, first, count);
    if (!times || !latest || group.len <= fanout) return group;
    begin = fanout == 0 ? end : position(group, group.len - fanout);
    return span(begin, end, group.first_excluded, group.num_excluded);
  }

  // Returns the storage position of the group's `nth` eligible entry.
  __device__ u64 position(const Group& group, u64 nth) const {
    const u64* skipped = excluded + group.first_excluded;
    // Excluded entry j has skipped[j] - j - start eligible entries before it.
    auto comes_before = [&](u32 j) { return skipped[j] - j <= group.start + nth; };
    return group.start + nth + partition_point(group.num_excluded, comes_before);
  }

  __device__ bool excludes(const Group& group, u64 offset) const {
    const u64* skipped = excluded + group.first_excluded;
    u64 position = group.start + offset;
    u32 at = partition_point(group.num_excluded, [&](u32 j) { return skipped[j] < position; });
    return at < group.num_excluded && skipped[at] == position;
  }

  // Returns the group of the entries begin..end, without those whose positions are listed in
  // excluded[first..first + count].
  __device__ Group span(u64 begin, u64 end, u32 first, u32 count) const {
    u32 before = partition_point(count, [&](u32 j) { return excluded[first + j] < begin; });
    first += before;
    count = partition_point(count - before, [&](u32 j) { return excluded[first + j] < end; });
    return {begin, end - begin - count, 0, first, count};
  }
};
