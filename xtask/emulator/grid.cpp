// Schedules the emulated threads. Each warp runs as far as it can before the next one begins, which
// exposes a missing barrier. A thread keeps a fiber only while it waits. A thread that ends passes
// its fiber to the next, so a kernel that never synchronises runs as a plain loop.
#include "grid.h"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "fiber.h"
#include "warp.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;
extern "C" char shared_memory_begin[], shared_memory_end[];

namespace emulator {
namespace {

// This uses assembly instead of memset, because AddressSanitizer would report memset for writing to
// the red zones between the variables.
void poison_shared_memory() {
  char* begin = shared_memory_begin;
  size_t bytes = shared_memory_end - begin;
  asm volatile("rep stosb" : "+D"(begin), "+c"(bytes) : "a"(POISON) : "memory");
}

class Grid {
 public:
  bool run(const Kernel& kernel, void** arguments, unsigned blocks, unsigned block_size,
           uint64_t seed) {
    kernel_ = &kernel;
    arguments_ = arguments;
    shuffled_ = seed != 0;
    random_.seed(seed);
    gridDim = {blocks, 1, 1};
    blockDim = {block_size, 1, 1};
    blocks_left_.resize(blocks);
    arrange(blocks_left_);
    std::ranges::reverse(blocks_left_);
    warp_order_.resize((block_size + WARP_SIZE - 1) / WARP_SIZE);
    start_block();
    wait(&launcher_);
    return !failed_;
  }

  uint64_t collective(const Warp::Request& request) {
    unsigned lane = threadIdx.x % WARP_SIZE;
    if (!(request.mask >> lane & 1)) fail(threadIdx.x, "is not in its own mask");
    warp_->arrive(lane, request);
    wait(fibers_[threadIdx.x]);
    return warp_->result(lane);
  }

  void barrier(int line) {
    if (barrier_line_ && barrier_line_ != line)
      fail(threadIdx.x, "is at another __syncthreads than the rest of its block");
    barrier_line_ = line;
    wait(fibers_[threadIdx.x]);
  }

  void maybe_yield() {
    if (!shuffled_ || random_() % 16 != 0) return;
    warp_->make_ready(threadIdx.x % WARP_SIZE);
    wait(fibers_[threadIdx.x]);
  }

  // The body of every fiber.
  void run_threads() {
    for (;;) {
      kernel_->call(arguments_);
      warp_->exit(threadIdx.x % WARP_SIZE);
      Fiber* self = std::exchange(fibers_[threadIdx.x], nullptr);
      idle_.push_back(self);
      Fiber* next = next_fiber();
      if (next != self) switch_fiber(self, next);
    }
  }

 private:
  template <class Range> void arrange(Range& range) {
    std::iota(range.begin(), range.end(), 0);
    if (shuffled_) std::ranges::shuffle(range, random_);
  }

  void start_block() {
    blockIdx = {blocks_left_.back(), 0, 0};
    blocks_left_.pop_back();
    poison_shared_memory();
    LaneOrder lane_order;
    arrange(lane_order);
    for (unsigned warp = 0; warp < warp_order_.size(); warp++)
      warps_[warp].start(std::min(WARP_SIZE, blockDim.x - warp * WARP_SIZE), lane_order);
    wake_block();
  }

  void wake_block() {
    barrier_line_ = 0;
    arrange(warp_order_);
    for (unsigned warp : warp_order_) warps_[warp].wake_all();
    turn_ = 0;
    warp_ = &warps_[warp_order_[turn_]];
  }

  // Moves on to a warp that has a lane ready to run. Returns false when the launch is over.
  bool find_ready_warp() {
    while (!failed_ && !warp_->has_ready()) {
      if (warp_->waiting()) {
        fail(thread_of(std::countr_zero(warp_->waiting())), "waits for lanes that never arrive");
      } else if (++turn_ < warp_order_.size()) {
        warp_ = &warps_[warp_order_[turn_]];
      } else if (barrier_line_) {
        wake_block();
      } else if (!blocks_left_.empty()) {
        start_block();
      } else {
        return false;
      }
    }
    return !failed_;
  }

  // Makes the next thread current and returns its fiber. Returns the launching thread's fiber when
  // no thread is left.
  Fiber* next_fiber() {
    if (!find_ready_warp()) return &launcher_;
    threadIdx.x = thread_of(warp_->take_ready());
    Fiber*& fiber = fibers_[threadIdx.x];
    if (!fiber) fiber = idle_fiber();
    return fiber;
  }

  Fiber* idle_fiber();
  void wait(Fiber* self) { switch_fiber(self, next_fiber()); }
  unsigned thread_of(unsigned lane) const { return warp_order_[turn_] * WARP_SIZE + lane; }

  // Ends the launch. The waiting fibers can be abandoned, because nothing is launched after a
  // fault, as on a GPU.
  void fail(unsigned thread, const char* why) {
    std::fprintf(stderr, "emulator: %s: thread %u of block %u %s\n", kernel_->name, thread,
                 blockIdx.x, why);
    failed_ = true;
  }

  const Kernel* kernel_;
  void** arguments_;
  bool shuffled_, failed_;
  std::minstd_rand random_;
  std::vector<unsigned> blocks_left_, warp_order_;
  unsigned turn_;     // the running warp's place in warp_order_
  Warp* warp_;        // the running warp
  int barrier_line_;  // where threads wait for their block, or 0
  Warp warps_[MAX_BLOCK_SIZE / WARP_SIZE];
  Fiber* fibers_[MAX_BLOCK_SIZE];  // by thread; null before it begins and after it ends
  std::vector<Fiber*> idle_;
  Fiber launcher_;
};

// The grid is never destroyed, because a worker thread may launch while the process exits.
Grid& grid = *new Grid();

Fiber* Grid::idle_fiber() {
  if (idle_.empty()) return new_fiber([] { grid.run_threads(); });
  Fiber* fiber = idle_.back();
  idle_.pop_back();
  return fiber;
}

}  // namespace

bool run_grid(const Kernel& kernel, void** arguments, unsigned blocks, unsigned block_size,
              uint64_t seed) {
  return grid.run(kernel, arguments, blocks, block_size, seed);
}

uint64_t warp_collective(WarpOp op, unsigned mask, uint64_t value, unsigned source) {
  return grid.collective({op, mask, source, value});
}

void block_barrier(int line) { grid.barrier(line); }

void maybe_yield() { grid.maybe_yield(); }

}  // namespace emulator
