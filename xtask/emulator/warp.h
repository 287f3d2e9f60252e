// The state of one warp: which lanes are ready to run, and which are waiting at a collective
// operation such as a shuffle or a ballot.
#pragma once
#include <array>
#include <bit>

#include "grid.h"

namespace emulator {

using LaneOrder = std::array<uint8_t, WARP_SIZE>;

class Warp {
 public:
  struct Request {
    WarpOp op;
    unsigned mask, source;
    uint64_t value;
  };

  // Begins a block with `lanes` lanes, which will always be woken in `order`.
  void start(unsigned lanes, const LaneOrder& order) {
    order_ = order;
    live_ = ~0u >> (WARP_SIZE - lanes);
    waiting_ = head_ = tail_ = 0;
  }

  bool has_ready() const { return head_ != tail_; }
  unsigned take_ready() { return ready_[head_++ % WARP_SIZE]; }
  void make_ready(unsigned lane) { ready_[tail_++ % WARP_SIZE] = lane; }
  void wake_all() { wake(live_); }

  // The mask of the lanes that are waiting for other lanes to reach their collective.
  unsigned waiting() const { return waiting_; }
  uint64_t result(unsigned lane) const { return results_[lane]; }

  void arrive(unsigned lane, const Request& request) {
    requests_[lane] = request;
    waiting_ |= 1u << lane;
    try_complete(request);
  }

  // A collective does not wait for lanes that have exited.
  void exit(unsigned lane) {
    live_ &= ~(1u << lane);
    for_lanes(waiting_, [&](unsigned other) { try_complete(requests_[other]); });
  }

 private:
  template <class Visit> static void for_lanes(unsigned lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(std::countr_zero(lanes));
  }

  template <class Test> static unsigned lanes_where(unsigned lanes, Test test) {
    unsigned found = 0;
    for_lanes(lanes, [&](unsigned lane) { found |= unsigned{test(lane)} << lane; });
    return found;
  }

  void wake(unsigned lanes) {
    for (unsigned lane : order_)
      if (lanes >> lane & 1) make_ready(lane);
  }

  void try_complete(const Request& request) {
    unsigned members = request.mask & live_;
    if (members & ~waiting_) return;
    auto agrees = [&](unsigned lane) {
      return requests_[lane].op == request.op && requests_[lane].mask == request.mask;
    };
    if (lanes_where(members, agrees) != members) return;
    complete(request.op, members);
    waiting_ &= ~members;
    wake(members);
  }

  void complete(WarpOp op, unsigned members) {
    auto holding = [&](uint64_t value) {
      return lanes_where(members, [&](unsigned lane) { return requests_[lane].value == value; });
    };
    if (op == WarpOp::Ballot) {
      unsigned votes = holding(1);
      for_lanes(members, [&](unsigned lane) { results_[lane] = votes; });
    } else if (op == WarpOp::Match) {
      for_lanes(members, [&](unsigned lane) { results_[lane] = holding(requests_[lane].value); });
    } else if (op == WarpOp::Shuffle) {
      for_lanes(members, [&](unsigned lane) {
        unsigned source = requests_[lane].source;
        results_[lane] = members >> source & 1 ? requests_[source].value : POISON;
      });
    }
  }

  LaneOrder order_, ready_;  // ready_ is a ring from head_ to tail_
  unsigned live_, waiting_, head_, tail_;
  Request requests_[WARP_SIZE];
  uint64_t results_[WARP_SIZE];
};

}  // namespace emulator
