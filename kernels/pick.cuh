// Picking entries from rows: count_picks sizes every group, and emit_picks gives each pick its own
// thread, so a row costs its fanout and a hub spreads over the whole device. Between the two,
// record_draws or draw_weighted may prepare draws that one thread could not make alone.
#pragma once

#include "bias.cuh"
#include "scan.cuh"
#include "weighted.cuh"

// `Pick` in `graph-core`, with the scratch memory that its kernels share. An "item" is one group
// of one row of the frontier.
struct Pick {
  const u64* offsets;
  const u64* sparse_rows;  // Null if every node has a row.
  Words columns, edge_ids, rows;
  Count start, end;
  u64 groups;
  u64 fanout;
  const u64* fanouts;  // One per group; null if all have `fanout`.
  u64 replace;
  u64 biased;  // Whether share_picks has filled `items`.
  Filter filter;
  WeightTable weights;
  Key key;
  Group* items;
  Prefix<u64> picks;
  Count picks_before;

  __device__ u64 num_items() const { return (*end - *start) * groups; }

  // Plain graphs have one group, and skip a 64-bit division.
  __device__ u64 row_of(u64 item) const { return groups == 1 ? item : item / groups; }
  __device__ u64 group_of(u64 item) const { return item - row_of(item) * groups; }
  __device__ u64 graph_group(u64 item) const {
    u64 node = rows[*start + row_of(item)];
    return (sparse_rows ? sparse_row(sparse_rows, node) : node) * groups + group_of(item);
  }
  __device__ Key key_of(u64 item) const { return key.at(*start * groups + item); }

  __device__ u64 fanout_of(u64 item) const { return fanouts ? fanouts[group_of(item)] : fanout; }
  __device__ bool repeats(u64 item) const { return replace && fanout_of(item) != ALL; }
  __device__ bool draws_distinct(u64 item) const {
    return !repeats(item) && items[item].picks < items[item].len;
  }

  __device__ Weighted weighted(u64 item) const {
    u64 number = graph_group(item);
    Group group = items[item];
    u32 base = group.start > offsets[number] ? weights.sums[group.start - 1] : 0;
    return {weights, filter, group, number, base, key_of(item)};
  }
};

struct Picks {
  Words owners, columns;
  u64* edge_ids;
  u32* table_slots;  // Two per pick, all EMPTY; null unless a group may have over FEW_PICKS.

  __device__ Table table(u64 first_pick, u64 picks) const {
    return {picks > FEW_PICKS && table_slots ? table_slots + 2 * first_pick : nullptr, 2 * picks};
  }
};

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

KERNEL count_picks(Pick pick, u64* picks_after, u64* num_row_offsets) {
  auto quota = [&](u64 item) {
    if (pick.biased) return pick.items[item].picks;
    const u64* range = pick.offsets + pick.graph_group(item);
    u64 fanout = pick.fanout_of(item);
    Group group = pick.filter.eligible(range[0], range[1], *pick.start + pick.row_of(item), fanout);
    group.picks = pick.repeats(item) && group.len > 0 ? fanout : min(fanout, group.len);
    pick.items[item] = group;
    return group.picks;
  };
  pick.picks.build(pick.num_items(), quota, [&](u64 total) {
    *picks_after = *pick.picks_before + total;
    *num_row_offsets = *pick.end - *pick.start + 1;
  });
}

// Between blocks: a group's picks share its table through Table::claim.
KERNEL record_draws(Pick pick, Picks out) {
  Sums<u64> sums(pick.picks, pick.num_items());
  FOR_EACH(i, sums.total) {
    u64 item = sums.owner_of(i), first = sums.before(item);
    Group group = pick.items[item];
    if (group.picks <= FEW_PICKS || !pick.draws_distinct(item)) continue;
    Floyd{pick.key_of(item), group.len, group.picks, out.table(first, group.picks)}.record(i -
                                                                                           first);
  }
}

// A team of `team_size` lanes draws for each group, and leaves each pick's offset in the span where
// emit_picks will put its edge id. Teams are aligned, so a team's lanes have the same item.
KERNEL draw_weighted(Pick pick, Picks out, u64 team_size) {
  Sums<u64> sums(pick.picks, pick.num_items());
  Team team{u32(team_size)};
  FOR_EACH(thread, sums.count * team_size) {
    u64 item = thread >> __popc(team.size - 1);
    if (pick.items[item].picks == 0 || !pick.draws_distinct(item)) continue;
    u64 first = sums.before(item), picks = pick.items[item].picks;
    u64* offsets = out.edge_ids + *pick.picks_before + first;
    pick.weighted(item).without_replacement(team, offsets, out.table(first, picks));
  }
}

template <bool is_weighted>
__device__ inline void emit(const Pick& pick, const Picks& out, u64* row_offsets) {
  Sums<u64> sums(pick.picks, pick.num_items());
  u64 start = *pick.start, before = *pick.picks_before;
  u64 num_offsets = row_offsets ? *pick.end - start + 1 : 0;
  FOR_EACH(row, num_offsets) row_offsets[row] = sums.before(row * pick.groups);
  FOR_EACH(i, sums.total) {
    u64 item = sums.owner_of(i), first = sums.before(item), nth = i - first;
    Group group = pick.items[item];
    u64 position;
    if (pick.repeats(item)) {
      position = is_weighted
                     ? group.start + pick.weighted(item).with_replacement(nth)
                     : pick.filter.position(group, pick.key_of(item).at(nth).below(group.len));
    } else if (group.picks < group.len) {
      Floyd floyd{pick.key_of(item), group.len, group.picks, out.table(first, group.picks)};
      position = is_weighted ? group.start + out.edge_ids[before + i]
                             : pick.filter.position(group, floyd.offset(nth));
    } else {
      position = pick.filter.position(group, nth);
    }
    u64 column = pick.columns[position], edge_id = pick.edge_ids[position];
    out.owners.set(before + i, start + pick.row_of(item));
    out.columns.set(before + i, column);
    out.edge_ids[before + i] = edge_id;
  }
}

KERNEL emit_picks(Pick pick, Picks out, u64* row_offsets) { emit<false>(pick, out, row_offsets); }

KERNEL emit_weighted_picks(Pick pick, Picks out, u64* row_offsets) {
  emit<true>(pick, out, row_offsets);
}
