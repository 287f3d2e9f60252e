//! Processor features that safe, portable Rust does not offer: prefetching, choosing AVX2 or AVX-512 at run
//! time, and atomic access to a plain slice.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicU32;

/// How many elements ahead of its use a random read is prefetched. Other distances and hints made
/// no measurable difference on an AMD Zen 3.
pub const AHEAD: usize = 32;

/// Starts to load `elements[position]` into the cache. Any position is harmless.
///
/// It goes to the second level, which can wait for far more misses at once than the first.
#[inline(always)]
pub fn prefetch<T>(elements: &[T], position: usize) {
    let _address = elements.as_ptr().wrapping_add(position);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no state.
    unsafe {
        std::arch::asm!(
            "prfm pldl2keep, [{}]",
            in(reg) _address,
            options(nostack, readonly, preserves_flags),
        );
    }
}

/// Runs `work` compiled for AVX2 if the processor has it. Only inlined code is compiled anew, so
/// mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx2") && has_bit_instructions() {
            // SAFETY: the processor has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// As [`vectorized`], but with AVX-512 where there is some. Only LABOR's hashing gains from it. The
/// first processors with AVX-512, which lack VBMI2, slow their clock for it and so do not count.
#[inline(always)]
pub fn widely_vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi1,bmi2,popcnt")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi2")
            && has_bit_instructions()
        {
            // SAFETY: the processor has these features.
            return unsafe { with_avx512(work) };
        }
    }
    vectorized(work)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_bit_instructions() -> bool {
    is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Views `words` as atomics, so that several threads can update them.
pub fn atomic(words: &mut [u32]) -> &[AtomicU32] {
    const { assert!(align_of::<AtomicU32>() == align_of::<u32>()) };
    // SAFETY: the types have one layout, and the borrow keeps out all other access.
    unsafe { &*(std::ptr::from_mut(words) as *const [AtomicU32]) }
}
