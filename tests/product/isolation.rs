//! A gate tests the lane, never the owner's checkout.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::lab::{Lab, has, projects::Project, red, text};

const NO_RETRY: &str = "[retries]\ngate = 0";

/// Runs two tasks with this test, and asserts that the one which runs `breaking` fails it and the other lands.
#[track_caller]
fn assert_tests_the_lane(lab: &Lab, test: &str, breaking: &str) {
    lab.script("bad", &format!("{breaking}; commit bad.txt; finish"));
    lab.lead(&[&format!("bad\ntest = '{test}'"), &format!("good\ntest = '{test}'")]);
    lab.ok(&["task", "dispatch", "bad"]);
    let checks = red(&lab.await_status("bad", "in_review"));
    assert!(checks.len() == 1 && checks[0].starts_with("test"), "{test}: {checks:?}");
    lab.work_and_accept(&["good"]);
    lab.ok(&["task", "land"]);
}

fn with_tool(config: &str) -> Lab {
    let lab = Lab::with(&format!("{config}\n{NO_RETRY}"));
    let tool = lab.write("my repo/bin/tool", "#!/bin/sh\nexit 0\n");
    std::fs::set_permissions(tool, PermissionsExt::from_mode(0o755)).unwrap();
    lab.git(&["add", "bin"]);
    lab.commit(".gitignore", "local\n");
    lab
}

const BREAK_TOOL: &str = "printf '#!/bin/sh\\nexit 1\\n' >bin/tool";

#[test]
fn variables_search_paths_and_links_on_them_lead_to_the_lane() {
    for way in ["variable", "path", "link", "alias"] {
        let mut lab = with_tool("");
        let (bin, alias) = (lab.repo.join("bin"), lab.root.join("alias"));
        symlink(&lab.repo, &alias).unwrap();
        let path = format!("{}:{}", bin.display(), lab.env["PATH"]);
        let mut set = |name: &str, value: String| drop(lab.env.insert(name.into(), value));
        match way {
            "variable" => set("TOOLS", bin.display().to_string()),
            "path" => set("PATH", path),
            "link" => symlink(bin.join("tool"), lab.root.join("tools/tool")).unwrap(),
            _ => {
                set("TOOLS", alias.join("bin").display().to_string());
            }
        }
        assert_tests_the_lane(&lab, "\"${TOOLS:+$TOOLS/}tool\"", BREAK_TOOL);
    }
}

#[test]
fn links_and_scripts_among_the_included_files_lead_to_the_lane() {
    for test in ["local/link", "sh local/script"] {
        let lab = with_tool("");
        lab.commit(".worktreeinclude", "local\n");
        lab.write("my repo/local/script", format!("'{}/bin/tool'", lab.repo.display()));
        symlink(lab.repo.join("bin/tool"), lab.repo.join("local/link")).unwrap();
        assert_tests_the_lane(&lab, test, BREAK_TOOL);
    }
}

#[test]
fn a_path_from_the_home_folder_leads_to_the_lane() {
    let mut lab = with_tool("");
    lab.env.extend(
        [("HOME", lab.root.clone()), ("GIT_CONFIG_GLOBAL", lab.root.join("owner/.gitconfig"))]
            .map(|(name, path)| (name.into(), path.display().to_string())),
    );
    lab.commit(".worktreeinclude", "local\n");
    lab.write("my repo/local/script", "\"$HOME/my repo/bin/tool\" && \"${HOME}/my repo/bin/tool\"");
    assert_tests_the_lane(&lab, "sh local/script", BREAK_TOOL);
}

#[test]
fn lanes_share_no_cargo_target_folder_and_have_their_own_programs_first_on_the_path() {
    let mut lab = with_tool("path = ['bin']");
    let shared = lab.root.join("shared-target");
    lab.env.insert("CARGO_TARGET_DIR".into(), shared.display().to_string());
    assert_tests_the_lane(&lab, "echo \"$CARGO_TARGET_DIR\" >>\"$LAB/targets\"; tool", BREAK_TOOL);
    let targets = lab.read("targets");
    let targets: std::collections::BTreeSet<&str> = targets.lines().collect();
    assert!(
        targets.len() == 4 && !targets.contains(shared.to_str().unwrap()),
        "two lanes, the old code and the stage: {targets:?}"
    );
}

#[test]
fn a_variable_that_names_an_ignored_file_of_data_still_finds_it() {
    let mut lab = with_tool("");
    let key = lab.write("my repo/local/key.pem", "secret");
    lab.env.insert("KEY_FILE".into(), key.display().to_string());
    assert_tests_the_lane(&lab, "grep -q secret \"$KEY_FILE\" && bin/tool", BREAK_TOOL);
}

#[test]
fn what_cannot_be_redirected_is_named_and_nothing_lands() {
    let linking = with_tool("setup = 'ln -sfn \"$LAB/my repo/local\" local'");
    linking.write("my repo/local/.keep", "");
    symlink("../bin", linking.repo.join("local/package")).unwrap();
    linking.rule(&["a\ntest = 'local/package/tool'"]);
    has(
        text(&linking.await_holdup("a", "environment")["detail"]),
        &["local is a link to", "local/package is a link to"],
    );

    let naming = with_tool("");
    naming.rule(&[&format!("a\ntest = 'cd \"{}\" && bin/tool'", naming.repo.display())]);
    has(text(&naming.await_holdup("a", "environment")["detail"]), &["my repo, and so would test that checkout"]);
    assert_eq!((linking.turns("a"), naming.turns("a")), (1, 1));
}

