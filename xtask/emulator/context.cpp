// Initialisation, devices, their primary contexts, and the counters for tests.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "driver.h"
#include "grid.h"

namespace emulator {
namespace {

struct Context {
  unsigned retained;
};

constexpr unsigned MAX_NESTING = 16;

bool initialized;
auto& primary_contexts = *new std::map<int, Context>;
// This is a plain array, which has no destructor, because a program's own thread-local destructors
// may still call the driver to release their handles.
thread_local Context* context_stack[MAX_NESTING + 1];
thread_local unsigned depth;
thread_local int capture_mode;

uint64_t variable(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 10) : otherwise;
}

uint64_t driver_version() { return variable("EMULATOR_DRIVER_VERSION", 13000); }

Result device_error(int device) {
  if (!initialized) return NOT_INITIALIZED;
  return uint64_t(device) < settings.devices ? SUCCESS : INVALID_DEVICE;
}

#define ENTER_DEVICE(device)          \
  std::lock_guard guard(driver_lock); \
  if (Result error = device_error(device)) return error

}  // namespace

Result context_error() {
  Context* context = context_stack[depth];
  if (!context) return refuse(INVALID_CONTEXT, "the calling thread has no current context");
  if (!context->retained) return refuse(CONTEXT_IS_DESTROYED, "the context has been released");
  return fault;
}

EXPORT uint64_t emulatorCount(const char* what) {
  std::lock_guard guard(driver_lock);
  const std::map<std::string_view, uint64_t> totals = {
      {"launches", counts.launches}, {"waits", counts.waits}, {"allocations", counts.allocations},
      {"copies", counts.copies},     {"fills", counts.fills}, {"live_bytes", live_bytes},
      {"registered_bytes", registered_bytes},
  };
  if (totals.contains(what)) return totals.at(what);
  refuse(NOT_FOUND, "nothing called \"%s\" is counted", what);
  std::abort();
}

EXPORT Result cuInit(unsigned flags) {
  std::lock_guard guard(driver_lock);
  if (flags) return INVALID_VALUE;
  if (uint64_t error = variable("EMULATOR_INIT_ERROR", 0)) return Result(error);
  settings = {
      .driver_version = driver_version(),
      .devices = variable("EMULATOR_DEVICES", 1),
      .memory = variable("EMULATOR_MEMORY", uint64_t{2} << 30),
      .pinned_memory = variable("EMULATOR_PINNED_MEMORY", UINT64_MAX),
      .pins_read_only = variable("EMULATOR_PINS_READ_ONLY", 1),
      .schedule = variable("EMULATOR_SCHEDULE", 1),
      .trace = variable("EMULATOR_TRACE", 0),
  };
  initialized = settings.devices > 0;
  return initialized ? SUCCESS : NO_DEVICE;
}

// Like the real driver's function, this one works before cuInit.
EXPORT Result cuDriverGetVersion(int* version) {
  *version = driver_version();
  return SUCCESS;
}

EXPORT Result cuDeviceGetCount(int* count) {
  ENTER_DEVICE(0);
  *count = settings.devices;
  return SUCCESS;
}

EXPORT Result cuDeviceGet(int* device, int ordinal) {
  ENTER_DEVICE(ordinal);
  *device = ordinal;
  return SUCCESS;
}

EXPORT Result cuDeviceGetName(char* name, int capacity, int device) {
  ENTER_DEVICE(device);
  std::snprintf(name, capacity, "Emulated device %d", device);
  return SUCCESS;
}

EXPORT Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
  ENTER_DEVICE(device);
  *bytes = settings.memory;
  return SUCCESS;
}

EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  ENTER_DEVICE(device);
  const std::map<int, int> attributes = {
      {1, MAX_BLOCK_SIZE},  // MAX_THREADS_PER_BLOCK
      {10, WARP_SIZE},      // WARP_SIZE
      {16, 2},              // MULTIPROCESSOR_COUNT: small, to exercise the grid-stride loops
      {39, 1024},           // MAX_THREADS_PER_MULTIPROCESSOR
      {75, 7},              // COMPUTE_CAPABILITY_MAJOR
      {76, 0},              // COMPUTE_CAPABILITY_MINOR
  };
  if (!attributes.contains(attribute))
    return refuse(NOT_SUPPORTED, "device attribute %d is not emulated", attribute);
  *value = attributes.at(attribute);
  return SUCCESS;
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** context, int device) {
  ENTER_DEVICE(device);
  *context = &primary_contexts[device];
  ++(*context)->retained;
  return SUCCESS;
}

EXPORT Result cuDevicePrimaryCtxRelease_v2(int device) {
  ENTER_DEVICE(device);
  unsigned& retained = primary_contexts[device].retained;
  if (!retained) return refuse(INVALID_CONTEXT, "the context is released once too often");
  --retained;
  return SUCCESS;
}

EXPORT Result cuCtxGetCurrent(Context** context) {
  *context = context_stack[depth];
  return SUCCESS;
}

EXPORT Result cuCtxPushCurrent_v2(Context* context) {
  if (!context || depth == MAX_NESTING) return INVALID_VALUE;
  context_stack[++depth] = context;
  return SUCCESS;
}

EXPORT Result cuCtxPopCurrent_v2(Context** context) {
  if (!depth) return INVALID_CONTEXT;
  if (context) *context = context_stack[depth];
  --depth;
  return SUCCESS;
}

// Capture is not emulated, so the mode is only remembered.
EXPORT Result cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return SUCCESS;
}

// Replaces the top of the stack; a null context only removes it.
EXPORT Result cuCtxSetCurrent(Context* context) {
  if (depth) --depth;
  return context ? cuCtxPushCurrent_v2(context) : SUCCESS;
}

}  // namespace emulator
