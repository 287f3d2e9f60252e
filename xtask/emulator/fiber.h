// A stack of its own for a CUDA thread that has to wait. x86-64 only.
#pragma once

namespace emulator {

struct Fiber {
  void* stack_pointer;
};

// A fiber that calls `body`, which must never return, when it is first switched to.
Fiber* new_fiber(void (*body)());

// Suspends the caller in `from` and resumes `to`, which may be the same fiber.
extern "C" void switch_fiber(Fiber* from, Fiber* to);

}  // namespace emulator
