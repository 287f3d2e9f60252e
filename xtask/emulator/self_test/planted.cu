// Kernels for the stand-in's own test. Each takes an array of one word per thread.
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The running total of the block's thread numbers.
template <bool with_barrier> __device__ void scan(unsigned* out) {
  __shared__ unsigned warp_totals[32];
  unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, total = threadIdx.x;
  for (unsigned step = 1; step < 32; step *= 2) {
    unsigned below = __shfl_up_sync(ALL_LANES, total, step);
    if (lane >= step) total += below;
  }
  if (lane == 31) warp_totals[warp] = total;
  if (with_barrier) __syncthreads();
  for (unsigned earlier = 0; earlier < warp; earlier++) total += warp_totals[earlier];
  out[thread_index()] = total;
}

extern "C" __global__ void block_scan(unsigned* out) { scan<true>(out); }

// The upper half of each warp exits, and the rest go on without it.
extern "C" __global__ void collectives(unsigned* out) {
  unsigned lane = threadIdx.x % 32;
  out[thread_index()] = 1;
  if (lane >= 16) return;
  unsigned long long wide = 0x100000001ull * lane;
  bool right = __ballot_sync(ALL_LANES, lane % 2) == 0xaaaa;
  right &= __match_any_sync(0xffff, lane / 4) == 0xfu << lane / 4 * 4;
  right &= __shfl_sync(0xffff, wide, 3) == 0x300000003;
  right &= __shfl_xor_sync(0xffff, lane, 5) == (lane ^ 5);
  right &= __shfl_down_sync(0xffff, lane, 1) == (lane < 15 ? lane + 1 : 0xa5a5a5a5);
  out[thread_index()] = right;
}

// Every thread but the first increments out[0] and stores the old value, which records the order in
// which the threads ran.
extern "C" __global__ void tickets(unsigned* out) {
  if (thread_index() > 0) out[thread_index()] = atomicAdd(out, 1);
}

// Each of the remaining kernels has one deliberate bug, which the stand-in must expose.

extern "C" __global__ void missing_barrier(unsigned* out) { scan<false>(out); }

extern "C" __global__ void global_overrun(unsigned* out) { out[thread_index() + 1] = 1; }

template <unsigned size> __device__ void overrun_shared(unsigned* out) {
  __shared__ unsigned words[size];
  // The volatile pointer hides the array's size from the compiler, so that only AddressSanitizer's
  // red zone can catch the overrun.
  unsigned* volatile size_unknown = words;
  size_unknown[threadIdx.x] = 1;
  out[thread_index()] = words[0];
}

extern "C" __global__ void shared_overrun(unsigned* out) { overrun_shared<255>(out); }

extern "C" __global__ void long_shift(unsigned* out) { out[thread_index()] = 1u << threadIdx.x; }

extern "C" __global__ void divergent_shuffle(unsigned* out) {
  if (threadIdx.x < 16) out[0] = __shfl_up_sync(ALL_LANES, 1u, 1);
  __syncthreads();
}

extern "C" __global__ void divergent_barrier(unsigned*) {
  if (threadIdx.x < 32) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

// Reads shared memory that only the block before has written.
extern "C" __global__ void stale_shared(unsigned* out) {
  __shared__ unsigned word;
  out[thread_index()] = word;
  __syncthreads();
  word = 0;
}