#[test]
fn a_worker_that_links_its_lane_to_the_owners_code_is_corrected() {
    let lab = with_tool("");
    lab.script("a", "ln -s \"$LAB/my repo/bin\" local; commit a.txt; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["nothing leads back into canonical", "local is a link to"]);
}

/// A lab whose project has an editable install in a virtual environment at `place`.
fn with_venv(config: &str, place: &str) -> (Lab, String) {
    let lab = Project::Python.lay_out(Lab::with(&format!("{config}\n{NO_RETRY}")));
    let venv = lab.root.join(place).display().to_string();
    let install =
        lab.command("sh", &["-c", "python3 -m venv \"$0\" && \"$0/bin/python\" -m pip install -e .", &venv]).output();
    assert!(install.as_ref().unwrap().status.success(), "{install:?}");
    (lab, venv)
}

fn activate(lab: &mut Lab, venv: &str) {
    let path = format!("{venv}/bin:{}", lab.env["PATH"]);
    lab.env.extend([("VIRTUAL_ENV".into(), venv.into()), ("PATH".into(), path)]);
}

const BREAK_SHOP: &str = "sed -i 's/40 + 2/41/' src/shop/__init__.py";

#[test]
#[ignore = "needs Python"]
fn an_active_venv_with_an_editable_install_imports_the_lanes_code() {
    for (place, test, breaking) in [
        ("my repo/.venv", "python -m unittest discover -s tests", BREAK_SHOP),
        ("owner/venv", "shop | grep 42", BREAK_SHOP),
        ("my repo/.venv", "python -I -c \"import shop\"", "git rm -rq src; rm -rf src"),
    ] {
        let (mut lab, venv) = with_venv("", place);
        activate(&mut lab, &venv);
        assert_tests_the_lane(&lab, test, breaking);
    }
}

#[test]
#[ignore = "needs Python"]
fn the_stage_runs_no_bytecode_of_another_commit() {
    // The fixed modification time imitates two checkouts within one second, which Python's cache cannot tell apart.
    let check = "touch -t 202001010000 src/shop/__init__.py; PYTHONPATH=src python3 -m unittest discover -s tests";
    let lab = Project::Python.lay_out(Lab::with(&format!("check = '{check}'")));
    lab.script(
        "b",
        "[ $TURN = 1 ] || await never; sed -i 's/40 + 2/40 - 2/' src/shop/__init__.py; commit b.txt; finish",
    );
    lab.rule(&["a", "b\nneeds = ['a']"]);
    has(lab.turn("b", 2), &["38 != 42"]);
}

#[test]
#[ignore = "needs Python"]
fn a_venv_that_is_copied_into_the_lane_imports_the_lanes_code() {
    for test in [
        ".venv/bin/python -m unittest discover -s tests",
        ".venv/bin/shop | grep 42",
        ". .venv/bin/activate && shop | grep 42",
    ] {
        let (lab, _) = with_venv("", "my repo/.venv");
        lab.commit(".worktreeinclude", ".venv\n");
        assert_tests_the_lane(&lab, test, BREAK_SHOP);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_setup_that_installs_into_the_active_venv_leaves_the_owners_pointing_at_the_owners_code() {
    let (mut lab, venv) = with_venv("setup = 'python -m pip install -e .'", "owner/venv");
    activate(&mut lab, &venv);
    assert_tests_the_lane(&lab, "shop | grep 42", BREAK_SHOP);
    let found =
        lab.command(&format!("{venv}/bin/python"), &["-c", "import shop; print(shop.__file__)"]).output().unwrap();
    has(String::from_utf8(found.stdout).unwrap(), &["my repo/src/shop"]);
}

#[test]
#[ignore = "needs Python"]
fn an_editable_install_of_the_users_imports_the_lanes_code_and_one_that_setup_copies_is_named() {
    let lab = Project::Python.lay_out(Lab::with(NO_RETRY));
    let site = lab.command("python3", &["-m", "site", "--user-site"]).output().unwrap().stdout;
    lab.write(format!("{}/shop.pth", str::from_utf8(&site).unwrap().trim()), format!("{}/src\n", lab.repo.display()));
    assert_tests_the_lane(&lab, "python3 -m unittest discover -s tests", BREAK_SHOP);

    let (lab, venv) = with_venv("", "owner/venv");
    assert_tests_the_lane(&lab, &format!("{venv}/bin/shop | grep 42"), BREAK_SHOP);

    let (lab, _) = with_venv("setup = 'cp -R \"$LAB/my repo/.venv\" .'", "my repo/.venv");
    lab.rule(&["a\ntest = '.venv/bin/shop'"]);
    has(
        text(&lab.await_holdup("a", "environment")["detail"]),
        &["_shop.pth is an editable install of the owner's checkout"],
    );
}
