// LABOR-0, as `graph-core/src/labor.rs` defines it. A warp reads all the entries of a group, and
// keeps those of lowest rank.
#pragma once

#include "weights.cuh"

struct Labor {
  u64 is_used;
  Key columns, edges;
  const u64* parallel;  // Null if no entry is parallel.
  const u64* edge_names;  // If null, an edge's name is its id plus `edge_shift`.
  u64 edge_shift;

  __device__ u64 name_of(u64 id) const { return edge_names ? edge_names[id] : id + edge_shift; }
  __device__ bool is_parallel(u64 position) const {
    return parallel && parallel[position / 64] >> position % 64 & 1;
  }
};

// The uniform variate of a column or an edge id, for draws without weights.
__device__ inline u32 variate(Key key, u64 name) {
  u32 bits = (u32(name) ^ u32(key.bits)) * 0xed5ad4bbu;
  bits = (bits ^ bits >> 16) + u32(key.bits >> 32);
  bits = (bits ^ u32(name >> 32) * 0x9e3779b1u) * 0xac4c1b51u;
  bits = (bits ^ bits >> 15) * 0x31848babu;
  return bits ^ bits >> 14;
}

// The rank of an entry that may be picked.
struct Rank {
  bool is_eligible;
  u64 value;
};

__device__ inline u32 lanes_before() { return (1u << threadIdx.x % WARP) - 1; }

// Writes the offsets of the `picks` lowest of `span` entries, ascending. There are at most as many
// picks as lanes, so lane j can hold the jth lowest so far. `rank_of` is given the highest rank that
// can still be picked, and may call an entry ineligible if it finds early that it is above that.
template <class RankOf>
__device__ inline void keep_few_lowest(u64 span, u32 picks, u64* offsets, RankOf rank_of) {
  u32 lane = threadIdx.x % WARP, held = 0;
  u64 own_rank = 0, own_offset = 0, limit = ~0ull;
  for (u64 first = 0; first < span; first += WARP) {
    Rank rank = first + lane < span ? rank_of(first + lane, limit) : Rank{false, 0};
    u32 passing = __ballot_sync(ALL_LANES, rank.is_eligible && rank.value <= limit);
    for (; passing; passing &= passing - 1) {
      u32 source = __ffs(passing) - 1;
      u64 value = __shfl_sync(ALL_LANES, rank.value, source);
      u32 place = __popc(__ballot_sync(ALL_LANES, lane < held && own_rank <= value));
      u32 from = lane > place ? lane - 1 : lane;
      own_rank = __shfl_sync(ALL_LANES, own_rank, from);
      own_offset = __shfl_sync(ALL_LANES, own_offset, from);
      if (lane == place) own_rank = value, own_offset = first + source;
      held = min(held + 1, picks);
    }
    if (held == picks) limit = __shfl_sync(ALL_LANES, own_rank, picks - 1);
  }
  u32 place = 0;
  for (u32 other = 0; other < picks; other++) {
    place += __shfl_sync(ALL_LANES, own_offset, other) < own_offset;
  }
  if (lane < picks) offsets[place] = own_offset;
}

// The same for any number of picks. It finds the highest picked rank bit by bit, with a pass over
// the entries for each of the ranks' `bits`, and stops once exactly `picks` are below a trial value.
template <class RankOf>
__device__ inline void keep_many_lowest(u64 span, u64 picks, u32 bits, u64* offsets,
                                        RankOf rank_of) {
  u32 lane = threadIdx.x % WARP;
  auto rank_at = [&](u64 first, u64 limit) {
    return first + lane < span ? rank_of(first + lane, limit) : Rank{false, 0};
  };
  // The entries below `cut` are picked, and so are the first of those that equal it.
  u64 cut = 0, below_cut = 0;
  for (u64 bit = 1ull << (bits - 1); bit && below_cut < picks; bit >>= 1) {
    u64 below = 0;
    for (u64 first = 0; first < span && below <= picks; first += WARP) {
      Rank rank = rank_at(first, cut | bit);
      below += __popc(__ballot_sync(ALL_LANES, rank.is_eligible && rank.value < (cut | bit)));
    }
    if (below <= picks) cut |= bit, below_cut = below;
  }
  for (u64 first = 0, written = 0, ties = below_cut; first < span; first += WARP) {
    Rank rank = rank_at(first, cut);
    bool is_tie = rank.is_eligible && rank.value == cut;
    u32 tied = __ballot_sync(ALL_LANES, is_tie);
    bool is_picked = is_tie ? ties + __popc(tied & lanes_before()) < picks
                            : rank.is_eligible && rank.value < cut;
    u32 picked = __ballot_sync(ALL_LANES, is_picked);
    if (is_picked) offsets[written + __popc(picked & lanes_before())] = first + lane;
    written += __popc(picked), ties += __popc(tied);
  }
}
