// Streams and events. Work is never pending, so they are only checked, and waits counted.
#include <set>

#include "driver.h"

namespace emulator {
namespace {

class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Result create(void** handle) {
    ENTER();
    *handle = reinterpret_cast<void*>(next_ += 16);
    live_.insert(*handle);
    return SUCCESS;
  }

  Result destroy(void* handle) {
    ENTER();
    return live_.erase(handle) ? SUCCESS : error(handle);
  }

  Result error(void* handle) const {
    if (live_.contains(handle)) return SUCCESS;
    return refuse(INVALID_HANDLE, "%p is not a live %s", handle, kind_);
  }

 private:
  static inline uintptr_t next_;  // never reused, so that a stale handle stays invalid
  const char* kind_;
  std::set<void*> live_;
};

Handles& streams = *new Handles("stream");
Handles& events = *new Handles("event");

}  // namespace

// The null stream is the context's default one.
Result stream_error(void* stream) { return stream ? streams.error(stream) : SUCCESS; }

EXPORT Result cuStreamCreate(void** stream, unsigned) { return streams.create(stream); }

EXPORT Result cuStreamCreateWithPriority(void** stream, unsigned, int) {
  return streams.create(stream);
}

EXPORT Result cuStreamDestroy_v2(void* stream) { return streams.destroy(stream); }

EXPORT Result cuStreamSynchronize(void* stream) {
  ENTER();
  counts.waits++;
  return stream_error(stream);
}

EXPORT Result cuCtxSynchronize() { return cuStreamSynchronize(nullptr); }

EXPORT Result cuEventCreate(void** event, unsigned) { return events.create(event); }

EXPORT Result cuEventDestroy_v2(void* event) { return events.destroy(event); }

EXPORT Result cuEventRecord(void* event, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  return events.error(event);
}

EXPORT Result cuEventSynchronize(void* event) {
  ENTER();
  counts.waits++;
  return events.error(event);
}

}  // namespace emulator
