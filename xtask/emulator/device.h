// Defines the CUDA built-ins that the kernels use, so that g++ can compile the kernels. Include
// this file before a .cu file.
#pragma once
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "grid.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))
// A shared variable can be a static, because blocks run one at a time. shared.ld puts all of them
// in one section, which is filled with POISON before each block.
#define __shared__ static

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

namespace emulator {

template <class T> using Same = std::type_identity_t<T>;

inline unsigned lane() { return threadIdx.x % WARP_SIZE; }

// If the source lane is outside the warp, the caller gets its own value back, as on a GPU.
template <class T> T shuffle(unsigned mask, T value, unsigned source) {
  static_assert(sizeof value == 4 || sizeof value == 8);
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = warp_collective(WarpOp::Shuffle, mask, bits, source < WARP_SIZE ? source : lane());
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T, class Update> T atomic(T* address, Update update) {
  maybe_yield();
  T old = *address;
  *address = update(old);
  maybe_yield();
  return old;
}

template <auto function, class... Arguments>
Kernel describe(const char* name, void (*)(Arguments...)) {
  static constexpr size_t sizes[] = {sizeof(Arguments)..., 0};
  auto call = [](void** arguments) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      function(*static_cast<Arguments*>(arguments[I])...);
    }(std::index_sequence_for<Arguments...>{});
  };
  return {name, call, sizeof...(Arguments), sizes};
}

}  // namespace emulator

#define EMULATOR_KERNEL(name) \
  static bool added_##name = emulator::add_kernel(emulator::describe<name>(#name, name));

// Synchronisation.
inline void __syncthreads(int line = __builtin_LINE()) { emulator::block_barrier(line); }
inline void __syncwarp(unsigned mask = ~0u) {
  emulator::warp_collective(emulator::WarpOp::Sync, mask, 0, 0);
}
inline void __threadfence() {}

// Warp collectives.
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulator::warp_collective(emulator::WarpOp::Ballot, mask, vote != 0, 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
  static_assert(std::is_integral_v<T>);
  return emulator::warp_collective(emulator::WarpOp::Match, mask, value, 0);
}
template <class T> T __shfl_sync(unsigned mask, T value, unsigned source) {
  return emulator::shuffle(mask, value, source % emulator::WARP_SIZE);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta) {
  return emulator::shuffle(mask, value, emulator::lane() - delta);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
  return emulator::shuffle(mask, value, emulator::lane() + delta);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
  return emulator::shuffle(mask, value, emulator::lane() ^ bits);
}

// Atomics.
template <class T> T atomicAdd(T* address, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T old) { return old + value; });
}
template <class T> T atomicOr(T* address, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T old) { return old | value; });
}
template <class T> T atomicMin(T* address, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T old) { return value < old ? value : old; });
}
template <class T> T atomicMax(T* address, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T old) { return value > old ? value : old; });
}
template <class T> T atomicExch(T* address, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T) { return value; });
}
template <class T> T atomicCAS(T* address, emulator::Same<T> expected, emulator::Same<T> value) {
  return emulator::atomic(address, [=](T old) { return old == expected ? value : old; });
}

// Loads, bits and arithmetic.
template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldcg(const T* address) { return *address; }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline int __clzll(unsigned long long bits) { return std::countl_zero(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
template <class A, class B, class T = std::common_type_t<A, B>> T min(A a, B b) {
  return T(b) < T(a) ? b : a;
}
template <class A, class B, class T = std::common_type_t<A, B>> T max(A a, B b) {
  return T(b) > T(a) ? b : a;
}
