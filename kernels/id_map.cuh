// Maps global ids to local numbers in order of first occurrence, in three launches: claim_ids,
// flag_new_ids and number_ids.
//
// The table holds the number of each known id. An incoming id claims its slot with a provisional
// number, which is the count of known ids plus its own position. A slot keeps its lowest claim, so
// a known number or an earlier copy of the same id wins. The ids whose claims survive are the first
// copies of new ids, and a prefix sum over them gives their final numbers.
#pragma once

#include "scan.cuh"
#include "table.cuh"

struct IdMap {
  Table table;
  // Whether the table is indexed directly by id, which needs no probing and no comparison.
  u64 dense;
  AnyArray ids;
  Count known;
};

// The ids to be numbered, values[start..end]. number_ids replaces each by its number.
struct IncomingIds {
  AnyArray values;
  Count start, end;
  // Each id's slot, if the table is hashed. It may be null if flag_new_ids will not run.
  u32* slots;
  // For each id, the value of its slot after claim_ids has finished.
  u32* claims;
};

// Between blocks: see Table::claim. In a dense table, atomicMin alone gives the same result.
KERNEL claim_ids(IdMap map, IncomingIds incoming) {
  u64 known = *map.known, start = *incoming.start;
  auto id_at = [&](u32 number) {
    return number < known ? map.ids[number] : incoming.values[start + (number - known)];
  };
  FOR_EACH(i, *incoming.end - start) {
    u64 id = incoming.values[start + i];
    if (map.dense) {
      atomicMin(&map.table.slots[id], u32(known + i));
    } else {
      u64 slot = map.table.claim(id, u32(known + i), id_at);
      if (incoming.slots) incoming.slots[i] = u32(slot);
    }
  }
}

// Builds the prefix sum that counts the new ids. It also copies each winning claim out of the
// table, so that number_ids can write to the table without reading it.
KERNEL flag_new_ids(IdMap map, IncomingIds incoming, PrefixSum<u32> new_ids, u64* known_after) {
  u64 known = *map.known, start = *incoming.start;
  auto is_new = [&](u64 i) -> u32 {
    u32 claim = map.table.slots[map.dense ? incoming.values[start + i] : incoming.slots[i]];
    incoming.claims[i] = claim;
    return claim == known + i;
  };
  new_ids.build(*incoming.end - start, is_new, [&](u64 total) { *known_after = known + total; });
}

KERNEL number_ids(IdMap map, IncomingIds incoming, PrefixSum<u32> new_ids) {
  u64 known = *map.known, start = *incoming.start;
  PrefixReader<u32> sums(new_ids, *incoming.end - start);
  FOR_EACH(i, sums.count) {
    u64 claim = incoming.claims[i];
    u64 number = claim < known ? claim : known + sums.before(claim - known);
    if (claim == known + i) {
      u64 id = incoming.values[start + i];
      map.ids.set(number, id);
      map.table.slots[map.dense ? id : incoming.slots[i]] = u32(number);
    }
    incoming.values.set(start + i, number);
  }
}

// In disjoint mode an id is a 64-bit key with a seed's number in its high bits and a node's id in
// its low bits. `pair` builds such keys, and `extract` reads one of the two parts back.
KERNEL pair(u64* keys, u64* num_keys, AnyArray majors, u64 shift, AnyArray owners, AnyArray columns,
            Count start, Count end) {
  FOR_EACH(i, *end - *start) keys[i] = majors[owners[*start + i]] << shift | columns[*start + i];
  FOR_EACH(i, 1) num_keys[i] = *end - *start;
}

KERNEL extract(const u64* keys, Count start, Count end, u64 shift, u64 mask, AnyArray to,
               Count at) {
  FOR_EACH(i, *end - *start) to.set(*at + i, keys[*start + i] >> shift & mask);
}

KERNEL look_up_ids(IdMap map, AnyArray ids, u64 count, AnyArray numbers) {
  auto id_at = [&](u32 number) { return map.ids[number]; };
  FOR_EACH(i, count) {
    u32 number = map.dense ? map.table.slots[ids[i]] : map.table.first(ids[i], id_at);
    numbers.set(i, number == EMPTY ? ~0ull : number);
  }
}
