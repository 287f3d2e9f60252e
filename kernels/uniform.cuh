// Uniform sampling without replacement by Floyd's method, with one thread for each pick.
//
// Pick j draws a number from 0..=top(j), and takes top(j) instead if that number is already picked.
// This seems to need the earlier picks' results. But a number is already picked in exactly two
// cases: an earlier pick drew it too, or it is top(i) of an earlier pick i that had to take its
// top. A draw depends only on the key and the pick's index, so each thread can recompute the
// earlier draws and follow that chain by itself.
#pragma once

#include "table.cuh"

// Up to this many picks, recomputing the earlier draws is cheaper than keeping a table of them.
constexpr u64 FEW_PICKS = 32;

struct Floyd {
  Key key;
  u64 len, picks;
  // The first pick that drew each number. It is used only with more than FEW_PICKS picks, and may
  // be read once every pick has called `record`.
  Table draws;

  __device__ u64 top(u64 pick) const { return len - picks + pick; }
  __device__ u64 operator()(u64 pick) const { return key.at(pick).below(top(pick) + 1); }

  __device__ void record(u64 pick) const { draws.claim((*this)(pick), u32(pick), *this); }

  __device__ bool drawn_earlier(u64 pick, u64 draw) const {
    if (picks > FEW_PICKS) return draws.first(draw, *this) < pick;
    bool drawn = false;
    for (u32 earlier = 0; earlier < pick; earlier++) drawn |= (*this)(earlier) == draw;
    return drawn;
  }

  __device__ u64 offset(u64 pick) const {
    u64 own_draw = (*this)(pick);
    for (u64 link = pick, draw = own_draw; !drawn_earlier(link, draw); draw = (*this)(link)) {
      if (draw < top(0) || draw == top(link)) return own_draw;
      link = draw - top(0);
    }
    return top(pick);
  }
};
