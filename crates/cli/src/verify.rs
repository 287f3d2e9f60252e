//! `graph-sampling verify`.

use std::fmt;

use anyhow::Result;
use graph_sampling::Cpu;
use graph_sampling::io::GraphReader;
use indicatif::HumanBytes;
use serde::Serialize;

use crate::args::VerifyArgs;
use crate::output::{byte_progress, count, print_report};

pub fn run(args: &VerifyArgs) -> Result<()> {
    let verified = (GraphReader::new().progress(byte_progress("Verifying")?))
        .verify(&args.store, &Cpu::new())?;
    let report = Report {
        name: args.store.display().to_string(),
        arrays: verified.arrays,
        bytes: verified.bytes,
        has_checksums: verified.has_checksums,
    };
    print_report(&report, args.json)
}

#[derive(Serialize)]
struct Report {
    #[serde(skip)]
    name: String,
    arrays: usize,
    bytes: u64,
    has_checksums: bool,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Store   {}", self.name)?;
        writeln!(
            f,
            "Arrays  {}, of {}",
            count(self.arrays),
            HumanBytes(self.bytes)
        )?;
        let result = match self.has_checksums {
            true => "all checksums are right",
            false => "its structure is right, but it has no checksums: convert it to add them",
        };
        writeln!(f, "Result  {result}")
    }
}
