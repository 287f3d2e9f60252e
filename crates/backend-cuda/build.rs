//! The `cust` crate tells the linker to link libcuda, which a machine without a CUDA driver lacks.
//! Unless the `link-driver` feature is on, this script gives the linker an empty library of that
//! name, and `src/driver/lazy.rs` defines the driver's symbols.

use std::path::PathBuf;
use std::{env, fs, io};

const EMPTY_ARCHIVE: &str = "!<arch>\n";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_LINK_DRIVER").is_none() {
        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        let is = |key, value| env::var(key).is_ok_and(|found| found == value);
        let (name, contents) = if is("CARGO_CFG_TARGET_OS", "linux") {
            // Zig's linker takes no archive in place of a shared library, but it takes a script.
            ("libcuda.so", "/* Nothing to link. */\n")
        } else if is("CARGO_CFG_TARGET_ENV", "msvc") {
            ("cuda.lib", EMPTY_ARCHIVE)
        } else {
            ("libcuda.a", EMPTY_ARCHIVE)
        };
        fs::write(folder.join(name), contents)?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
