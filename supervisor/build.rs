//! Gives the binary the commit that it is built from, and says how it is linked.

#![expect(clippy::disallowed_methods, reason = "this runs in the build")]

use std::{env, process::Command};

fn git(arguments: &[&str]) -> String {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success());
    output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default()
}

/// Passes on the commit and its time. Neither is known outside a git checkout.
fn name_the_commit() {
    // Unpacked sources may lie inside some other repository.
    let is_a_checkout = std::path::Path::new(".git").exists();
    let last =
        if is_a_checkout { git(&["log", "-1", "--no-show-signature", "--format=%h %ct"]) } else { String::new() };
    let (commit, time) = last.split_once(' ').unwrap_or(("commit unknown", "0"));
    println!("cargo::rustc-env=NIGHTCREW_COMMIT={commit}\ncargo::rustc-env=NIGHTCREW_COMMIT_TIME={time}");
    let moves = Some(git(&["rev-parse", "--git-path", "logs/HEAD"]))
        .filter(|file| is_a_checkout && std::path::Path::new(file).exists());
    println!("cargo::rerun-if-changed={}", moves.as_deref().unwrap_or("supervisor/build.rs"));
}

/// Loading GCC's unwinder as a library would take a twentieth of a short command's time. A static binary has it anyway.
fn include_the_unwinder() {
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) && !is_static {
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
    }
}

fn main() {
    name_the_commit();
    include_the_unwinder();
}
