//! Tests that fork or measure the whole process, and so run one at a time.
#![cfg(target_os = "linux")]

mod fork;
mod memory;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
