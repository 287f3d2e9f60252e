//! The `cust` crate tells the linker to link libcuda, which a machine without a CUDA driver lacks.
//! Unless the `link-driver` feature is on, this script gives the linker an empty archive of that
//! name, and `src/driver/lazy.rs` defines the driver's symbols.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_LINK_DRIVER").is_none() {
        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        let name = if is_msvc { "cuda.lib" } else { "libcuda.a" };
        fs::write(folder.join(name), "!<arch>\n")?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
