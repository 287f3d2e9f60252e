//! Helpers for errors that name the file, the place in it and the text that was found there.

use std::io;
use std::path::Path;

use graph_core::{Error, Result, error};

/// An `Io` error with the message of `cause`, and its `errno`.
pub fn os_error(cause: io::Error) -> Error {
    // Windows has other numbers than its C library, which has those of Unix.
    let errno = match cause.kind() {
        _ if cfg!(unix) => cause.raw_os_error(),
        io::ErrorKind::NotFound => Some(2),
        io::ErrorKind::PermissionDenied => Some(13),
        io::ErrorKind::AlreadyExists => Some(17),
        io::ErrorKind::StorageFull => Some(28),
        _ => None,
    };
    error!(Io, "{cause}").with_os_error(errno)
}

/// The error for a read that failed.
pub fn io_error(cause: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    let cause = match cause.downcast::<Error>() {
        Ok(from_the_callback) => return from_the_callback,
        Err(cause) => cause,
    };
    match cause.kind() {
        UnexpectedEof => error!(Format, "the file is truncated: {cause}"),
        InvalidData | InvalidInput => error!(Format, "the file is damaged: {cause}"),
        _ => os_error(cause),
    }
}

/// Runs `read`, and puts the file's name before its error.
pub fn in_file<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().map_err(|error| error.at(path.display()))
}

/// Quotes a file's text for a message. Long text is cut short, and control characters are escaped.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "..." } else { "" })
}

/// Quotes the first of a table's names or cells, as in `"a", "b" and 3 more`.
pub fn listed(cells: &[impl AsRef<[u8]>]) -> String {
    const SHOWN: usize = 30;
    let shown = Vec::from_iter(cells.iter().take(SHOWN).map(|it| quoted(it.as_ref()))).join(", ");
    match cells.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
