//! Writing so that an interruption leaves nothing behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use graph_sampling::io::StoreWriter;
use graph_sampling::{Error, ErrorKind};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::byte_progress;

/// The exit status of a Windows program that Ctrl-C has ended.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();

/// The signal that has arrived, or 0.
#[derive(Clone)]
pub struct Interruption(Arc<AtomicUsize>);

impl Interruption {
    /// Runs `work`, which must call [`check`](Self::check) often. Ctrl-C and `kill` then stop it
    /// through an error, which removes its partial files, before they end the process.
    pub fn during<T>(work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        }
        let result = work(Self(Arc::clone(&caught)));
        if let signal @ 1.. = caught.load(Ordering::Relaxed) {
            if cfg!(windows) {
                // The emulation below would abort there, which Windows reports as a crash.
                std::process::exit(STATUS_CONTROL_C_EXIT);
            }
            signal_hook::low_level::emulate_default_handler(signal as i32)?;
        }
        result
    }

    pub fn check(&self) -> graph_sampling::Result<()> {
        match self.0.load(Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Error::new(ErrorKind::Io, "interrupted")),
        }
    }
}

/// Runs `write` with a progress bar, and lets it be interrupted.
pub fn interruptible(
    writer: StoreWriter,
    write: impl FnOnce(StoreWriter) -> graph_sampling::Result<u64>,
) -> Result<u64> {
    let draw = byte_progress("Writing")?;
    Interruption::during(|interruption| {
        let report = move |done, total| interruption.check().and_then(|()| draw(done, total));
        Ok(write(writer.progress(report))?)
    })
}
