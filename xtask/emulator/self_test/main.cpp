// Runs the case that the first argument names against the stand-in driver, and prints the outcome.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

extern "C" {
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void**, int);
int cuCtxSetCurrent(void*);
int cuModuleLoadDataEx(void**, const char*, unsigned, void*, void*);
int cuModuleGetFunction(void**, void*, const char*);
int cuMemAlloc_v2(void**, size_t);
int cuMemsetD32Async(void*, unsigned, size_t, void*);
int cuMemcpyDtoHAsync_v2(void*, const void*, size_t, void*);
int cuMemFree_v2(void*);
int cuMemHostRegister_v2(void*, size_t, unsigned);
int cuMemHostUnregister(void*);
int cuStreamCreate(void**, unsigned);
int cuStreamSynchronize(void*);
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void*, void**, void**);
uint64_t emulatorCount(const char*);
}

namespace {

constexpr unsigned BLOCKS = 3, THREADS = 256, WORDS = BLOCKS * THREADS, POISON = 0xa5a5a5a5;

void check(int result) {
  if (result == 0) return;
  std::printf("error %d\n", result);
  std::exit(1);
}

void launch(const std::string& name, void* words, unsigned blocks = BLOCKS) {
  void *module, *kernel, *arguments[] = {&words};
  check(cuModuleLoadDataEx(&module, (".entry " + name + "(").c_str(), 0, nullptr, nullptr));
  check(cuModuleGetFunction(&kernel, module, name.c_str()));
  check(cuLaunchKernel(kernel, blocks, 1, 1, THREADS, 1, 1, 0, nullptr, arguments, nullptr));
}

const char* describe(const std::vector<unsigned>& words) {
  auto each_is = [&](auto expected) {
    for (unsigned at = 0; at < WORDS; at++)
      if (words[at] != expected(at)) return false;
    return true;
  };
  auto running_total = [](unsigned at) { return at % THREADS * (at % THREADS + 1) / 2; };
  if (each_is([](unsigned) { return POISON; })) return "poison";
  if (each_is([](unsigned) { return 1u; })) return "ones";
  if (each_is(running_total)) return "running totals";
  if (words[0] != WORDS - 1) return "rubbish";
  return std::is_sorted(words.begin() + 1, words.end()) ? "tickets in order" : "tickets shuffled";
}

}  // namespace

int main(int, char** argv) {
  std::string name = argv[1];
  std::vector<unsigned> host(WORDS);
  void *context, *device, *stream = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  if (name != "no_context") check(cuCtxSetCurrent(context));
  check(cuMemAlloc_v2(&device, WORDS * sizeof(unsigned)));

  if (name == "tickets") check(cuMemsetD32Async(device, 0, 1, nullptr));
  if (name == "long_fill") {
    check(cuMemsetD32Async(device, 0, WORDS + 1, nullptr));
  } else if (name == "host_pointer") {
    launch("block_scan", host.data());
  } else if (name == "registered" || name == "unregistered_too_early") {
    check(cuMemHostRegister_v2(host.data(), WORDS * sizeof(unsigned), 0));
    launch("collectives", host.data());
    if (name != "registered") check(cuMemHostUnregister(host.data()));
    check(cuStreamSynchronize(nullptr));
    return std::puts(describe(host)) < 0;
  } else if (name == "missing_wait") {
    // The download is on another stream, which nothing orders after the kernel.
    launch("collectives", device);
    check(cuStreamCreate(&stream, 1));
  } else if (name == "freed_too_early") {
    check(cuMemsetD32Async(device, 0, WORDS, nullptr));
    check(cuMemFree_v2(device));
    check(cuStreamSynchronize(nullptr));
  } else if (name == "empty_launch") {
    launch("block_scan", device, 0);
  } else if (name != "new_memory") {
    launch(name, device);
  }

  check(cuMemcpyDtoHAsync_v2(host.data(), device, WORDS * sizeof(unsigned), stream));
  check(cuStreamSynchronize(stream));
  std::printf("%s;", describe(host));
  for (const char* what : {"launches", "waits", "allocations", "copies", "fills", "live_bytes"})
    std::printf(" %s=%lu", what, emulatorCount(what));
  std::puts("");
}
