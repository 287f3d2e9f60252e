// Runs the threads of one kernel launch on the calling thread, one block at a time.
#pragma once
#include <cstddef>
#include <cstdint>

struct dim3 {
  unsigned x, y, z;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr unsigned WARP_SIZE = 32;
constexpr unsigned MAX_BLOCK_SIZE = 1024;

// A recognisable value that exposes reads of undefined data. New memory is filled with it, and a
// shuffle returns it for a source lane that does not take part.
constexpr uint64_t POISON = 0xA5A5A5A5A5A5A5A5;

struct Kernel {
  const char* name;
  void (*call)(void** arguments);
  size_t num_arguments;
  const size_t* argument_sizes;
};

// Makes a kernel known to cuModuleGetFunction.
bool add_kernel(const Kernel& kernel);

// Runs a launch. `seed` shuffles the order of blocks, warps and lanes, and 0 leaves it ascending.
// If the threads synchronise wrongly, it prints the reason and returns false.
bool run_grid(const Kernel& kernel, void** arguments, unsigned blocks, unsigned block_size,
              uint64_t seed);

enum class WarpOp { Sync, Ballot, Match, Shuffle };

// Waits for the lanes in `mask`, and returns this lane's result. `source` is a shuffle's lane.
uint64_t warp_collective(WarpOp op, unsigned mask, uint64_t value, unsigned source);

// Waits for the block's other threads, which must come to the same source line.
void block_barrier(int line);

// Occasionally lets the warp's other lanes run before this one continues, to expose races.
void maybe_yield();

}  // namespace emulator
