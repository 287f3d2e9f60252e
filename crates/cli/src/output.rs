//! Reports and progress bars. Unlike `println!`, nothing here panics when the output pipe is
//! closed.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

const TICK: Duration = Duration::from_millis(100);

/// Prints a command's result as JSON or as text.
pub fn print_report(report: &(impl Serialize + Display), json: bool) -> Result<()> {
    let text = if json {
        serde_json::to_string(report)? + "\n"
    } else {
        report.to_string()
    };
    print(&text)
}

/// Prints whole lines. A closed pipe, as after `head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

pub fn print_to_stderr(line: impl Display) {
    let _nowhere_to_report_it = writeln!(io::stderr(), "{line}");
}

/// A number with thousands separators. It is a `String`, so that a format can pad it to a width.
pub fn count(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

/// Shows `message` while `work` runs. Like the bar, it is drawn only if stderr is a terminal.
pub fn with_spinner<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(TICK);
    let result = work();
    spinner.finish_and_clear();
    result
}

/// A bar that clears itself when it is dropped.
pub fn sampling_progress(count: usize, things: &'static str) -> Result<ProgressBar> {
    let template = "Sampling {wide_bar} {human_pos}/{human_len} {msg}, {eta} left";
    Ok(ProgressBar::new(count as u64)
        .with_message(things)
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}

/// A `progress` callback for a reader or a writer, which draws a bar until it is dropped.
pub fn byte_progress(
    doing: &'static str,
) -> Result<impl Fn(u64, Option<u64>) -> graph_sampling::Result<()> + Send + Sync + 'static> {
    let with_total =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} {msg} {bytes}")?)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(TICK);
    Ok(move |done, total: Option<u64>| {
        if let Some(total) = total.filter(|_| bar.length().is_none()) {
            bar.set_length(total);
            bar.set_style(with_total.clone());
        }
        bar.set_position(done);
        Ok(())
    })
}
