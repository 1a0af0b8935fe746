//! On Linux the binary is linked at a fixed address. One that can move patches its pointers at each start, and so keeps
//! about 0.8 MB of its own in every holder, which they would otherwise share.

fn main() {
    println!("cargo::rerun-if-changed=supervisor/build.rs");
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
