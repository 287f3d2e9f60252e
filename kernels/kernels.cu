// The one translation unit: `cargo xtask kernels` compiles it to PTX, and `cargo xtask emulate`
// compiles it for the host.
//
// Why no kernel needs more ordering than its own comments give:
// - A queue puts all its launches, fills and copies in one stream, and a stream runs each to
//   completion before the next. So a kernel sees everything that earlier ones wrote.
// - The host reads results only after waiting for that stream, and memory goes back to the pool,
//   where another stream could get it, only after that wait too.
// - Within a launch, an element is written by one thread and read by no other, unless a comment
//   headed "Between blocks" says how that is ordered. No block ever waits for another.

#include "common.cuh"

#include "elementwise.cuh"
#include "id_map.cuh"
#include "pick.cuh"
#include "sort.cuh"
#include "weigh.cuh"
