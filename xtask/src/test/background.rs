//! Runs a step in the background, and holds its output back until the step's turn comes.

use std::io;
use std::process::{Child, Command};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

pub struct BackgroundStep {
    process: Child,
    log: NamedTempFile,
}

impl BackgroundStep {
    pub fn start(step: &str, niceness: u8) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let process = Command::new("nice")
            .args(["-n", &niceness.to_string()])
            .arg(std::env::current_exe()?)
            .args(["test", step])
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?)
            .spawn()?;
        Ok(Self { process, log })
    }

    pub fn finish(mut self) -> Result<()> {
        let status = self.process.wait()?;
        io::copy(&mut self.log.reopen()?, &mut io::stdout())?;
        ensure!(status.success(), "the step ended with {status}");
        Ok(())
    }
}
