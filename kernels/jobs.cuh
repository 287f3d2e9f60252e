// Lets one launch do many pieces of work, such as a hop's draws in all relations of several batches.
// Each piece is a job, and has a range of the grid's thread blocks to itself.
#pragma once

#include "common.cuh"

// Up to this many jobs are passed as the kernel's argument, which saves an upload.
constexpr u32 FEW_JOBS = 8;

template <class Work>
struct Job {
  u64 number;
  u64 first_block, num_blocks;
  Work work;

  __device__ Blocks blocks() const { return {blockIdx.x - u32(first_block), u32(num_blocks)}; }
};

// A kernel takes these as a __grid_constant__, or else each thread would copy them to index them.
template <class Work>
struct Jobs {
  const Job<Work>* many;  // Null if they are in `few`.
  u64 count;
  Job<Work> few[FEW_JOBS];

  __device__ const Job<Work>& operator[](u64 number) const { return (many ? many : few)[number]; }

  // Returns this block's job, which it copies to shared memory. All threads of the block must call
  // it, once.
  __device__ const Job<Work>& own() const {
    __shared__ Job<Work> job;
    static_assert(sizeof job <= BLOCK * sizeof(u64));
    if (threadIdx.x < sizeof job / sizeof(u64)) {
      auto has_begun = [&](u32 number) { return (*this)[number].first_block <= blockIdx.x; };
      const Job<Work>& found = (*this)[partition_point(u32(count), has_begun) - 1];
      reinterpret_cast<u64*>(&job)[threadIdx.x] = reinterpret_cast<const u64*>(&found)[threadIdx.x];
    }
    __syncthreads();
    return job;
  }
};

#define JOBS(Work) const __grid_constant__ Jobs<Work>
