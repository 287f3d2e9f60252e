//! The builds that are too slow for every run: the other feature sets, the CLI, and the packaged crates.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::User;
use crate::cuda_tests::CLI;
use crate::shared::root;

const PUBLISHED: [&str; 7] = [
    "graph-core",
    "graph-ops",
    "graph-io",
    "backend-cpu",
    "backend-cuda",
    "graph-sampling",
    "graph-sampling-cli",
];

pub fn run(sh: &Shell) -> Result<()> {
    // In a build of the workspace the CLI has CUDA, so test how it behaves without.
    cmd!(
        sh,
        "cargo test --locked --package graph-sampling-cli --tests backends::"
    )
    .run()?;
    User::with(sh, |user, example| {
        user.runs_every_feature_set(example)?;
        user.installs_the_packaged_crates()
    })?;
    User::with(sh, |user, _| user.installs_the_cli())
}

impl User<'_> {
    fn runs_every_feature_set(&self, example: &str) -> Result<()> {
        let sh = self.sh;
        let _inside = sh.push_dir(self.new_crate(example)?);
        let program = self.target.join("debug/example");
        let add = |features: &str| {
            let add = ["add", "--quiet", "graph-sampling", "--git", &self.url];
            let features = ["--no-default-features", "--features", features];
            self.cargo().args(add).args(features).run()
        };
        let mut outputs = Vec::new();
        for features in [
            "cpu,io",
            "cuda",
            "cuda,io",
            "cuda-linked",
            "cpu,cuda-linked,io",
        ] {
            add(features)?;
            self.cargo_with_driver()?.args(["build", "--quiet"]).run()?;
            outputs.push(match features.contains("cuda") {
                true => self.on_the_stand_in(&program, &[])?,
                false => cmd!(sh, "{program}").read()?,
            });
            self.cargo()
                .args(["remove", "--quiet", "graph-sampling"])
                .run()?;
        }
        ensure!(
            outputs
                .iter()
                .all(|output| !output.is_empty() && *output == outputs[0]),
            "the feature sets disagree: {outputs:#?}"
        );
        // Without a backend the crate can run no example, so only check that it compiles.
        add("")?;
        Ok(self
            .cargo()
            .args(["check", "--quiet", "--package=graph-sampling"])
            .run()?)
    }

    fn installs_the_cli(&self) -> Result<()> {
        let sh = self.sh;
        self.cargo_for_cuda()
            .args([
                "install", "--quiet", "--debug", "--root=.", "--git", &self.url,
            ])
            .args(["graph-sampling-cli", "--features=cuda"])
            .run()?;
        self.samples_on_both_backends(&sh.current_dir().join("bin").join(CLI))
    }

    fn samples_on_both_backends(&self, program: &Path) -> Result<()> {
        let sh = self.sh;
        let edges = (0..5000).map(|edge| format!("{} {}\n", edge * 7 % 101, edge % 100));
        sh.write_file("edges.txt", edges.collect::<String>())?;

        cmd!(sh, "{program} sample edges.txt --backend=cpu --out=cpu").read()?;
        self.on_the_stand_in(
            program,
            &["sample", "edges.txt", "--backend=cuda", "--out=cuda"],
        )?;
        let batch = |folder| fs::read(sh.current_dir().join(folder).join("batch-000000.npz"));
        ensure!(
            batch("cpu")? == batch("cuda")?,
            "the CLI's batch depends on the backend"
        );
        self.fails_clearly_without_a_driver(program, &["sample", "edges.txt", "--backend=cuda"])
    }

    /// Builds the command from nothing but the archives that a registry would serve.
    fn installs_the_packaged_crates(&self) -> Result<()> {
        let (sh, version) = (self.sh, env!("CARGO_PKG_VERSION"));
        let package = [
            "package",
            "--quiet",
            "--allow-dirty",
            "--no-verify",
            "--manifest-path",
        ];
        self.cargo()
            .args(package)
            .arg(root().join("Cargo.toml"))
            .args(PUBLISHED.map(|name| format!("--package={name}")))
            .run()?;
        let unpacked = |name| -> PathBuf { sh.current_dir().join(format!("{name}-{version}")) };
        let mut patches = Vec::new();
        for name in PUBLISHED {
            let archive = self.target.join(format!("package/{name}-{version}.crate"));
            cmd!(sh, "tar --extract --file={archive}").run()?;
            patches.push(format!(
                "--config=patch.crates-io.{name}.path={:?}",
                unpacked(name)
            ));
        }
        patches.pop();
        self.cargo_for_cuda()
            .args([
                "install",
                "--quiet",
                "--debug",
                "--root=.",
                "--features=cuda",
                "--path",
            ])
            .arg(unpacked("graph-sampling-cli"))
            .args(patches)
            .run()?;
        self.samples_on_both_backends(&sh.current_dir().join("bin").join(CLI))
    }
}
