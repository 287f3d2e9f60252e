//! Runs library calls for Python: it releases the GIL, lets Ctrl-C interrupt the wait, and turns
//! errors into Python's exceptions.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use graph_core::error;
use graph_sampling::{Error, ErrorKind, Result};
use pyo3::exceptions::{PyIndexError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Work on fewer elements than this takes milliseconds, too little to pay for a thread.
const MIN_SIZE_FOR_A_THREAD: usize = 1 << 17;

/// The `size` to pass to [`run`] for a job that may take any length of time.
pub const LONG: usize = usize::MAX;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// Runs `job`, which works on about `size` elements, without the GIL.
///
/// The library cannot be stopped midway, so a long job gets a thread of its own. After Ctrl-C that
/// thread finishes in the background and its result is dropped. This is safe, because the job owns
/// everything that it uses.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    size: usize,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    match size < MIN_SIZE_FOR_A_THREAD {
        true => py.detach(job).map_err(exception),
        false => run_on_new_thread(py, Box::new(job), &mut || Ok(())),
    }
}

/// Runs `job` on a new thread, and calls `meanwhile` periodically while waiting for it.
fn run_on_new_thread<T: Send + 'static>(
    py: Python<'_>,
    job: Box<dyn FnOnce() -> Result<T> + Send>,
    meanwhile: &mut dyn FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let (sender, receiver) = channel();
    spawn(Box::new(move || drop(sender.send(job()))))?;
    let poll = move |timeout| match receiver.recv_timeout(timeout) {
        Err(RecvTimeoutError::Timeout) => Poll::Pending,
        received => Poll::Ready(received.ok()),
    };
    let result = wait(py, poll, meanwhile)?;
    let result = result.ok_or_else(|| PyRuntimeError::new_err("graph-sampling panicked"))?;
    result.map_err(exception)
}

/// Passes the latest progress report of a job on files to the Python thread. Once the relay is
/// dropped, the job's next report fails, which stops the job.
#[derive(Default)]
pub struct ProgressRelay(Arc<Mutex<Option<Report>>>);

/// The bytes done so far, and the total if it is known.
type Report = (u64, Option<u64>);

impl ProgressRelay {
    pub fn reporter(&self) -> impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + use<> {
        let latest = Arc::downgrade(&self.0);
        move |done, total| {
            let latest = latest.upgrade().ok_or_else(|| error!(Io, "interrupted"))?;
            *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some((done, total));
            Ok(())
        }
    }

    /// As [`run`], and passes reports to `progress` on the caller's thread.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'_>,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let mut pass_on = || {
            let latest = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
            match progress.as_ref().zip(latest) {
                Some((progress, report)) => progress.call1(py, report).map(drop),
                None => Ok(()),
            }
        };
        let result = run_on_new_thread(py, Box::new(job), &mut pass_on)?;
        pass_on().map(|()| result)
    }
}

/// Runs `job` on a thread that nothing waits for.
pub fn spawn(job: Box<dyn FnOnce() + Send>) -> PyResult<()> {
    let thread = std::thread::Builder::new().name("graph-sampling".into());
    let cannot = |cause| PyRuntimeError::new_err(format!("cannot start a thread: {cause}"));
    thread.spawn(job).map(drop).map_err(cannot)
}

/// Calls `poll` with a timeout until it is ready or a signal handler or `meanwhile` raises.
pub fn wait<T: Send>(
    py: Python<'_>,
    mut poll: impl FnMut(Duration) -> Poll<T> + Send,
    meanwhile: &mut dyn FnMut() -> PyResult<()>,
) -> PyResult<T> {
    loop {
        match py.detach(|| poll(BETWEEN_SIGNAL_CHECKS)) {
            Poll::Ready(value) => return Ok(value),
            Poll::Pending => py.check_signals().and_then(|()| meanwhile())?,
        }
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::OutOfRange => PyIndexError::new_err(message),
        ErrorKind::Backend => PyRuntimeError::new_err(message),
        // Python chooses the subclass, such as `FileNotFoundError`, by the number.
        ErrorKind::Io => match error.os_error() {
            Some(number) => PyOSError::new_err((number, message)),
            None => PyOSError::new_err(message),
        },
        _ => PyValueError::new_err(message),
    }
}
