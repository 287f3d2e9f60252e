// Floyd's method with one thread per pick.
//
// Pick j draws from 0..=top(j), and takes top(j) instead if its draw was picked before. That looks
// serial, but a draw was picked before exactly if an earlier pick drew it too, or if it is the top
// of an earlier pick that itself had to take its top. Draws are pure functions of their number, so
// each thread can follow that chain alone.
#pragma once

#include "table.cuh"

// Up to this many picks, recomputing the earlier draws is cheaper than keeping a table of them.
constexpr u64 FEW_PICKS = 32;

struct Floyd {
  Key key;
  u64 len, picks;
  Table draws;  // Only for more than FEW_PICKS, once every pick has called `record`.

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
