// Weighted draws from one group, as `Rule::Weighted` in `graph-core` defines them.
//
// An attempt draws one entry by binary search in the running sums of the weights, and may be
// rejected. If a limited number of attempts yields too few picks, the weight tree supplies the
// rest. In a short span a race does: each entry gets an exponential finish time whose rate is its
// weight, and the earliest entries win.
#pragma once

#include "group.cuh"
#include "uniform.cuh"
#include "weight_tree.cuh"

struct WeightTable {
  Reals weights;
  const u32* sums;  // Null if the draws are not weighted.
  const int* exponents;
  const double* tree;
};

// Neighbouring lanes of a warp that work on one group. The size is a power of two.
struct Team {
  u32 size;

  __device__ u32 member() const { return threadIdx.x & (size - 1); }
  __device__ u32 leader() const { return threadIdx.x % WARP - member(); }
  __device__ u32 lanes() const { return ALL_LANES >> (WARP - size) << leader(); }
  __device__ u32 lanes_before() const { return lanes() & ((1u << threadIdx.x % WARP) - 1); }

  // Returns a mask in which bit m is set if member m passed true.
  __device__ u32 vote(bool yes) const {
    return (__ballot_sync(lanes(), yes) & lanes()) >> leader();
  }
  __device__ u64 from_leader(u64 value) const { return __shfl_sync(lanes(), value, leader()); }
};

// One group to draw from. Offsets count from the start of its span, excluded entries included.
struct WeightedGroup {
  const WeightTable& table;
  const Filter& filter;
  Group group;
  // The group's index in the graph.
  u64 number;
  // The sum of the weights, in units, of the group's entries before the span.
  u32 base;
  Key key;

  static constexpr u32 MISS = 0xffffffffu;

  __device__ u32 span() const { return u32(group.len) + group.num_excluded; }

  __device__ u32 units() const { return table.sums[group.start + span() - 1] - base; }

  __device__ WeightTree tree() const {
    const u64* excluded = filter.excluded + group.first_excluded;
    return {table.weights, table.tree, group.start, span(), excluded, group.num_excluded};
  }

  // Returns the offset of the entry that an attempt draws, or MISS if the attempt is rejected.
  __device__ u32 attempt(u64 attempt_number) const {
    const u32* sums = table.sums + group.start;
    Key draw = key.at(attempt_number);
    u32 unit = base + u32(draw.below(units()));
    u32 hit = partition_point(span(), [&](u32 i) { return sums[i] <= unit; });
    if (filter.excludes(group, hit)) return MISS;
    if (sums[hit] != unit + 1) return hit;
    Scale scale{table.exponents[number]};
    return scale.accepts(table.weights[group.start + hit], draw) ? hit : MISS;
  }

  __device__ u32 with_replacement(u64 pick) const {
    for (u64 round = 0, allowed = attempts(1, span(), units()); round < allowed; round++) {
      u32 hit = attempt(pick + round * group.picks);
      if (hit != MISS) return hit;
    }
    u64 winner;
    Gap whole;
    if (tree().draw(key.at(pick), &winner, 0, 1, &whole)) return u32(winner);
    WeightedGroup own_race = *this;
    own_race.key = key.at(pick);
    own_race.race(Team{1}, &winner, 1, [&](u32 offset) { return filter.excludes(group, offset); });
    return u32(winner);
  }

  // Fills `offsets` with the group's picks. The table `seen` is used only for more than FEW_PICKS
  // picks, and `gaps` only by the weight tree.
  //
  // In each round, every lane of the team makes one attempt. An attempt is accepted if neither an
  // earlier pick nor an earlier lane has its entry, so the result is the same as if one thread made
  // the attempts in turn. Each __syncwarp orders the team's reads of `offsets` and `seen` against
  // its writes.
  __device__ void without_replacement(Team team, u64* offsets, Table seen, Gap* gaps) const {
    u32 picks = u32(group.picks), got = 0;
    auto offset_at = [&](u32 pick) { return offsets[pick]; };
    auto picked = [&](u32 offset) {
      if (picks > FEW_PICKS) return seen.first(offset, offset_at) != EMPTY;
      bool found = false;
      for (u32 pick = 0; pick < got; pick++) found |= offsets[pick] == offset;
      return found;
    };
    u64 allowed = attempts(picks, span(), units());
    for (u64 first = 0; got < picks && first < allowed; first += team.size) {
      u32 hit = first + team.member() < allowed ? attempt(first + team.member()) : MISS;
      bool repeat = (__match_any_sync(team.lanes(), hit) & team.lanes_before()) != 0;
      bool counts = hit != MISS && !repeat && !picked(hit);
      u32 counting = team.vote(counts);
      u32 pick = got + __popc(counting & ((1u << team.member()) - 1));
      if (counts && pick < picks) offsets[pick] = hit;
      __syncwarp(team.lanes());
      if (counts && pick < picks && picks > FEW_PICKS) seen.claim(hit, pick, offset_at);
      __syncwarp(team.lanes());
      got = min(picks, got + u32(__popc(counting)));
    }
    if (got == picks) return;
    if (team.from_leader(team.member() == 0 && tree().draw(key, offsets, got, picks, gaps))) return;
    auto out_of_race = [&](u32 offset) { return picked(offset) || filter.excludes(group, offset); };
    race(team, offsets + got, picks - got, out_of_race);
  }

  // Fills `winners` with the `count` entries that finish the race first, in that order. All lanes
  // compute finish times, but only the leader updates the best entries so far, which form a heap
  // with the slowest on top. Times are recomputed instead of stored, so the race needs no memory
  // besides `winners`.
  template <class Skip>
  __device__ void race(Team team, u64* winners, u32 count, Skip skip) const {
    bool leads = team.member() == 0;
    u64 next = 0, slowest = 0;
    if (leads) {
      for (u32 entered = 0; entered < count; next++) {
        if (!skip(u32(next))) winners[entered++] = next;
      }
      for (u32 parent = count / 2; parent-- > 0;) sift_down(winners, parent, count);
      slowest = time(winners[0]);
    }
    for (next = team.from_leader(next); next < span(); next += team.size) {
      u64 own = next + team.member(), to_beat = team.from_leader(slowest);
      u32 faster = team.vote(own < span() && time(own) < to_beat && !skip(u32(own)));
      for (u64 offset = next; leads && faster; offset++, faster >>= 1) {
        if (!(faster & 1) || time(offset) >= slowest) continue;
        winners[0] = offset;
        sift_down(winners, 0, count);
        slowest = time(winners[0]);
      }
    }
    while (leads && --count > 0) {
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
    return finish_time(key, offset, table.weights[group.start + offset]);
  }

  __device__ static void swap(u64& one, u64& other) {
    u64 held = one;
    one = other;
    other = held;
  }
};
