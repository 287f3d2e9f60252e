// A fiber is a separate stack, on which an emulated CUDA thread can be suspended while it waits for
// other threads. The implementation is for x86-64 only.
#pragma once

namespace emulator {

struct Fiber {
  void* stack_pointer;
};

// Creates a fiber that calls `body` when it is first switched to. `body` must never return.
Fiber* new_fiber(void (*body)());

// Suspends the caller in `from` and resumes `to`, which may be the same fiber.
extern "C" void switch_fiber(Fiber* from, Fiber* to);

}  // namespace emulator
