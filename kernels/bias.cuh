// Divides a row's fanout among its tags for tag-biased sampling. It takes the same steps as
// `graph-core/src/bias.rs`.
#pragma once

#include "group.cuh"
#include "random.cuh"

// Sets the number of picks of each of a row's `tags` groups. Every entry of group t has the weight
// bias[t].
__device__ inline void share(Group* groups, const double* bias, u64 tags, u64 fanout, bool replace,
                             Key row) {
  auto eligible = [&](u64 tag) { return bias[tag] > 0 ? groups[tag].len : 0; };
  auto left = [&](u64 tag) { return eligible(tag) - (replace ? 0 : groups[tag].picks); };
  u64 entries = 0;
  for (u64 tag = 0; tag < tags; tag++) entries += eligible(tag);
  bool whole = entries == 0 || fanout == ALL || (!replace && fanout >= entries);
  for (u64 tag = 0; tag < tags; tag++) groups[tag].picks = whole ? eligible(tag) : 0;
  if (whole) return;

  for (u64 draw = 0; draw < fanout; draw++) {
    double largest = 0, total = 0, sum = 0;
    auto weight = [&](u64 tag) { return bias[tag] / largest * double(left(tag)); };
    for (u64 tag = 0; tag < tags; tag++) {
      if (left(tag) > 0 && bias[tag] > largest) largest = bias[tag];
    }
    for (u64 tag = 0; tag < tags; tag++) {
      if (left(tag) > 0) total += weight(tag);
    }
    double target = row.at(draw).fraction() * total;
    u64 chosen = 0;
    for (u64 tag = 0; tag < tags; tag++) {
      if (left(tag) == 0) continue;
      chosen = tag;
      sum += weight(tag);
      if (target < sum) break;
    }
    groups[chosen].picks++;
  }
}
