// The only translation unit. `cargo xtask kernels` compiles it to PTX, and `cargo xtask emulate`
// compiles it for the CPU.
//
// The kernels are free of data races for three reasons:
// - A queue puts all its launches, fills and copies in one stream, and a stream runs each to
//   completion before the next. So a kernel sees everything that earlier ones wrote.
// - The host reads results only after waiting for that stream. Memory returns to the pool, where
//   another stream could get it, only after the same wait.
// - Within a launch, an element is written by one thread and read by no other. Each exception has a
//   comment headed "Between blocks" that says how its accesses are ordered. No block ever waits for
//   another.

#include "common.cuh"

#include "elementwise.cuh"
#include "id_map.cuh"
#include "induce.cuh"
#include "pick.cuh"
#include "reduce.cuh"
#include "rows.cuh"
#include "sort.cuh"
#include "walk.cuh"
#include "weigh.cuh"
