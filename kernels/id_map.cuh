// Maps global ids to local numbers in order of first occurrence, in three launches: claim_ids,
// flag_new_ids and number_ids.
//
// The table holds the number of each known id. An incoming id claims its slot with a provisional
// number, which is the count of known ids plus its own position. A slot keeps its lowest claim, so
// a known number or an earlier copy of the same id wins. The ids whose claims survive are the first
// copies of new ids, and a prefix sum over them gives their final numbers.
//
// Those kernels take one list for each map. If a map has several, or numbers pairs of a seed and an
// id, collect_ids first joins them into one list of keys, and return_numbers hands the numbers back.
#pragma once

#include "jobs.cuh"
#include "scan.cuh"
#include "table.cuh"

constexpr u32 DISJOINT_ID_BITS = 33;

// What a map tells apart: ids, which in disjoint mode have their seed's number in the high bits.
struct Keys {
  AnyArray ids;
  AnyArray seed_numbers;  // If null, `ids` are the whole keys.

  __device__ static u64 of(u64 seed, u64 id) { return seed << DISJOINT_ID_BITS | id; }

  __device__ u64 operator[](u64 i) const {
    return seed_numbers.data ? of(seed_numbers[i], ids[i]) : ids[i];
  }

  __device__ void set(u64 i, u64 key) const {
    if (!seed_numbers.data) return ids.set(i, key);
    ids.set(i, key & ((1ull << DISJOINT_ID_BITS) - 1));
    seed_numbers.set(i, key >> DISJOINT_ID_BITS);
  }
};

struct IdMap {
  Table table;
  // Whether the table is indexed directly by id, which needs no probing and no comparison.
  u64 dense;
  Keys keys;
  Count known;

  // Returns the number of `key`, or EMPTY.
  __device__ u32 find(u64 key) const {
    return dense ? table.slots[key] : table.first(key, [&](u32 number) { return keys[number]; });
  }
};

// The numbering of values[start..end] in a map. number_ids replaces each by its number.
struct Numbering {
  IdMap map;
  Keys values;
  Count start, end;
  // Each id's slot, if the table is hashed. It may be null if flag_new_ids will not run.
  u32* slots;
  // For each id, the value of its slot after claim_ids has finished.
  u32* claims;
  PrefixSum<u32> new_ids;
  u64* known_after;
};

// Between blocks: see Table::claim. In a dense table, atomicMin alone gives the same result.
KERNEL claim_ids(JOBS(Numbering) jobs) {
  const auto& job = jobs.own();
  const Numbering& work = job.work;
  const IdMap& map = work.map;
  u64 known = *map.known, start = *work.start;
  auto key_at = [&](u32 number) {
    return number < known ? map.keys[number] : work.values[start + (number - known)];
  };
  FOR_EACH_IN(job.blocks(), i, *work.end - start) {
    u64 key = work.values[start + i];
    if (map.dense) {
      atomicMin(&map.table.slots[key], u32(known + i));
    } else {
      u64 slot = map.table.claim(key, u32(known + i), key_at);
      if (work.slots) work.slots[i] = u32(slot);
    }
  }
}

// Builds the prefix sum that counts the new ids. It also copies each winning claim out of the
// table, so that number_ids can write to the table without reading it.
KERNEL flag_new_ids(JOBS(Numbering) jobs) {
  const auto& job = jobs.own();
  const Numbering& work = job.work;
  u64 known = *work.map.known, start = *work.start;
  auto is_new = [&](u64 i) -> u32 {
    u32 claim = work.map.table.slots[work.map.dense ? work.values[start + i] : work.slots[i]];
    work.claims[i] = claim;
    return claim == known + i;
  };
  auto done = [&](u64 total) { *work.known_after = known + total; };
  work.new_ids.build(job.blocks().own, *work.end - start, is_new, done);
}

KERNEL number_ids(JOBS(Numbering) jobs) {
  const auto& job = jobs.own();
  const Numbering& work = job.work;
  const IdMap& map = work.map;
  u64 known = *map.known, start = *work.start;
  PrefixReader<u32> sums(work.new_ids, *work.end - start);
  FOR_EACH_IN(job.blocks(), i, sums.count) {
    u64 claim = work.claims[i];
    u64 number = claim < known ? claim : known + sums.before(claim - known);
    if (claim == known + i) {
      u64 key = work.values[start + i];
      map.keys.set(number, key);
      map.table.slots[map.dense ? key : work.slots[i]] = u32(number);
    }
    work.values.ids.set(start + i, number);
  }
}

// One of the lists that are joined for a map. The lists of a map are consecutive jobs.
struct ListToJoin {
  AnyArray ids;
  Count start, end;
  // In disjoint mode, the seed of ids[i] is seed_numbers[owners[i]]. Otherwise they are null.
  AnyArray owners, seed_numbers;
  u64 earlier_lists;
  AnyArray joined;
  u64* joined_len;  // Null except for a map's last list.
};

// Returns where the job's ids start in the joined list. All threads of the block must call it.
__device__ inline u64 joined_start(const Jobs<ListToJoin>& jobs, const Job<ListToJoin>& job) {
  u64 sum = 0, total = 0;
  for (u64 back = threadIdx.x; back < job.work.earlier_lists; back += BLOCK) {
    const ListToJoin& earlier = jobs[job.number - 1 - back].work;
    sum += *earlier.end - *earlier.start;
  }
  if (job.work.earlier_lists > 0) block_exclusive_sum<u64>(sum, total);
  return total;
}

KERNEL collect_ids(JOBS(ListToJoin) jobs) {
  const auto& job = jobs.own();
  const ListToJoin& list = job.work;
  u64 first = joined_start(jobs, job), start = *list.start, len = *list.end - start;
  FOR_EACH_IN(job.blocks(), i, len) {
    u64 seed = list.owners.data ? list.seed_numbers[list.owners[start + i]] : 0;
    list.joined.set(first + i, Keys::of(seed, list.ids[start + i]));
  }
  FOR_EACH_IN(job.blocks(), i, list.joined_len ? 1 : 0) list.joined_len[i] = first + len;
}

KERNEL return_numbers(JOBS(ListToJoin) jobs) {
  const auto& job = jobs.own();
  const ListToJoin& list = job.work;
  u64 first = joined_start(jobs, job), start = *list.start;
  FOR_EACH_IN(job.blocks(), i, *list.end - start) list.ids.set(start + i, list.joined[first + i]);
}

KERNEL look_up_ids(IdMap map, AnyArray ids, u64 count, AnyArray numbers) {
  FOR_EACH(i, count) {
    u32 number = map.find(ids[i]);
    numbers.set(i, number == EMPTY ? ~0ull : number);
  }
}
