//! A registry of the [`Loan`]s of memory that PyTorch may free, keyed by the tensor storage that
//! owns the memory.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use graph_core::Loan;
use pyo3::prelude::*;

/// Only a thread that holds the GIL takes this lock, so it is never held when the process forks.
static LOANS: Mutex<Vec<(usize, Weak<Loan>)>> = Mutex::new(Vec::new());

/// A new loan. If `storage` is given, the loan is registered so that [`end_loans`] ends it.
pub fn new(_gil: Python<'_>, storage: Option<usize>) -> Arc<Loan> {
    let loan = Arc::default();
    if let Some(storage) = storage {
        let mut loans = LOANS.lock().unwrap_or_else(PoisonError::into_inner);
        if loans.len() == loans.capacity() {
            loans.retain(|(_, loan)| loan.strong_count() > 0);
            let live = loans.len();
            loans.reserve(live);
        }
        loans.push((storage, Arc::downgrade(&loan)));
    }
    loan
}

/// Returns once no thread reads the memory of `storage`, and none will again.
#[pyfunction]
pub fn end_loans(py: Python<'_>, storage: usize) {
    let mut loans = LOANS.lock().unwrap_or_else(PoisonError::into_inner);
    let its_own = loans.extract_if(.., |(owner, _)| *owner == storage);
    let live = Vec::from_iter(its_own.filter_map(|(_, loan)| loan.upgrade()));
    drop(loans);
    py.detach(|| live.iter().for_each(|loan| loan.end()));
}
