// Argument types and loops that all kernels use. `crates/backend-cuda/src/abi.rs` mirrors every
// struct that the host passes to a kernel, and has a test that compares the layouts.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 BLOCK = 256;
constexpr u32 WARP = 32;
constexpr u32 WARPS = BLOCK / WARP;
constexpr u32 ALL_LANES = 0xffffffffu;

#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK) void

// A kernel whose registers are limited, so that a multiprocessor runs this many blocks at once. Its
// rare paths would otherwise lower the occupancy of the usual one.
#define KERNEL_AT_OCCUPANCY(blocks) extern "C" __global__ __launch_bounds__(BLOCK, blocks) void

// The thread blocks that share a piece of work, and the calling block's number among them.
struct Blocks {
  u32 own, count;
};

// A grid-stride loop, in which any number of blocks visit each index in 0..len once.
#define FOR_EACH_IN(blocks, index, len)                                          \
  for (u64 index = u64((blocks).own) * BLOCK + threadIdx.x, index##_end = (len); \
       index < index##_end; index += u64((blocks).count) * BLOCK)

#define FOR_EACH(index, len) FOR_EACH_IN((Blocks{blockIdx.x, gridDim.x}), index, len)

// An array whose elements are `width` bytes wide, where `width` is known only at run time. One
// kernel thus serves every id and element type. All threads take the same branch on the width, so
// its cost is negligible beside the memory access.
struct AnyArray {
  void* data;  // If null, element i reads as i.
  u64 width;

  __device__ u64 operator[](u64 i) const {
    if (!data) return i;
    if (width == 4) return static_cast<const u32*>(data)[i];
    if (width == 8) return static_cast<const u64*>(data)[i];
    return width == 2 ? static_cast<const u16*>(data)[i] : static_cast<const u8*>(data)[i];
  }

  __device__ void set(u64 i, u64 value) const {
    if (width == 4) static_cast<u32*>(data)[i] = u32(value);
    else if (width == 8) static_cast<u64*>(data)[i] = value;
    else if (width == 2) static_cast<u16*>(data)[i] = u16(value);
    else static_cast<u8*>(data)[i] = u8(value);
  }
};

// A length that the host passes by value, or that an earlier kernel left in a counter.
struct Count {
  const u64* counter;
  u64 value;

  __device__ u64 operator*() const { return counter ? *counter : value; }
};

// Binary search: returns the first index in 0..count for which `holds` is false, or `count` if
// there is none. `holds` must be true before that index and false from there on.
template <class Index, class Predicate>
__device__ inline Index partition_point(Index count, Predicate holds) {
  Index low = 0;
  while (count > 0) {
    Index half = count / 2;
    bool right = holds(low + half);
    low = right ? low + half + 1 : low;
    count = right ? count - half - 1 : half;
  }
  return low;
}

// Returns the row of `node` in a matrix where only some nodes have rows. It takes the same steps as
// `sparse_row` in `graph-core/src/filter.rs`.
__device__ inline u64 sparse_row(const u64* index, u64 node) {
  u64 word = index[node / 32];
  u32 bit = 1u << node % 32;
  return word & bit ? (word >> 32) + __popc(u32(word) & (bit - 1)) + 1 : 0;
}
