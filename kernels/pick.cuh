// Samples neighbours. A pick is one sampled entry of a row.
//
// count_picks computes how many picks each group yields, and emit_picks then gives each pick its
// own thread. The work for a row is therefore proportional to its fanout, and the picks of a
// high-degree node are spread over the whole device. Between those two launches, record_draws,
// draw_weighted or draw_labor may prepare the draws that one thread cannot make by itself.
#pragma once

#include "bias.cuh"
#include "jobs.cuh"
#include "labor.cuh"
#include "scan.cuh"
#include "weighted.cuh"

// The lists that picks are appended to, and how many they have before.
struct Picks {
  AnyArray owners, columns;
  u64* edge_ids;
  Count before;
};

// The request, as `Pick` in `graph-core` describes it, with the memory that the kernels share. An
// "item" is one group of one row of the frontier.
struct Pick {
  const u64* offsets;
  const u64* sparse_rows;  // Null if every node has a row.
  const u64* packed;       // If not null, it stands for `columns` and `edge_ids`.
  AnyArray columns, edge_ids, rows;
  Count start, end;
  u64 groups;
  u64 fanout;
  const u64* fanouts;  // One per group; null if all have `fanout`.
  u64 replace;
  u64 biased;  // Whether share_picks has filled `items`.
  Filter filter;
  WeightTable weights;  // With `labor`, it has at most the weights themselves.
  Labor labor;
  Key key;
  const Key* seed_keys;  // Null if a row's keys follow its position.
  const u64* row_names;  // If not null, these stand for the rows' positions in their keys.
  // Each item's span. It is null with sparse rows, where few items have picks, so that the spans
  // are better found again than stored.
  Group* items;
  PrefixSum<u64> picks;

  // The counters that count_picks sets.
  u64* picks_after;
  u64* num_row_offsets;

  Picks out;
  u64* row_offsets;  // Null if they are not needed.
  // The slots of the groups' hash tables: two for each pick, all EMPTY at first. It is null unless
  // a group may draw more than FEW_PICKS distinct entries.
  u32* table_slots;
  // For draw_weighted: the lanes that work on one group, and room for a gap for each pick.
  u64 team_size;
  Gap* gaps;

  __device__ u64 num_items() const { return (*end - *start) * groups; }

  // A plain graph has one group in each row, and the test spares it a 64-bit division.
  __device__ u64 row_of(u64 item) const { return groups == 1 ? item : item / groups; }
  __device__ u64 group_of(u64 item) const { return item - row_of(item) * groups; }
  __device__ u64 graph_group(u64 item) const {
    u64 node = rows[*start + row_of(item)];
    return (sparse_rows ? sparse_row(sparse_rows, node) : node) * groups + group_of(item);
  }
  __device__ Key key_of(u64 item) const {
    return key.at(seed_keys || row_names ? group_name(item) : *start * groups + item);
  }
  __device__ u64 group_name(u64 item) const {
    u64 row = *start + row_of(item);
    if (row_names) return row_names[row] * groups + group_of(item);
    return seed_keys[filter.seed_numbers[row]].at(rows[row]).bits * groups + group_of(item);
  }

  __device__ u64 fanout_of(u64 item) const { return fanouts ? fanouts[group_of(item)] : fanout; }
  __device__ bool repeats(u64 item) const { return replace && fanout_of(item) != ALL; }

  __device__ Group find_group(u64 item) const {
    const u64* range = offsets + graph_group(item);
    u64 fanout = fanout_of(item);
    Group group = filter.eligible(range[0], range[1], *start + row_of(item), fanout);
    group.picks = repeats(item) && group.len > 0 ? fanout : min(fanout, group.len);
    return group;
  }
  __device__ Group group(u64 item) const { return items ? items[item] : find_group(item); }

  __device__ bool draws_distinct(u64 item, const Group& group) const {
    return !repeats(item) && group.picks < group.len;
  }

