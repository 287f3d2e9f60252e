// A lock-free hash table that keeps, for each key, the lowest position at which it occurs.
#pragma once

#include "random.cuh"

constexpr u32 EMPTY = 0xffffffffu;

// A slot holds only a position, and `key_at(position)` gives its key. No key therefore has to be
// reserved to mark empty slots, and keys of any width need only 32-bit atomics. Every slot starts
// as EMPTY, and the table is never more than half full.
struct Table {
  u32* slots;
  u64 len;

  // Records that `key` occurs at `position`, and returns its slot.
  //
  // Between blocks: slots change only through atomics. A slot goes from EMPTY to some key's
  // position once, and then only to lower positions of that key. All threads with the same key thus
  // probe the same occupied slots and stop at the same one, which ends up with their lowest
  // position whatever order they run in. key_at reads only what earlier launches wrote, so no fence
  // is needed.
  template <class KeyAt>
  __device__ u64 claim(u64 key, u32 position, KeyAt key_at) const {
    for (u64 slot = home(key);; slot = next(slot)) {
      u32 held = atomicCAS(&slots[slot], EMPTY, position);
      if (held == EMPTY) return slot;
      if (key_at(held) != key) continue;
      if (position < held) atomicMin(&slots[slot], position);
      return slot;
    }
  }

  // Returns the lowest position of `key`, or EMPTY. No other thread may call `claim` meanwhile.
  template <class KeyAt>
  __device__ u32 first(u64 key, KeyAt key_at) const {
    for (u64 slot = home(key);; slot = next(slot)) {
      u32 held = slots[slot];
      if (held == EMPTY || key_at(held) == key) return held;
    }
  }

  // The first slot to probe. The hash mixes all bits, so that evenly spaced keys do not cluster.
  __device__ u64 home(u64 key) const { return __umul64hi(Key{key}.at(0).bits, len); }
  __device__ u64 next(u64 slot) const { return slot + 1 == len ? 0 : slot + 1; }
};
