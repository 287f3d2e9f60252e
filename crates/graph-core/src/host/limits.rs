//! How much memory the process may use, and how much of that is left.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::cgroup;
use crate::{Result, ensure};

/// Asking the system what is in use takes microseconds, so smaller allocations are not checked.
const MIN_CHECKED_BYTES: usize = 128 << 10;
/// These bytes, or this share of a limit, are kept free for thread stacks and for the allocations
/// that are too small to check.
const HEADROOM_BYTES: usize = 16 << 20;
const HEADROOM_DIVISOR: usize = 64;
const MACHINE: &str = "the machine or its container";
/// Arrays of at least this size, or of this share of the memory, count against it before they are
/// touched. Smaller ones are often sized for a worst case, and most of their pages never are.
const MIN_RESERVED_BYTES: usize = 256 << 20;
const RESERVED_DIVISOR: usize = 128;

/// The bytes of such arrays that have been granted and not been freed.
static RESERVED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The bytes of memory that this process may use: the machine's memory, or its container's limit if
/// that is lower. The limit is read once, at the first call. If neither is known, the result is
/// `isize::MAX`.
pub fn memory() -> usize {
    static BYTES: LazyLock<usize> =
        LazyLock::new(|| physical_memory().min(cgroup::memory_limit().unwrap_or(usize::MAX)));
    *BYTES
}

/// Fails with `Overflow` if `bytes` exceed the [`memory`]. The system would grant several
/// smaller allocations of that total, and then kill the process for using them.
pub fn ensure_fits(bytes: usize) -> Result<()> {
    let limit = memory();
    ensure!(
        bytes <= limit,
        Overflow,
        "the result needs at least {bytes} bytes, but this process may use {limit}"
    );
    Ok(())
}

/// Fails with `Overflow` unless `bytes` more fit beside what the process holds already, both in the
/// [`memory`] and under `ulimit -v` and `ulimit -d`.
pub fn ensure_room(bytes: usize) -> Result<()> {
    ensure_room_beside(bytes, RESERVED_BYTES.load(Ordering::Relaxed))
}

fn ensure_room_beside(bytes: usize, reserved: usize) -> Result<()> {
    if bytes < MIN_CHECKED_BYTES {
        return Ok(());
    }
    ensure_fits(bytes)?;
    let reserved = (memory(), reserved, MACHINE);
    for (limit, used, name) in usage().into_iter().flatten().chain([reserved]) {
        let headroom = HEADROOM_BYTES.max(limit / HEADROOM_DIVISOR);
        ensure!(
            used.saturating_add(bytes).saturating_add(headroom) <= limit,
            Overflow,
            "out of memory: {bytes} more bytes are needed, but this process has {used} of the \
             {limit} that {name} allows"
        );
    }
    Ok(())
}

/// Under `ulimit -v`, makes all threads share the allocator's first heap. glibc would otherwise
/// take 64 MiB of addresses for each thread, at a moment that no check foresees. This affects the
/// whole process, so it is for a program to call, and not for a library.
pub fn spare_addresses() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    if rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .is_some()
    {
        // SAFETY: the call only sets a parameter of the allocator, under its lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Each limit, with the bytes that count against it now and its name.
#[cfg(target_os = "linux")]
fn usage() -> Option<[(usize, usize, &'static str); 3]> {
    use rustix::process::{Resource, getrlimit};
    let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
    let bytes = |pages: &str| Some(pages.parse::<usize>().ok()? * rustix::param::page_size());
    let bytes: Vec<_> = pages.split_whitespace().map(bytes).collect::<Option<_>>()?;
    let [addresses, resident, of_files, _, _, data, ..] = bytes[..] else {
        return None;
    };
    let limit = |resource| {
        getrlimit(resource)
            .current
            .map_or(usize::MAX, |it| it as usize)
    };
    // The system can drop the pages of mapped files, so they do not count.
    let held = resident.saturating_sub(of_files);
    Some([
        (memory(), held, MACHINE),
        (limit(Resource::As), addresses, "ulimit -v"),
        (limit(Resource::Data), data, "ulimit -d"),
    ])
}

/// Only Linux kills a process for using memory that it was granted. Windows refuses the allocation,
/// and macOS swaps.
#[cfg(not(target_os = "linux"))]
fn usage() -> Option<[(usize, usize, &'static str); 0]> {
    None
}

/// A number of bytes that count against the [`memory`] until this is dropped, touched or not.
pub(super) struct Reservation(usize);

impl Reservation {
    /// Fails unless there is room for an array of this size. Only a large one is reserved.
    pub fn new(bytes: usize) -> Result<Self> {
        if bytes < MIN_RESERVED_BYTES.min(memory() / RESERVED_DIVISOR) {
            return ensure_room(bytes).map(|()| Self(0));
        }
        ensure_fits(bytes)?;
        let (reservation, others) = (
            Self(bytes),
            RESERVED_BYTES.fetch_add(bytes, Ordering::Relaxed),
        );
        ensure_room_beside(bytes, others).map(|()| reservation)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED_BYTES.fetch_sub(self.0, Ordering::Relaxed);
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn physical_memory() -> usize {
    // SAFETY: `sysconf` only reads a system constant.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    // A failure is -1, which saturates to no limit.
    (pages as usize)
        .saturating_mul(size as usize)
        .min(isize::MAX as usize)
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn physical_memory() -> usize {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the call fills a live local variable, whose size it has been told.
    match unsafe { GlobalMemoryStatusEx(&mut status) } {
        0 => isize::MAX as usize,
        _ => status.ullTotalPhys as usize,
    }
}