  __device__ WeightedGroup weighted(u64 item, const Group& group) const {
    u64 number = graph_group(item);
    u32 base = group.start > offsets[number] ? weights.sums[group.start - 1] : 0;
    return {weights, filter, group, number, base, key_of(item)};
  }

  __device__ bool has_weights() const { return weights.weights.bits.data; }
  __device__ u64 column(u64 position) const {
    return packed ? packed[position] >> 32 : columns[position];
  }
  __device__ u64 edge_id(u64 position) const {
    return packed ? u32(packed[position]) : edge_ids[position];
  }

  // Returns the LABOR rank of a group's entry, or calls it ineligible if that must exceed `limit`.
  __device__ Rank rank(const Group& group, u64 offset, u64 limit) const {
    u64 position = group.start + offset;
    bool is_parallel = labor.is_parallel(position);
    Key variates = is_parallel ? labor.edges : labor.columns;
    u64 name = is_parallel ? labor.name_of(edge_id(position)) : column(position);
    u64 value = variate(variates, name);
    if (has_weights()) {
      double weight = weights.weights[position];
      value = earliest_finish_time(variates, name, weight);
      if (value <= limit) value = finish_time(variates, name, weight);
    }
    return {value <= limit && !filter.excludes(group, offset), value};
  }

  __device__ Table table(u64 first_pick, u64 picks) const {
    return {picks > FEW_PICKS && table_slots ? table_slots + 2 * first_pick : nullptr, 2 * picks};
  }
};

// For tag-biased sampling, fills `pick.items` by dividing each row's fanout among its tags.
KERNEL share_picks(Pick pick, const u64* tag_offsets, const double* bias) {
  u64 start = *pick.start, tags = pick.groups;
  FOR_EACH(i, *pick.end - start) {
    u64 row = pick.rows[start + i];
    const u64* cuts = tag_offsets + row * (tags + 1);
    Group* groups = pick.items + i * tags;
    for (u64 tag = 0; tag < tags; tag++) {
      groups[tag] = {pick.offsets[row] + cuts[tag], cuts[tag + 1] - cuts[tag], 0, 0, 0};
    }
    share(groups, bias, tags, pick.fanout, pick.replace, pick.key.at(SIDE_STREAM).at(start + i));
  }
}

// Stores each item's span and number of picks, and builds the prefix sum of those numbers.
KERNEL count_picks(JOBS(Pick) jobs) {
  const auto& job = jobs.own();
  const Pick& pick = job.work;
  auto quota = [&](u64 item) {
    if (pick.biased) return pick.items[item].picks;
    Group group = pick.find_group(item);
    if (pick.items) pick.items[item] = group;
    return group.picks;
  };
  pick.picks.build(job.blocks().own, pick.num_items(), quota, [&](u64 total) {
    *pick.picks_after = *pick.out.before + total;
    *pick.num_row_offsets = *pick.end - *pick.start + 1;
  });
}

// Enters the draws of each group with more than FEW_PICKS picks in that group's hash table.
//
// Between blocks: the threads of a group share its table only through Table::claim.
KERNEL record_draws(JOBS(Pick) jobs) {
  const auto& job = jobs.own();
  const Pick& pick = job.work;
  PrefixReader<u64> sums(pick.picks, pick.num_items());
  FOR_EACH_IN(job.blocks(), i, sums.total) {
    u64 item = sums.owner_of(i), first = sums.before(item);
    Group group = pick.group(item);
    if (group.picks <= FEW_PICKS || !pick.draws_distinct(item, group)) continue;
    Floyd floyd{pick.key_of(item), group.len, group.picks, pick.table(first, group.picks)};
    floyd.record(i - first);
  }
}

