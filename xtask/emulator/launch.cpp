// Modules and launches. The PTX is read only to check that a kernel exists. The code that runs is
// the kernel's source, compiled for the CPU.
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "driver.h"
#include "grid.h"

namespace emulator {
namespace {

constexpr uint64_t OLDEST_DRIVER_FOR_THE_PTX = 12000;

auto& kernels() {
  static auto& by_name = *new std::map<std::string, Kernel>;
  return by_name;
}

// `code` is returned if an argument points to memory that a kernel cannot reach.
Result argument_error(const Kernel& kernel, void** arguments, Result code) {
  for (size_t argument = 0; argument < kernel.num_arguments; argument++) {
    uint64_t word;
    for (size_t at = 0; at + sizeof word <= kernel.argument_sizes[argument]; at += sizeof word) {
      std::memcpy(&word, static_cast<char*>(arguments[argument]) + at, sizeof word);
      if (is_host_pointer(word))
        return refuse(code, "%s: byte %zu of argument %zu is a host or freed pointer",
                      kernel.name, at, argument);
    }
  }
  return SUCCESS;
}

}  // namespace

bool add_kernel(const Kernel& kernel) { return kernels().emplace(kernel.name, kernel).second; }

EXPORT Result cuModuleLoadDataEx(std::string** module, const char* ptx, unsigned, void*, void*) {
  ENTER();
  if (settings.driver_version < OLDEST_DRIVER_FOR_THE_PTX) return UNSUPPORTED_PTX_VERSION;
  *module = new std::string(ptx);
  return SUCCESS;
}

EXPORT Result cuModuleUnload(std::string* module) {
  ENTER();
  delete module;
  return SUCCESS;
}

EXPORT Result cuModuleGetFunction(const Kernel** kernel, std::string* module, const char* name) {
  ENTER();
  std::string entry = std::string(".entry ") + name + "(";
  if (module->find(entry) == std::string::npos || !kernels().contains(name))
    return refuse(NOT_FOUND, "there is no kernel %s: run `cargo xtask kernels`", name);
  *kernel = &kernels().at(name);
  return SUCCESS;
}

EXPORT Result cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned blocks_y,
                             unsigned blocks_z, unsigned threads, unsigned threads_y,
                             unsigned threads_z, unsigned dynamic_shared_bytes, void* stream,
                             void** arguments, void** extra) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (!blocks || blocks > INT32_MAX || !threads || threads > MAX_BLOCK_SIZE)
    return refuse(INVALID_VALUE, "%s: a launch of %u blocks of %u threads", kernel->name, blocks,
                  threads);
  bool linear = blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1;
  if (!linear || dynamic_shared_bytes || extra)
    return refuse(NOT_SUPPORTED, "%s: only plain one-dimensional launches are emulated",
                  kernel->name);
  if (Result error = argument_error(*kernel, arguments, INVALID_VALUE)) return error;

  if (settings.trace) std::fprintf(stderr, "emulator: launch %s, %u blocks\n", kernel->name, blocks);
  // The seed depends on the calling thread's count of launches, so each launch runs in a different
  // order, and launches from other threads do not change that order.
  counts.launches++;
  uint64_t seed = settings.schedule ? settings.schedule * 0x9E3779B97F4A7C15 + counts.launches : 0;
  std::vector<std::string> values;
  for (size_t at = 0; at < kernel->num_arguments; at++)
    values.emplace_back(static_cast<char*>(arguments[at]), kernel->argument_sizes[at]);
  enqueue(stream, [=]() mutable {
    std::vector<void*> pointers;
    for (std::string& value : values) pointers.push_back(value.data());
    // The memory may have been freed or unregistered since the launch.
    if (Result error = argument_error(*kernel, pointers.data(), ILLEGAL_ADDRESS)) return error;
    return run_grid(*kernel, pointers.data(), blocks, threads, seed) ? SUCCESS : LAUNCH_FAILED;
  });
  return SUCCESS;
}

}  // namespace emulator
