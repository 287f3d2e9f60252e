// Device and pinned memory. Each allocation comes straight from the C library and has exactly the
// requested size, so that AddressSanitizer catches a kernel that accesses memory outside it.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "driver.h"
#include "grid.h"

namespace emulator {
namespace {

class Heap {
 public:
  Result allocate(void** address, size_t bytes) {
    if (!bytes) return refuse(INVALID_VALUE, "an allocation of 0 bytes");
    if (posix_memalign(address, 256, bytes) != 0) return OUT_OF_MEMORY;
    std::memset(*address, uint8_t(POISON), bytes);
    sizes_[uintptr_t(*address)] = bytes;
    counts.allocations++;
    return SUCCESS;
  }

  // Frees the allocation that begins at `address` and returns its size, or 0 if there is none.
  size_t release(void* address) {
    auto allocation = sizes_.extract(uintptr_t(address));
    if (!allocation) return refuse(INVALID_VALUE, "%p is not a live allocation", address), 0;
    std::free(address);
    return allocation.mapped();
  }

  bool holds(uintptr_t address, size_t bytes) const {
    auto after = sizes_.upper_bound(address);
    if (after == sizes_.begin()) return false;
    auto [begin, size] = *--after;
    return bytes <= size && address - begin <= size - bytes;
  }

 private:
  std::map<uintptr_t, size_t> sizes_;
};

Heap& device = *new Heap;
Heap& pinned = *new Heap;

enum class Side { Host, Device };

Result range_error(Side side, const void* address, size_t bytes) {
  uintptr_t begin = uintptr_t(address);
  if (!bytes) return SUCCESS;
  if (side == Side::Host && device.holds(begin, 1))
    return refuse(INVALID_VALUE, "%p is device memory, not host memory", address);
  bool fits = side == Side::Device ? device.holds(begin, bytes)
                                   : !pinned.holds(begin, 1) || pinned.holds(begin, bytes);
  if (fits) return SUCCESS;
  return refuse(INVALID_VALUE, "%zu bytes at %p are not inside one allocation", bytes, address);
}

Result copy(Side to_side, void* to, Side from_side, const void* from, size_t bytes, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (Result error = range_error(to_side, to, bytes)) return error;
  if (Result error = range_error(from_side, from, bytes)) return error;
  if (bytes) std::memcpy(to, from, bytes);
  counts.copies++;
  return SUCCESS;
}

template <class T> Result fill(T* to, T value, size_t count, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (Result error = range_error(Side::Device, to, count * sizeof value)) return error;
  if (uintptr_t(to) % sizeof value) return refuse(INVALID_VALUE, "a fill is not aligned");
  std::fill_n(to, count, value);
  counts.fills++;
  return SUCCESS;
}

}  // namespace

// Kernel arguments have no types here, so a pointer is recognised by its value. Linux puts the
// stacks, heaps and mappings of a position-independent program above 2^46. No count or size is that
// large, and a random key is very unlikely to fall inside a mapped page.
bool is_host_pointer(uint64_t word) {
  constexpr uint64_t PAGE_BYTES = 4096;
  if (word >> 46 != 1 || device.holds(word, 0) || pinned.holds(word, 0)) return false;
  unsigned char resident;
  return mincore(reinterpret_cast<void*>(word / PAGE_BYTES * PAGE_BYTES), 1, &resident) == 0;
}

EXPORT Result cuMemAlloc_v2(void** address, size_t bytes) {
  ENTER();
  if (bytes > settings.memory || live_bytes > settings.memory - bytes) return OUT_OF_MEMORY;
  if (Result error = device.allocate(address, bytes)) return error;
  live_bytes += bytes;
  return SUCCESS;
}

EXPORT Result cuMemFree_v2(void* address) {
  ENTER();
  size_t bytes = device.release(address);
  live_bytes -= bytes;
  return bytes ? SUCCESS : INVALID_VALUE;
}

EXPORT Result cuMemAllocHost_v2(void** address, size_t bytes) {
  ENTER();
  return pinned.allocate(address, bytes);
}

EXPORT Result cuMemFreeHost(void* address) {
  ENTER();
  return pinned.release(address) ? SUCCESS : INVALID_VALUE;
}

EXPORT Result cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Device, to, Side::Host, from, bytes, stream);
}

EXPORT Result cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Host, to, Side::Device, from, bytes, stream);
}

EXPORT Result cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Device, to, Side::Device, from, bytes, stream);
}

EXPORT Result cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
  counts.waits++;
  return cuMemcpyDtoHAsync_v2(to, from, bytes, nullptr);
}

EXPORT Result cuMemsetD8Async(uint8_t* to, uint8_t value, size_t count, void* stream) {
  return fill(to, value, count, stream);
}

EXPORT Result cuMemsetD32Async(uint32_t* to, uint32_t value, size_t count, void* stream) {
  return fill(to, value, count, stream);
}

}  // namespace emulator
