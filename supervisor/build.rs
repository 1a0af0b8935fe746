//! On Linux, links the binary at a fixed address.
//!
//! A position-independent binary relocates its pointers at each start. That costs about 0.8 MB of private memory in
//! every holder, which they share otherwise.

fn main() {
    println!("cargo::rerun-if-changed=supervisor/build.rs");
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
