//! Compares warm lanes with one checkout, in projects with real dependencies. It downloads those from their registries.

use std::{env, os::unix::fs::symlink, path::PathBuf};

use crate::{
    lab::{Lab, plan},
    meter::{between, median, milliseconds, ratio, run},
};

const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n\n[dependencies]\n\
                        serde = { version = '1', features = ['derive'] }\nserde_json = '1'\n";
/// Adds a type and its test to the crate, for the task `$name`.
const EDIT: &str = r##"
echo "pub mod $name;" >>src/lib.rs
echo '#[derive(serde::Serialize, serde::Deserialize)] pub struct Item { pub price: u32 }' >src/$name.rs
mkdir -p tests
echo "#[test] fn reads() { assert_eq!(serde_json::from_str::<shop::$name::Item>(\"[7]\").unwrap().price, 7) }" >tests/$name.rs
git add -A && git commit -qm "Add $name"
"##;
const PACKAGES: [&str; 3] = ["jest@29.7.0", "eslint@8.57.1", "express@4.21.2"];

fn shell(lab: &Lab, script: &str) -> f64 {
    run(lab.command("sh", &["-ec", script]))
}

/// Gives the lab this user's way to the registries.
fn connected(mut lab: Lab) -> Lab {
    let home = PathBuf::from(env::var_os("HOME").unwrap());
    lab.env.insert("CARGO_HOME".into(), home.join(".cargo").display().to_string());
    lab.env.insert("npm_config_userconfig".into(), home.join(".npmrc").display().to_string());
    let is_for_them =
        |name: &str| ["cargo_home", "npm_config_", "node_extra_", "ssl_cert_"].iter().any(|own| name.starts_with(own));
    lab.env.extend(env::vars().filter(|(name, _)| is_for_them(&name.to_lowercase())));
    lab
}

fn chain(ids: &[String], test: impl Fn(&str) -> String) -> Vec<String> {
    let needs = |place: usize| ids[..place].last().map(|id| format!("needs = ['{id}']")).unwrap_or_default();
    ids.iter().enumerate().map(|(place, id)| format!("{id}\ntest = '{}'\n{}", test(id), needs(place))).collect()
}

fn run_to_the_end(lab: &Lab, tasks: &[String]) -> f64 {
    let file = lab.write("plan.toml", plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>()));
    let time = milliseconds(|| drop(lab.ok(&["run", "--orchestrator", "rules", "--plan", file.to_str().unwrap()])));
    assert_eq!(lab.events("task_landed").len(), tasks.len());
    time
}

fn rust_crate() -> Lab {
    let lab = connected(Lab::with("warm_lanes = 4\nsetup = 'cargo fetch'\ncheck = 'cargo test -q'").with_cargo());
    lab.write("my repo/Cargo.toml", MANIFEST);
    lab.write("my repo/src/lib.rs", "");
    shell(&lab, "echo target >.gitignore; cargo fetch -q; git add -A; git commit -qm Start");
    lab
}

pub fn chained() {
    for (count, most) in [(6, 2.5), (20, 1.5)] {
        let (own, bare) = (rust_crate(), rust_crate());
        let ids: Vec<String> = (0..count).map(|number| format!("t{number}")).collect();
        ids.iter().for_each(|id| own.script(id, &format!("{EDIT}cargo test -q && finish")));
        let in_one_checkout = ids.iter().map(|id| shell(&bare, &format!("name={id}{EDIT}cargo test -q"))).sum();
        let in_lanes = run_to_the_end(&own, &chain(&ids, |id| format!("cargo test -q --test {id}")));
        ratio(
            &format!("{count} chained tasks in a crate, against one checkout"),
            [in_lanes, in_one_checkout],
            "ms",
            most,
        );
        print_steps(&own, &ids);
    }
}

/// Where the time of a task goes, as medians.
fn print_steps(lab: &Lab, ids: &[String]) {
    let events = lab.events("");
    let find = |kind: &str, id: &str| events.iter().find(|event| event["kind"] == kind && event["task"] == id).unwrap();
    for (step, from, to) in [
        ("its lane", "task_dispatched", "message_delivered"),
        ("its Worker's turn", "message_delivered", "report_stored"),
        ("its gates and proof", "report_stored", "task_submitted"),
        ("its landing", "task_submitted", "task_landed"),
    ] {
        println!("  {step}: {:.0} ms", median(ids.iter().map(|id| between(find(from, id), find(to, id))).collect()));
    }
}

pub fn warm() {
    let install = "npm ci --prefer-offline --no-audit --no-fund";
    // Only lanes are set up, since the other checkouts are not what is measured.
    let lab = connected(Lab::with(&format!("warm_lanes = 4\nsetup = 'case $PWD in */lanes/*) {install};; esac'")));
    ["node", "npm"]
        .iter()
        .for_each(|tool| symlink(which::which(tool).unwrap(), lab.root.join("tools").join(tool)).unwrap());
    lab.write("my repo/package.json", r#"{"name": "shop"}"#);
    let adding = format!("echo node_modules >.gitignore; npm install --no-audit --silent {}", PACKAGES.join(" "));
    shell(&lab, &format!("{adding}; git add -A; git commit -qm Start"));
    let packages = lab.read("my repo/package-lock.json").matches("\"node_modules/").count();
    assert!(packages >= 300);

    let ids: Vec<String> = (0..8).map(|number| format!("t{number}")).collect();
    ids.iter().for_each(|id| lab.script(id, "test -d node_modules/jest && commit $name.txt && finish"));
    run_to_the_end(&lab, &chain(&ids, |id| format!("test -f {id}.txt")));
    let briefs = lab.events("message_delivered");
    let spans = lab.events("task_dispatched").into_iter().skip(1).map(|dispatched| {
        between(&dispatched, briefs.iter().find(|brief| brief["task"] == dispatched["task"]).unwrap())
    });
    let bare =
        |id: &String| shell(&lab, &format!("git worktree add -q ../bare/{id}; cd ../bare/{id}; {install} --silent"));
    let times = [median(spans.collect()), median(ids[..3].iter().map(bare).collect())];
    ratio(
        &format!("from dispatch to brief with {packages} packages, against worktree add and npm ci"),
        times,
        "ms",
        0.1,
    );
}
