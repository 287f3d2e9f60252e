//! `backend-cuda` defines the driver's functions. Exported, they could stand in for the real ones
//! in PyTorch, or the real ones for them here.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL"),
        // Python's own symbols come from the interpreter that loads the module.
        Ok("macos") => println!("cargo::rustc-cdylib-link-arg=-Wl,-undefined,dynamic_lookup"),
        _ => {}
    }
}
