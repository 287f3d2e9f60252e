//! Builds the project as its users do: by git URL, from outside the repository, so that
//! `.cargo/config.toml` plays no part.

pub mod candle;
pub mod every_build;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::emulate::StandIn;
use crate::shared::{require, root, target_dir};

pub fn run(sh: &Shell) -> Result<()> {
    User::with(sh, |user, example| user.runs_the_example(example))
}

fn first_rust_block(markdown: &str) -> Option<&str> {
    Some(markdown.split_once("```rust\n")?.1.split_once("```")?.0)
}

/// The URL of a new repository that holds the working tree, committed or not.
pub fn snapshot(sh: &Shell) -> Result<String> {
    require(sh, "git", "git")?;
    let (repository, tree) = (sh.current_dir().join("snapshot.git"), root());
    cmd!(sh, "git init --quiet --bare {repository}").run()?;
    let git = || {
        cmd!(
            sh,
            "git --git-dir={repository} --work-tree={tree} -c user.name=xtask -c user.email="
        )
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
    };
    git().args(["add", "--all"]).run()?;
    git()
        .args(["commit", "--quiet", "--message=Snapshot"])
        .run()?;
    Ok(format!("file://{}", repository.display()))
}

/// Acts as a user who has the repository's URL and no CUDA toolkit.
struct User<'a> {
    sh: &'a Shell,
    url: String,
    no_toolkit: PathBuf,
    target: PathBuf,
    stand_in: StandIn,
}

impl User<'_> {
    /// Runs `check` in an empty folder, and gives it the README's example.
    fn with(sh: &Shell, check: impl FnOnce(&User<'_>, &str) -> Result<()>) -> Result<()> {
        let stand_in = StandIn::new(sh, 1, false)?;
        let readme = sh.read_file("README.md")?;
        let example = first_rust_block(&readme).context("the README has no Rust example")?;

        let folder = tempfile::tempdir()?;
        let _inside = sh.push_dir(folder.path());
        let user = User {
            sh,
            url: snapshot(sh)?,
            no_toolkit: sh.current_dir().join("no-toolkit"),
            target: target_dir().join("outside"),
            stand_in,
        };
        sh.create_dir(user.no_toolkit.join("lib64"))?;
        check(&user, example)
    }

    /// Creates a program with this `source` and no dependencies, and returns its folder.
    fn new_crate(&self, source: &str) -> Result<&'static str> {
        let new = ["new", "--quiet", "--vcs=none", "example"];
        self.cargo().args(new).run()?;
        self.sh.write_file("example/src/main.rs", source)?;
        Ok("example")
    }

    fn runs_the_example(&self, example: &str) -> Result<()> {
        let _inside = self.sh.push_dir(self.new_crate(example)?);
        let add = ["add", "--quiet", "graph-sampling", "--git", &self.url];
        let program = self.target.join("debug/example");

        self.cargo().args(add).run()?;
        let expected = self.cargo().args(["run", "--quiet"]).read()?;
        ensure!(!expected.is_empty(), "the example prints nothing");

        self.cargo().args(add).arg("--features=cuda").run()?;
        self.cargo_for_cuda().args(["build", "--quiet"]).run()?;
        let actual = self.on_the_stand_in(&program, &[])?;
        ensure!(
            actual == expected,
            "the CPU prints\n{expected}\nbut CUDA prints\n{actual}"
        );
        self.fails_clearly_without_a_driver(&program, &[])
    }

    /// Cargo without `CUDA_LIBRARY_PATH`, which this process got from `.cargo/config.toml`.
    fn cargo(&self) -> Cmd<'_> {
        cmd!(self.sh, "cargo")
            .env_remove("CUDA_LIBRARY_PATH")
            .env("CARGO_TARGET_DIR", &self.target)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
    }

    fn cargo_for_cuda(&self) -> Cmd<'_> {
        self.cargo().env("CUDA_LIBRARY_PATH", &self.no_toolkit)
    }

    /// Cargo on a machine whose linker finds a driver, as `libcuda.so` without a version.
    fn cargo_with_driver(&self) -> Result<Cmd<'_>> {
        let drivers = self.sh.create_dir("drivers")?;
        (self.sh).copy_file(self.stand_in.library(), drivers.join("libcuda.so"))?;
        Ok(self.cargo_for_cuda().env("LIBRARY_PATH", drivers))
    }

    /// Runs `program` on the stand-in driver and returns its output. It must launch a kernel.
    fn on_the_stand_in(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        let command = self.stand_in.command(self.sh, program)?.args(arguments);
        let output = command
            .env("EMULATOR_TRACE", "1")
            .ignore_status()
            .output()?;
        let trace = String::from_utf8(output.stderr)?;
        ensure!(
            output.status.success(),
            "{} failed:\n{trace}",
            program.display()
        );
        let launches = trace.matches("emulator: launch ").count();
        ensure!(launches > 0, "{} launched no kernel", program.display());
        println!("On the stand-in it launched {launches} kernels.");
        Ok(String::from_utf8(output.stdout)?.trim_end().into())
    }

    fn fails_clearly_without_a_driver(&self, program: &Path, arguments: &[&str]) -> Result<()> {
        let load = "import ctypes; ctypes.CDLL('libcuda.so.1')";
        if cmd!(self.sh, "python3 -c {load}").output().is_ok() {
            println!("SKIPPED the run without a driver: this machine has one.");
            return Ok(());
        }
        let output = cmd!(self.sh, "{program} {arguments...}")
            .ignore_status()
            .output()?;
        let (status, message) = (output.status, String::from_utf8(output.stderr)?);
        // A clean error exits with 1. A panic gives 101, and a missing shared library gives 127.
        ensure!(
            status.code() == Some(1) && message.contains("driver"),
            "without a driver, {} ended with {status} and said:\n{message}",
            program.display()
        );
        println!("Without a driver it said: {}", message.trim_end());
        Ok(())
    }
}
