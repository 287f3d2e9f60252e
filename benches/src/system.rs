//! Cache prefetching, peak memory and child processes.
#![allow(unsafe_code)]

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Starts to load `values[at]` into the cache. `at` may be out of range.
#[inline(always)]
pub fn prefetch<T>(values: &[T], at: usize) {
    let _address = values.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(_address.cast(), _MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// The most bytes that any finished child process had resident.
#[cfg(unix)]
pub fn peak_of_children() -> Result<u64> {
    // SAFETY: all zeros is a valid `rusage`.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a whole `rusage`.
    if unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) } != 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    let unit = if cfg!(target_vendor = "apple") {
        1
    } else {
        1024
    };
    Ok(usage.ru_maxrss as u64 * unit)
}

/// Only Unix has `getrusage`.
#[cfg(not(unix))]
pub fn peak_of_children() -> Result<u64> {
    anyhow::bail!("peak memory is measured only on Unix")
}

/// Runs `command`, which must succeed, and returns its stdout.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed with {}",
        output.status
    );
    Ok(output.stdout)
}
