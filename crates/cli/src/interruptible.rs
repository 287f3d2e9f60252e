//! Writing a store so that an interruption leaves nothing behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use graph_sampling::io::StoreWriter;
use graph_sampling::{Error, ErrorKind};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::byte_progress;

/// Runs `write` with a progress bar. Ctrl-C and `kill` then stop it through an error, which removes
/// the partial store, before they end the process.
pub fn interruptible(
    writer: StoreWriter,
    write: impl FnOnce(StoreWriter) -> graph_sampling::Result<u64>,
) -> Result<u64> {
    let (caught, draw) = (Arc::new(AtomicUsize::new(0)), byte_progress("Writing")?);
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    let seen = Arc::clone(&caught);
    let written = write(
        writer.progress(move |done, total| match seen.load(Ordering::Relaxed) {
            0 => draw(done, total),
            _ => Err(Error::new(ErrorKind::Io, "interrupted")),
        }),
    );
    if let signal @ 1.. = caught.load(Ordering::Relaxed) {
        signal_hook::low_level::emulate_default_handler(signal as i32)?;
    }
    Ok(written?)
}
