// Keeps those of `count` picks whose column is in a map. With all entries of some rows as the picks,
// that gives an induced subgraph.
#pragma once

#include "id_map.cuh"
#include "pick.cuh"

// Sets `numbers` to each column's number or EMPTY, and counts the former. In disjoint mode
// `seed_numbers` are those of the picks' owners, and otherwise they are null.
KERNEL find_columns(IdMap map, Picks all, u64 count, AnyArray seed_numbers, u32* numbers,
                    PrefixSum<u32> found, u64* num_found) {
  auto is_found = [&](u64 i) -> u32 {
    u64 seed = seed_numbers.data ? seed_numbers[all.owners[i]] : 0;
    numbers[i] = map.find(Keys::of(seed, all.columns[i]));
    return numbers[i] != EMPTY;
  };
  found.build(blockIdx.x, count, is_found, [&](u64 total) { *num_found = total; });
}

KERNEL keep_found_picks(Picks all, u64 count, const u32* numbers, PrefixSum<u32> found, Picks out) {
  PrefixReader<u32> sums(found, count);
  FOR_EACH(i, count) {
    if (numbers[i] == EMPTY) continue;
    u64 at = *out.before + sums.before(i);
    out.owners.set(at, all.owners[i]);
    out.columns.set(at, numbers[i]);
    out.edge_ids[at] = all.edge_ids[i];
  }
}
