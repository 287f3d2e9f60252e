// Random walks, as `Walk` in `graph-core` defines them. Each walk has a thread.
#pragma once

#include "weighted.cuh"

struct WalkRows {
  const u64* offsets;
  const u64* sparse_rows;  // Null if every node has a row.
  const u64* packed;       // If not null, it stands for `columns` and `edge_ids`.
  AnyArray columns, edge_ids;
  WeightTable weights;

  __device__ u64 row(u64 node) const { return sparse_rows ? sparse_row(sparse_rows, node) : node; }
  __device__ u64 column(u64 position) const {
    return packed ? packed[position] >> 32 : columns[position];
  }
  __device__ u64 edge_id(u64 position) const {
    return packed ? u32(packed[position]) : edge_ids[position];
  }

  // Whether the row of `node`, which is sorted, has the column `wanted`.
  __device__ bool has(u64 node, u64 wanted) const {
    const u64* range = offsets + row(node);
    u64 start = range[0], len = range[1] - start;
    u64 at = partition_point(len, [&](u64 i) { return column(start + i) < wanted; });
    return at < len && column(start + at) == wanted;
  }
};

struct Walk {
  AnyArray starts;
  u64 count, steps;
  const WalkRows* path;
  u64 path_len;
  const double* stops;
  u64 num_stops;
  // The bias of node2vec. Without one, `sorted.offsets` is null.
  WalkRows sorted;
  double p, q;
  Key key;

  AnyArray nodes;
  u64* edge_ids;  // Null if they are not needed.
  u64* lengths;
};

// One step that has weights or a bias.
struct Step {
  const Walk& walk;
  const WalkRows& rows;
  u64 row, start, len;
  bool is_biased;
  u64 previous;
  Key key;

  // Returns the offset in the row of the entry that the step takes.
  __device__ u64 take() const {
    for (u64 attempt = 0; attempt < 64 + len; attempt++) {
      Key draw = key.at(attempt);
      u64 offset = hit(draw);
      if (offset < len && (!is_biased || accepts(offset, draw.at(2).fraction()))) return offset;
    }
    u64 winner = 0, earliest = ~0ull;
    for (u64 offset = 0; offset < len; offset++) {
      double weight = rows.weights.sums ? rows.weights.weights[start + offset] : 1;
      u64 time = divided_finish_time(key, offset, weight, divisor(offset));
      if (time < earliest) winner = offset, earliest = time;
    }
    return winner;
  }

  // Returns the offset that an attempt hits, or `len` if it fails.
  __device__ u64 hit(Key draw) const {
    if (!rows.weights.sums) return draw.below(len);
    const u32* sums = rows.weights.sums + start;
    u32 unit = u32(draw.below(sums[len - 1]));
    u32 offset = partition_point(u32(len), [&](u32 i) { return sums[i] <= unit; });
    if (sums[offset] != unit + 1) return offset;
    Scale scale{rows.weights.exponents[row]};
    return scale.accepts(rows.weights.weights[start + offset], draw) ? offset : len;
  }

  // An edge is looked up only if the answer decides the attempt.
  __device__ bool accepts(u64 offset, double variate) const {
    double least = walk.p < walk.q ? walk.p : walk.q;
    least = least < 1 ? least : 1;
    u64 node = rows.column(start + offset);
    if (node == previous) return variate < least / walk.p;
    bool if_near = variate < least, if_far = variate < least / walk.q;
    return if_near != if_far && walk.sorted.has(node, previous) ? if_near : if_far;
  }

  __device__ double divisor(u64 offset) const {
    if (!is_biased) return 1;
    u64 node = rows.column(start + offset);
    return node == previous ? walk.p : walk.sorted.has(node, previous) ? 1 : walk.q;
  }
};

// With `is_uniform`, the code for weights and the bias is left out, which saves registers.
template <bool is_uniform>
__device__ inline void take_walks(const Walk& walk) {
  FOR_EACH(number, walk.count) {
    Key key = walk.key.at(number);
    u64 first_node = number * (walk.steps + 1), first_edge = number * walk.steps;
    u64 node = walk.starts[number], previous = node, step = 0;
    walk.nodes.set(first_node, node);
    for (u32 leg = 0; step < walk.steps; step++, leg = leg + 1 == walk.path_len ? 0 : leg + 1) {
      const WalkRows& rows = walk.path[leg];
      Key step_key = key.at(step);
      double stop = walk.stops[min(step, walk.num_stops - 1)];
      u64 row = rows.row(node), start = rows.offsets[row], len = rows.offsets[row + 1] - start;
      if (len == 0 || (stop > 0 && step_key.at(SIDE_STREAM - 1).fraction() < stop)) break;
      if (is_uniform) {
        start += step_key.at(0).below(len);
      } else {
        bool is_biased = walk.sorted.offsets && step > 0;
        start += Step{walk, rows, row, start, len, is_biased, previous, step_key}.take();
      }
      previous = node, node = rows.column(start);
      if (walk.edge_ids) walk.edge_ids[first_edge + step] = rows.edge_id(start);
      walk.nodes.set(first_node + step + 1, node);
    }
    walk.lengths[number] = step;
    for (; step < walk.steps; step++) {
      walk.nodes.set(first_node + step + 1, node);
      if (walk.edge_ids) walk.edge_ids[first_edge + step] = ~0ull;
    }
  }
}

KERNEL walk_uniformly(Walk walk) { take_walks<true>(walk); }

KERNEL walk_by_weight(Walk walk) { take_walks<false>(walk); }
