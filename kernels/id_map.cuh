// Numbering ids by first occurrence: claim, flag, number.
//
// The table holds each known id's number. An incoming id claims its slot with a provisional
// number, the count of known ids plus its position, which loses to a known number and to any
// earlier copy. The ids that keep their claim are the new ones, and a prefix sum numbers them.
#pragma once

#include "scan.cuh"
#include "table.cuh"

struct IdMap {
  Table table;
  u64 dense;  // Whether an id is its own slot, which needs no probing and no comparison.
  Words ids;
  Count known;
};

// The ids values[start..end].
struct Incoming {
  Words values;
  Count start, end;
  u32* slots;   // Each one's slot in a table that is not dense; may be null if nobody will flag.
  u32* claims;  // What its slot held once all had claimed.
};

// Between blocks: see Table::claim. In a dense table, atomicMin alone gives the same result.
KERNEL claim_ids(IdMap map, Incoming incoming) {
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

// Copies each claim out of the table, so that number_ids can write the table without reading it.
KERNEL flag_new_ids(IdMap map, Incoming incoming, Prefix<u32> new_ids, u64* known_after) {
  u64 known = *map.known, start = *incoming.start;
  auto is_new = [&](u64 i) -> u32 {
    u32 claim = map.table.slots[map.dense ? incoming.values[start + i] : incoming.slots[i]];
    incoming.claims[i] = claim;
    return claim == known + i;
  };
  new_ids.build(*incoming.end - start, is_new, [&](u64 total) { *known_after = known + total; });
}

KERNEL number_ids(IdMap map, Incoming incoming, Prefix<u32> new_ids) {
  u64 known = *map.known, start = *incoming.start;
  Sums<u32> sums(new_ids, *incoming.end - start);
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

// In disjoint mode an id is a seed's number above a node's id. These two join and part them.
KERNEL pair(u64* keys, u64* num_keys, Words majors, u64 shift, Words owners, Words columns,
            Count start, Count end) {
  FOR_EACH(i, *end - *start) keys[i] = majors[owners[*start + i]] << shift | columns[*start + i];
  FOR_EACH(i, 1) num_keys[i] = *end - *start;
}

KERNEL extract(const u64* keys, Count start, Count end, u64 shift, u64 mask, Words to, Count at) {
  FOR_EACH(i, *end - *start) to.set(*at + i, keys[*start + i] >> shift & mask);
}

KERNEL look_up_ids(IdMap map, Words ids, u64 count, Words numbers) {
  auto id_at = [&](u32 number) { return map.ids[number]; };
  FOR_EACH(i, count) {
    u32 number = map.dense ? map.table.slots[ids[i]] : map.table.first(ids[i], id_at);
    numbers.set(i, number == EMPTY ? ~0ull : number);
  }
}
