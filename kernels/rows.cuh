// Reads the rows of a table that may be in host memory, with some of them cached on the device.
//
// Between blocks: the only shared write is the atomic count of hits.
#pragma once

#include "scan.cuh"

constexpr u32 BUS_LINE = 128;
constexpr u32 READS_AHEAD = 4;

// A list of rows of a table.
struct TableRows {
  u8* table;
  u64 row_bytes;
  AnyArray ids;
  // If not null, `table` has only the rows that are not cached, at these places.
  const u64* places;
  // Which rows are in `cached`, as `sparse_row` reads it. It is null if there is no cache.
  const u64* index;
  u8* cached;
  u64* hits;

  __device__ u8* row(u64 at, bool& is_hit) const {
    u64 id = ids[at], slot = index ? sparse_row(index, id) : 0;
    is_hit = slot != 0;
    return is_hit ? cached + (slot - 1) * row_bytes : table + (places ? places[at] : id) * row_bytes;
  }

  // Every thread of the warp must call this.
  __device__ void count_hits(u64 own) const {
    if (!index) return;
    u64 total = warp_inclusive_sum(own);
    if (threadIdx.x % WARP == WARP - 1 && total > 0) atomicAdd(hits, total);
  }
};

// Each row gets `per_row` threads. Those of a long row start at the line that holds its first byte,
// so that neighbouring threads read whole lines, and the threads outside the row do nothing.
template <class Unit>
__device__ inline void gather_units(Unit* out, u64 count, const TableRows& rows, u64 per_row) {
  u64 units = rows.row_bytes / sizeof(Unit), threads = u64(gridDim.x) * BLOCK, hits = 0;
  for (u64 first = blockIdx.x * u64(BLOCK) + threadIdx.x; first < count;
       first += READS_AHEAD * threads) {
    // The addresses, the reads and the writes are separate loops, so that the reads overlap.
    const Unit* from[READS_AHEAD] = {};
    u64 to[READS_AHEAD] = {};
    for (u32 ahead = 0; ahead < READS_AHEAD; ahead++) {
      u64 i = first + ahead * threads, at = i / per_row;
      if (i >= count) continue;
      bool is_hit;
      const Unit* row = reinterpret_cast<const Unit*>(rows.row(at, is_hit));
      u64 before_row = is_hit || per_row == units ? 0 : u64(row) % BUS_LINE / sizeof(Unit);
      u64 unit = i - at * per_row - before_row;  // It wraps around before the row.
      if (unit >= units) continue;
      hits += is_hit && unit == 0;
      from[ahead] = row + unit;
      to[ahead] = at * units + unit;
    }
    Unit values[READS_AHEAD] = {};
    for (u32 ahead = 0; ahead < READS_AHEAD; ahead++)
      if (from[ahead]) values[ahead] = *from[ahead];
    for (u32 ahead = 0; ahead < READS_AHEAD; ahead++)
      if (from[ahead]) out[to[ahead]] = values[ahead];
  }
  rows.count_hits(hits);
}

KERNEL gather_host_rows(AnyArray out, u64 count, TableRows rows, u64 per_row) {
  if (out.width == 16) gather_units(static_cast<uint4*>(out.data), count, rows, per_row);
  else if (out.width == 8) gather_units(static_cast<u64*>(out.data), count, rows, per_row);
  else if (out.width == 4) gather_units(static_cast<u32*>(out.data), count, rows, per_row);
  else if (out.width == 2) gather_units(static_cast<u16*>(out.data), count, rows, per_row);
  else gather_units(static_cast<u8*>(out.data), count, rows, per_row);
}
