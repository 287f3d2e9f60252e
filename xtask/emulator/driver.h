// Declarations that the stand-in driver's files share. Every call runs under one global
// lock, and a stream's work runs only when something waits for it.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

#define EXPORT extern "C" __attribute__((visibility("default")))

// Begins a call that needs a current context: takes the lock, or returns the context's error.
#define ENTER()                      \
  std::lock_guard guard(driver_lock); \
  if (Result error = context_error()) return error

namespace emulator {

// The values of CUresult.
enum Result : int {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  STUB_LIBRARY = 34,
  DEVICE_UNAVAILABLE = 46,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  UNSUPPORTED_PTX_VERSION = 222,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
  CONTEXT_IS_DESTROYED = 709,
  ALREADY_REGISTERED = 712,
  NOT_REGISTERED = 713,
  LAUNCH_FAILED = 719,
  NOT_SUPPORTED = 801,
  SYSTEM_DRIVER_MISMATCH = 803,
};

// The values that the EMULATOR_* environment variables had when cuInit was called.
struct Settings {
  uint64_t driver_version, devices, memory, pinned_memory, pins_read_only, schedule, trace;
};

// The calling thread's totals, which tests read through emulatorCount.
struct Counts {
  uint64_t launches, waits, allocations, copies, fills;
};

inline std::mutex driver_lock;
inline Settings settings;
inline thread_local Counts counts;
// The device memory that the whole process has allocated and not yet freed.
inline uint64_t live_bytes;
// The host memory that is registered, and that is pinned in any way.
inline uint64_t registered_bytes, pinned_bytes;
// The error of a failed kernel. As on a GPU, every later call returns it.
inline Result fault;

Result context_error();

// Prints to stderr how the driver was misused, and returns `code`.
__attribute__((format(printf, 2, 3))) Result refuse(Result code, const char* format, ...);

Result stream_error(void* stream);

// Queues `work` on a live stream. An error that it returns becomes the context's fault.
void enqueue(void* stream, std::function<Result()> work);

// Runs all the work that is queued on a live stream, and returns the context's fault.
Result finish(void* stream);

// Whether `word` is the address of memory that a kernel could not reach.
bool is_host_pointer(uint64_t word);

}  // namespace emulator
