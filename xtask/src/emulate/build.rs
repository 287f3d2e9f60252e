//! Compiles the stand-in driver, together with a file of kernels, into a `libcuda.so.1`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::shared::{make_once, require, target_dir};

pub const SOURCES: &str = "xtask/emulator";

const FLAGS: &[&str] = &[
    "-std=c++20",
    "-O2",
    "-g1",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    // Fibers switch stacks by hand, which a hardware shadow stack would treat as an attack.
    "-fcf-protection=none",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
];
const SANITIZERS: &[&str] = &["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

/// The function names that follow `marker` in `text`.
pub fn names_after<'a>(marker: &str, text: &'a str) -> Vec<&'a str> {
    let rests = text.split(marker).skip(1);
    rests.filter_map(|rest| rest.split('(').next()).collect()
}

/// Builds a driver that runs the kernels `names` of the file `source`, and returns its folder.
pub fn library(sh: &Shell, source: &Path, names: &[&str], sanitize: bool) -> Result<PathBuf> {
    ensure!(super::SUPPORTED, "the stand-in driver needs x86-64 Linux");
    let compiler = require(sh, "g++", "g++ 11 or newer")?;
    let driver_recipe = format!("{compiler}\n{FLAGS:?}\n{}", digest(sh, SOURCES.as_ref())?);
    let driver = driver_object(sh, &driver_recipe)?;

    let sanitizers = if sanitize { SANITIZERS } else { &[] };
    let stem = source.file_stem().context("no kernel file")?.display();
    let variant = if sanitize { "sanitized" } else { "plain" };
    let folder = target_dir().join(format!("emulator/{stem}-{variant}"));
    let kernels = digest(sh, source.parent().context("no kernel folder")?)?;
    let recipe = format!("{driver_recipe}\n{sanitizers:?}\n{kernels}\n{names:?}");
    make_once(sh, &folder, &recipe, || {
        eprintln!(
            "Building the {variant} stand-in driver for {}",
            source.display()
        );
        let mut unit = format!("#include \"{SOURCES}/device.h\"\n#include {source:?}\n");
        unit.extend(
            names
                .iter()
                .map(|name| format!("EMULATOR_KERNEL({name})\n")),
        );
        let object = folder.join("kernels.o");
        // `-fwhole-program` gives the static variables of templates internal linkage. Only then
        // does AddressSanitizer put red zones around them, to catch overruns of shared memory.
        cmd!(
            sh,
            "g++ {FLAGS...} {sanitizers...} -fwhole-program -I. -xc++ -c - -o {object}"
        )
        .stdin(unit)
        .quiet()
        .run()?;
        let link = cmd!(
            sh,
            "g++ -shared {sanitizers...} {driver} {object} -o {folder}/libcuda.so.1"
        );
        let link = link.arg("-Wl,-soname,libcuda.so.1,-z,nodelete,-z,defs");
        Ok(link
            .arg(format!("-Wl,-T,{SOURCES}/shared.ld"))
            .quiet()
            .run()?)
    })?;
    Ok(folder)
}

/// Compiles the part of the driver that has no kernels. It is built without sanitizers, which keeps
/// a sanitised run quick.
fn driver_object(sh: &Shell, recipe: &str) -> Result<PathBuf> {
    let folder = target_dir().join("emulator/driver");
    let object = folder.join("driver.o");
    make_once(sh, &folder, recipe, || {
        let mut files = sh.read_dir(SOURCES)?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
        let compile = cmd!(sh, "g++ {FLAGS...} -Wall -Wextra -r {files...} -o {object}");
        Ok(compile.quiet().run()?)
    })?;
    Ok(object)
}

/// A hash of the files directly in `folder`.
fn digest(sh: &Shell, folder: &Path) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for file in sh.read_dir(folder)?.iter().filter(|path| path.is_file()) {
        (file, sh.read_binary_file(file)?).hash(&mut hasher);
    }
    Ok(hasher.finish())
}
