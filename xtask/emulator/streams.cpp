// Streams and events. The stand-in never has pending work, so these functions only check their
// handles and count the waits. With emulatorSetBusy, a test can pretend that another library has
// unfinished work on a stream.
#include <unistd.h>

#include <atomic>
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

// The stream on which a test pretends that another library has unfinished work.
enum Busy : int { NOWHERE, OTHER_STREAM, DEFAULT_STREAM };
std::atomic<int> busy;
// The event that this thread last recorded on the default stream.
thread_local void* after_default_stream;

void wait_while(Busy or_more) {
  while (busy >= or_more) usleep(1000);
}

}  // namespace

// The null stream is the context's default one.
Result stream_error(void* stream) { return stream ? streams.error(stream) : SUCCESS; }

EXPORT Result cuStreamCreate(void** stream, unsigned) { return streams.create(stream); }

EXPORT Result cuStreamCreateWithPriority(void** stream, unsigned, int) {
  return streams.create(stream);
}

EXPORT Result cuStreamDestroy_v2(void* stream) { return streams.destroy(stream); }

EXPORT void emulatorSetBusy(int where) { busy = where; }

EXPORT Result cuStreamSynchronize(void* stream) {
  if (!stream) wait_while(DEFAULT_STREAM);
  ENTER();
  counts.waits++;
  return stream_error(stream);
}

EXPORT Result cuCtxSynchronize() {
  wait_while(OTHER_STREAM);
  return cuStreamSynchronize(nullptr);
}

EXPORT Result cuEventCreate(void** event, unsigned) { return events.create(event); }

EXPORT Result cuEventDestroy_v2(void* event) { return events.destroy(event); }

EXPORT Result cuEventRecord(void* event, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (!stream) after_default_stream = event;
  return events.error(event);
}

EXPORT Result cuEventSynchronize(void* event) {
  if (event == after_default_stream) wait_while(DEFAULT_STREAM);
  ENTER();
  counts.waits++;
  return events.error(event);
}

}  // namespace emulator
