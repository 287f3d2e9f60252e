#include "fiber.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

// The switch is written in assembly, because swapcontext() makes a system call every time.
asm(R"(
  .pushsection .text
  .globl switch_fiber
  .hidden switch_fiber
switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace emulator {

Fiber* new_fiber(void (*body)()) {
  constexpr size_t STACK_BYTES = 256 << 10, GUARD_BYTES = 4096, SAVED_REGISTERS = 6;
  void* stack =
      mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) != 0) {
    std::perror("emulator: cannot map a stack");
    std::abort();
  }
  // Stacks that all began on a page boundary would compete for the same cache sets.
  static size_t count;
  size_t stagger = count++ * 320 % (32 << 10);
  void** top = reinterpret_cast<void**>(static_cast<char*>(stack) + STACK_BYTES - stagger);
  // switch_fiber returns into `body`, with the stack aligned as after a call.
  void** return_address = top - 2;
  *return_address = reinterpret_cast<void*>(body);
  return new Fiber{return_address - SAVED_REGISTERS};
}

}  // namespace emulator
