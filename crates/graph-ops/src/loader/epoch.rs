//! The iterator over one epoch's batches.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::task::Poll;
use std::time::Duration;

use graph_core::{Id, Result};

use super::workers::Workers;
use crate::Batch;

/// The batches of one epoch, in order. It ends after the first error. Dropping it stops its
/// workers, and returns once each has finished the batch that it is on.
pub struct Epoch<I: Id, T = Batch<I>> {
    /// None after an error.
    workers: Option<Result<Workers<T>>>,
    next: usize,
    len: usize,
    ids: PhantomData<I>,
}

impl<I: Id, T: Send + 'static> Epoch<I, T> {
    pub(super) fn new(workers: Result<Workers<T>>, next: usize, len: usize) -> Self {
        let workers = Some(workers);
        Self {
            workers,
            next,
            len,
            ids: PhantomData,
        }
    }

    /// How many of the epoch's batches have been given out, whatever the workers have prefetched.
    /// Save it with the epoch's number to [resume](crate::Loader::resume) from here.
    pub fn position(&self) -> usize {
        self.next
    }

    /// As `next`, but `Pending` once `timeout` has passed, so that a caller can look for signals.
    #[doc(hidden)]
    pub fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<T>>> {
        let batch = match &self.workers {
            Some(Err(error)) => Err(error.clone()),
            Some(Ok(workers)) if self.next < self.len => match workers.take(timeout).transpose() {
                Some(batch) => batch,
                None => return Poll::Pending,
            },
            _ => return Poll::Ready(None),
        };
        match batch {
            Ok(_) => self.next += 1,
            Err(_) => self.workers = None,
        }
        Poll::Ready(Some(batch))
    }
}

impl<I: Id, T: Send + 'static> Iterator for Epoch<I, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Poll::Ready(batch) = self.next_within(Duration::MAX) {
                return batch;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = match &self.workers {
            Some(Ok(_)) => self.len - self.next,
            Some(Err(_)) => 1,
            None => 0,
        };
        (left.min(1), Some(left))
    }
}

impl<I: Id, T: Send + 'static> FusedIterator for Epoch<I, T> {}

impl<I: Id, T: Send + 'static> fmt::Debug for Epoch<I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Epoch at batch {} of {}", self.next, self.len)
    }
}