// Draws by weight without replacement, with a team of `team_size` lanes for each group. A pick's
// offset in its span is left in `out.edge_ids`, where emit_weighted_picks replaces it by the edge
// id. Teams are aligned within a warp, so all lanes of a team have the same item.
KERNEL_AT_OCCUPANCY(4) draw_weighted(JOBS(Pick) jobs) {
  const auto& job = jobs.own();
  const Pick& pick = job.work;
  PrefixReader<u64> sums(pick.picks, pick.num_items());
  Team team{u32(pick.team_size)};
  FOR_EACH_IN(job.blocks(), thread, sums.count * team.size) {
    u64 item = thread >> __popc(team.size - 1);
    Group group = pick.group(item);
    if (group.picks == 0 || !pick.draws_distinct(item, group)) continue;
    u64 first = sums.before(item);
    u64* offsets = pick.out.edge_ids + *pick.out.before + first;
    pick.weighted(item, group)
        .without_replacement(team, offsets, pick.table(first, group.picks), pick.gaps + first);
  }
}

// Draws by LABOR-0, with a warp for each group. It leaves offsets as draw_weighted does.
KERNEL_AT_OCCUPANCY(4) draw_labor(JOBS(Pick) jobs) {
  const auto& job = jobs.own();
  const Pick& pick = job.work;
  PrefixReader<u64> sums(pick.picks, pick.num_items());
  FOR_EACH_IN(job.blocks(), thread, sums.count * WARP) {
    u64 item = thread / WARP;
    Group group = pick.group(item);
    if (group.picks == 0 || group.picks == group.len) continue;
    u64* offsets = pick.out.edge_ids + *pick.out.before + sums.before(item);
    u64 span = group.len + group.num_excluded;
    auto rank_of = [&](u64 offset, u64 limit) { return pick.rank(group, offset, limit); };
    if (group.picks <= WARP) keep_few_lowest(span, u32(group.picks), offsets, rank_of);
    else keep_many_lowest(span, group.picks, pick.has_weights() ? 64 : 32, offsets, rank_of);
  }
}

// With `has_items`, the code that finds a span again is left out, which saves registers.
template <bool is_weighted, bool has_items>
__device__ inline void emit(const Job<Pick>& job) {
  const Pick& pick = job.work;
  const Picks& out = pick.out;
  PrefixReader<u64> sums(pick.picks, pick.num_items());
  u64 start = *pick.start, before = *out.before;
  FOR_EACH_IN(job.blocks(), row, pick.row_offsets ? *pick.end - start + 1 : 0) {
    pick.row_offsets[row] = sums.before(row * pick.groups);
  }
  FOR_EACH_IN(job.blocks(), i, sums.total) {
    u64 item = sums.owner_of(i), first = sums.before(item), nth = i - first;
    Group group = has_items ? pick.items[item] : pick.group(item);
    u64 position;
    if (pick.repeats(item)) {
      position = is_weighted
                     ? group.start + pick.weighted(item, group).with_replacement(nth)
                     : pick.filter.position(group, pick.key_of(item).at(nth).below(group.len));
    } else if (group.picks < group.len) {
      Floyd floyd{pick.key_of(item), group.len, group.picks, pick.table(first, group.picks)};
      position = is_weighted ? group.start + out.edge_ids[before + i]
                             : pick.filter.position(group, floyd.offset(nth));
    } else {
      position = pick.filter.position(group, nth);
    }
    u64 column, edge_id;
    if (pick.packed) {
      u64 word = pick.packed[position];
      column = word >> 32, edge_id = u32(word);
    } else {
      column = pick.columns[position], edge_id = pick.edge_ids[position];
    }
    out.owners.set(before + i, start + pick.row_of(item));
    out.columns.set(before + i, column);
    out.edge_ids[before + i] = edge_id;
  }
}

KERNEL emit_picks(JOBS(Pick) jobs) { emit<false, true>(jobs.own()); }

KERNEL emit_sparse_picks(JOBS(Pick) jobs) { emit<false, false>(jobs.own()); }

// It also emits the picks of draw_labor.
KERNEL_AT_OCCUPANCY(4) emit_weighted_picks(JOBS(Pick) jobs) { emit<true, false>(jobs.own()); }
