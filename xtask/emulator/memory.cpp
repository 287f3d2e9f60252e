// Device, pinned and registered memory. Each allocation comes straight from the C library and has exactly the
// requested size, so that AddressSanitizer catches a kernel that accesses memory outside it.
#include <sys/mman.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "driver.h"
#include "grid.h"

namespace emulator {
namespace {

// Disjoint ranges of addresses.
struct Ranges {
  std::map<uintptr_t, size_t> sizes;

  bool holds(uintptr_t address, size_t bytes) const {
    auto after = sizes.upper_bound(address);
    if (after == sizes.begin()) return false;
    auto [begin, size] = *--after;
    return bytes <= size && address - begin <= size - bytes;
  }

  bool overlaps(uintptr_t address, size_t bytes) const {
    return holds(address, 1) || sizes.lower_bound(address) != sizes.lower_bound(address + bytes);
  }
};

struct Heap : Ranges {
  Result allocate(void** address, size_t bytes) {
    if (!bytes) return refuse(INVALID_VALUE, "an allocation of 0 bytes");
    if (posix_memalign(address, 256, bytes) != 0) return OUT_OF_MEMORY;
    std::memset(*address, uint8_t(POISON), bytes);
    sizes[uintptr_t(*address)] = bytes;
    counts.allocations++;
    return SUCCESS;
  }

  // Frees the allocation that begins at `address` and returns its size, or 0 if there is none.
  size_t release(void* address) {
    auto allocation = sizes.extract(uintptr_t(address));
    if (!allocation) return refuse(INVALID_VALUE, "%p is not a live allocation", address), 0;
    std::free(address);
    return allocation.mapped();
  }
};

Heap& device = *new Heap;
Heap& pinned = *new Heap;
Ranges& registered = *new Ranges;

bool is_pinned(uintptr_t address, size_t bytes) {
  return pinned.holds(address, bytes) || registered.holds(address, bytes);
}

bool has_room_to_pin(size_t bytes) { return bytes <= settings.pinned_memory - pinned_bytes; }

bool is_writable(uintptr_t address) {
  std::FILE* maps = std::fopen("/proc/self/maps", "r");
  uintptr_t begin, end;
  char access[5] = "";
  while (std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &begin, &end, access) == 3)
    if (begin <= address && address < end) break;
  std::fclose(maps);
  return access[1] == 'w';
}

// `Either` is memory with a device address, which pinned memory has too.
enum class Side { Host, Device, Either };

Result range_error(Side side, const void* address, size_t bytes) {
  uintptr_t begin = uintptr_t(address);
  if (!bytes) return SUCCESS;
  if (side == Side::Host && device.holds(begin, 1))
    return refuse(INVALID_VALUE, "%p is device memory, not host memory", address);
  bool fits = side == Side::Host ? !is_pinned(begin, 1) || is_pinned(begin, bytes)
                                 : device.holds(begin, bytes) ||
                                       (side == Side::Either && is_pinned(begin, bytes));
  if (fits) return SUCCESS;
  return refuse(INVALID_VALUE, "%zu bytes at %p are not inside one allocation", bytes, address);
}

Result copy(Side to_side, void* to, Side from_side, const void* from, size_t bytes, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  auto check = [=] {
    Result error = range_error(to_side, to, bytes);
    return error ? error : range_error(from_side, from, bytes);
  };
  if (Result error = check()) return error;
  enqueue(stream, [=] {
    if (check()) return ILLEGAL_ADDRESS;
    if (bytes) std::memcpy(to, from, bytes);
    return SUCCESS;
  });
  counts.copies++;
  return SUCCESS;
}

template <class T> Result fill(T* to, T value, size_t count, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (Result error = range_error(Side::Device, to, count * sizeof value)) return error;
  if (uintptr_t(to) % sizeof value) return refuse(INVALID_VALUE, "a fill is not aligned");
  enqueue(stream, [=] {
    if (range_error(Side::Device, to, count * sizeof value)) return ILLEGAL_ADDRESS;
    std::fill_n(to, count, value);
    return SUCCESS;
  });
  counts.fills++;
  return SUCCESS;
}

}  // namespace

// Kernel arguments have no types here, so a pointer is recognised by its value. Linux puts the
// stacks, heaps and mappings of a position-independent program above 2^46. No count or size is that
// large, and a random key is very unlikely to fall inside a mapped page.
bool is_host_pointer(uint64_t word) {
  constexpr uint64_t PAGE_BYTES = 4096;
  if (word >> 46 != 1 || device.holds(word, 0) || is_pinned(word, 0)) return false;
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
  if (!has_room_to_pin(bytes)) return OUT_OF_MEMORY;
  if (Result error = pinned.allocate(address, bytes)) return error;
  pinned_bytes += bytes;
  return SUCCESS;
}

EXPORT Result cuMemFreeHost(void* address) {
  ENTER();
  size_t bytes = pinned.release(address);
  pinned_bytes -= bytes;
  return bytes ? SUCCESS : INVALID_VALUE;
}

EXPORT Result cuMemHostRegister_v2(void* address, size_t bytes, unsigned flags) {
  constexpr unsigned READ_ONLY = 8;
  ENTER();
  uintptr_t begin = uintptr_t(address);
  if (!bytes || pinned.overlaps(begin, bytes) || device.overlaps(begin, bytes)) return INVALID_VALUE;
  if (registered.overlaps(begin, bytes)) return ALREADY_REGISTERED;
  if (flags & READ_ONLY && !settings.pins_read_only) return NOT_SUPPORTED;
  if (!(flags & READ_ONLY) && !is_writable(begin)) return INVALID_VALUE;
  if (!has_room_to_pin(bytes)) return OUT_OF_MEMORY;
  registered.sizes[begin] = bytes;
  registered_bytes += bytes, pinned_bytes += bytes;
  return SUCCESS;
}

EXPORT Result cuMemHostUnregister(void* address) {
  ENTER();
  auto range = registered.sizes.extract(uintptr_t(address));
  if (!range) return refuse(NOT_REGISTERED, "%p does not begin a registered range", address);
  registered_bytes -= range.mapped(), pinned_bytes -= range.mapped();
  return SUCCESS;
}

EXPORT Result cuMemHostGetDevicePointer_v2(void** on_device, void* address, unsigned) {
  ENTER();
  *on_device = address;
  return is_pinned(uintptr_t(address), 1) ? SUCCESS : INVALID_VALUE;
}

EXPORT Result cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Device, to, Side::Host, from, bytes, stream);
}

EXPORT Result cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Host, to, Side::Device, from, bytes, stream);
}

EXPORT Result cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream) {
  return copy(Side::Either, to, Side::Either, from, bytes, stream);
}

EXPORT Result cuMemsetD8Async(uint8_t* to, uint8_t value, size_t count, void* stream) {
  return fill(to, value, count, stream);
}

EXPORT Result cuMemsetD32Async(uint32_t* to, uint32_t value, size_t count, void* stream) {
  return fill(to, value, count, stream);
}

}  // namespace emulator
