//! Gives the binary the commit that it is built from, and that commit's time. Neither is known outside a git checkout.

#![expect(clippy::disallowed_methods, reason = "this runs in the build")]

use std::process::Command;

fn git(arguments: &[&str]) -> String {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success());
    output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default()
}

fn main() {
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
