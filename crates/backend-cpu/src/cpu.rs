//! The CPU backend's public handle.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use graph_core::{Backend, Cores, Result, ensure};

use crate::CpuQueue;
use crate::process::Process;

const MAX_THREADS: usize = 4096;

/// The backend that runs on the CPU's cores. Results do not depend on how many it uses.
///
/// Clones share threads and spare memory. Threads start with the first call that is large enough
/// to need them. The backend keeps working in a forked child, which starts threads of its own.
#[derive(Clone)]
pub struct Cpu {
    creator: Arc<Process>,
}

impl Cpu {
    /// A backend with one thread for each core that this process may use.
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let creator = Process::new(cores.min(MAX_THREADS));
        Self { creator }
    }

    /// A backend that uses at most `threads` threads for a call, the caller's included.
    ///
    /// # Errors
    ///
    /// `BadOption` unless `threads` is from 1 to 4096.
    pub fn with_threads(threads: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_THREADS).contains(&threads),
            BadOption,
            "threads is {threads}, but must be from 1 to {MAX_THREADS}"
        );
        let creator = Process::new(threads);
        Ok(Self { creator })
    }

    /// The most threads that a call uses, and a loader's default number of workers.
    pub fn threads(&self) -> usize {
        self.creator.threads
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.threads();
        f.debug_struct("Cpu").field("threads", &threads).finish()
    }
}

impl Backend for Cpu {
    type Queue = CpuQueue;
    type Host = Self;

    fn queue(&self, cores: Cores) -> Result<CpuQueue> {
        let threads = match cores {
            Cores::One => 1,
            Cores::All => self.threads(),
        };
        let process = self.creator.current();
        Ok(CpuQueue { process, threads })
    }

    fn workers(&self) -> usize {
        self.threads()
    }
}

#[cfg(test)]
mod tests {
    use graph_core::{ArrayOps, Buffer, ErrorKind};

    use super::*;

    #[test]
    fn thread_counts_are_checked() {
        assert_eq!(Cpu::with_threads(4096).unwrap().threads(), 4096);
        for threads in [0, 4097, usize::MAX] {
            let error = Cpu::with_threads(threads).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::BadOption);
            assert!(error.to_string().contains(&format!("is {threads},")));
        }
    }

    #[test]
    fn threads_start_with_the_first_large_call_that_may_use_them() {
        let cpu = Cpu::with_threads(2).unwrap();
        let has_threads_after = |cores, len| {
            let values = Buffer::from(vec![1u8; len]);
            cpu.queue(cores).unwrap().nonzero(&values).unwrap();
            cpu.creator.has_helpers()
        };
        assert!(!has_threads_after(Cores::All, 10_000));
        assert!(!has_threads_after(Cores::One, 1_000_000));
        assert!(has_threads_after(Cores::All, 1_000_000));
    }
}
