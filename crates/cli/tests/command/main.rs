//! The command as users run it.

mod append;
mod backends;
mod batches;
mod checker;
mod doctor;
mod errors;
#[cfg(unix)]
mod interruptions;
mod on_disk;
mod out_folder;
mod reading;
mod real_graphs;
mod reports;
mod scratch;
mod stores;
mod stress;
mod walks;
