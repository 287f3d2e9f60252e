// Streams and events. A stream's work runs as late as it may: when something waits for it. So a
// missing wait gives old bytes, and memory that is released too early gives a fault. With
// emulatorSetBusy, a test can pretend that another library has unfinished work on a stream.
#include <unistd.h>

#include <atomic>
#include <deque>
#include <map>

#include "driver.h"

namespace emulator {
namespace {

struct Stream {
  std::deque<std::function<Result()>> pending;
  // How many pieces of work have ever been queued.
  uint64_t queued;

  void run_until(uint64_t count) {
    for (; queued - pending.size() < count; pending.pop_front())
      if (!fault) fault = pending.front()();
  }
};

// The point of a stream at which an event was last recorded.
struct Event {
  void* stream;
  uint64_t count;
};

// A handle is never reused, so that a stale one stays invalid.
uintptr_t last_handle;
// The null stream is the context's default one.
auto& streams = *new std::map<void*, Stream>{{nullptr, {}}};
auto& events = *new std::map<void*, Event>;

template <class Object> Result create(std::map<void*, Object>& live, void** handle) {
  ENTER();
  *handle = reinterpret_cast<void*>(last_handle += 16);
  live[*handle] = {};
  return SUCCESS;
}

Result event_error(void* event) {
  return events.contains(event) ? SUCCESS : refuse(INVALID_HANDLE, "%p is not a live event", event);
}

// The stream on which a test pretends that another library has unfinished work.
void* const NOBODY = reinterpret_cast<void*>(-1);
std::atomic<void*> busy = NOBODY;

void wait_while_busy(void* stream) {
  while (busy == stream) usleep(1000);
}

}  // namespace

Result stream_error(void* stream) {
  if (streams.contains(stream)) return SUCCESS;
  return refuse(INVALID_HANDLE, "%p is not a live stream", stream);
}

void enqueue(void* stream, std::function<Result()> work) {
  streams.at(stream).pending.push_back(std::move(work));
  streams.at(stream).queued++;
}

Result finish(void* stream) {
  streams.at(stream).run_until(streams.at(stream).queued);
  return fault;
}

EXPORT Result cuStreamCreate(void** stream, unsigned) { return create(streams, stream); }

EXPORT Result cuStreamCreateWithPriority(void** stream, unsigned, int) {
  return create(streams, stream);
}

EXPORT Result cuStreamDestroy_v2(void* stream) {
  ENTER();
  if (!stream) return INVALID_HANDLE;
  if (Result error = stream_error(stream)) return error;
  finish(stream);
  streams.erase(stream);
  return SUCCESS;
}

// `stream` is a handle, null for the default stream, or -1 for none.
EXPORT void emulatorSetBusy(void* stream) { busy = stream; }

EXPORT Result cuStreamIsCapturing(void* stream, int* status) {
  ENTER();
  *status = 0;
  return stream_error(stream);
}

EXPORT Result cuStreamSynchronize(void* stream) {
  wait_while_busy(stream);
  ENTER();
  counts.waits++;
  if (Result error = stream_error(stream)) return error;
  return finish(stream);
}

EXPORT Result cuCtxSynchronize() {
  while (busy != NOBODY) usleep(1000);
  ENTER();
  counts.waits++;
  for (auto& [handle, stream] : streams) finish(handle);
  return fault;
}

EXPORT Result cuEventCreate(void** event, unsigned) { return create(events, event); }

EXPORT Result cuEventDestroy_v2(void* event) {
  ENTER();
  return events.erase(event) ? SUCCESS : event_error(event);
}

EXPORT Result cuEventRecord(void* event, void* stream) {
  ENTER();
  if (Result error = stream_error(stream)) return error;
  if (Result error = event_error(event)) return error;
  events[event] = {stream, streams.at(stream).queued};
  return SUCCESS;
}

EXPORT Result cuEventSynchronize(void* event) {
  Event point;
  {
    ENTER();
    if (Result error = event_error(event)) return error;
    point = events[event];
  }
  wait_while_busy(point.stream);
  ENTER();
  counts.waits++;
  if (streams.contains(point.stream)) streams.at(point.stream).run_until(point.count);
  return fault;
}

}  // namespace emulator
