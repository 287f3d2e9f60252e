//! The error type of the whole library.

use std::num::NonZeroI32;

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure: a [kind](Error::kind) for programs, and a message for people that names the
/// argument, the position, the value and the limit.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    is_device_full: bool,
    message: String,
    // Not a plain `i32`, so that the option fits in the padding and `Result`s stay as small.
    os_error: Option<NonZeroI32>,
}

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Lengths, ranges or offset tables do not fit together.
    Shape,
    /// A row, column, node, edge id, tag or type is negative or outside its bounds.
    OutOfRange,
    /// A list that must be distinct has a repeat.
    Duplicate,
    /// An id is missing from the list it is looked up in.
    NotListed,
    /// A weight or bias is negative, NaN or infinite.
    BadWeight,
    /// A fanout is below -1.
    BadFanout,
    /// An array that was declared to be sorted is not.
    Unsorted,
    /// A size, index or id does not fit its type, or a result does not fit in memory.
    Overflow,
    /// An option has an invalid value, such as a batch size of 0.
    BadOption,
    /// The backend cannot do the work: no driver, no such device, data on another device.
    Backend,
    /// A file could not be read or written.
    Io,
    /// A file's contents are not what its format requires.
    Format,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            is_device_full: false,
            message: message.into(),
            os_error: None,
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// This error with `place` before its message.
    #[doc(hidden)]
    #[cold]
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        let message = format!("{place}: {self}");
        Self { message, ..self }
    }

    /// An `Overflow` error that says that a device is out of memory, followed by `detail`.
    #[doc(hidden)]
    pub fn device_full(detail: impl std::fmt::Display) -> Self {
        Self {
            is_device_full: true,
            ..Self::new(ErrorKind::Overflow, format!("out of device memory{detail}"))
        }
    }

    /// This error followed by `advice`, if it is one of [`device_full`](Self::device_full).
    #[doc(hidden)]
    #[cold]
    #[must_use]
    pub fn if_device_full(mut self, advice: &str) -> Self {
        if std::mem::take(&mut self.is_device_full) {
            self.message = format!("{self}: {advice}");
        }
        self
    }

    /// The operating system's error number (`errno`), if this error has one.
    #[doc(hidden)]
    pub fn os_error(&self) -> Option<i32> {
        self.os_error.map(NonZeroI32::get)
    }

    /// This error with the operating system's error `number`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_os_error(self, number: Option<i32>) -> Self {
        let os_error = number.and_then(NonZeroI32::new);
        Self { os_error, ..self }
    }
}

/// Builds an [`Error`] from the name of a kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error!($kind, $($message)+));
        }
    };
}
