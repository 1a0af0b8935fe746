//! What a Worker may write, and where.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::lab::{Lab, has, list, red, text};

const NO_RETRY: &str = "[retries]\ngate = 0";

fn recovery_refs(lab: &Lab) -> Vec<String> {
    lab.git(&["for-each-ref", "--format=%(refname)", "refs/nightcrew/recovery"]).lines().map(str::to_owned).collect()
}

#[test]
fn every_kind_of_change_outside_the_editable_paths_is_saved_reverted_and_listed() {
    let lab = Lab::new();
    let files = [
        "edited",
        "deleted",
        "renamed",
        "mode",
        "linked",
        "hidden",
        "masked",
        "folder/inner",
        "src/fixed",
        "nightcrew.toml",
    ];
    files.iter().for_each(|file| lab.commit(file, "# as it was\n"));
    lab.commit("src/leaving", "It is moved out of the editable paths.\n");
    lab.write("outside/inner", "not the lane's\n");
    lab.script(
        "a",
        r#"
        [ $TURN = 1 ] || { finish; exit; }
        git rm -q deleted; git mv src/leaving left; git mv renamed src/moved; chmod +x mode; echo 'gates.x = "true"' >nightcrew.toml
        echo committed >masked; echo new >src/fixed; commit src/a.txt
        git show HEAD~:masked >masked; echo uncommitted >edited; echo new >"$(printf 'odd \n\377*')"
        ln -sf /etc/hostname linked; rm -r folder; ln -s "$LAB/outside" folder
        git update-index --assume-unchanged hidden; echo unseen >hidden
        echo secret >.gitignore; echo ignored >secret
        git init -q nested; (cd nested; commit own)
        finish"#,
    );
    lab.lead(&["a\ntest = 'test -f src/a.txt'\nedit = ['src']\nread = ['src/fixed']"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_eq!(red(&lab.await_status("a", "in_review")), [""; 0]);

    let [saved] = &recovery_refs(&lab)[..] else { panic!("one ref for one look") };
    let correction = lab.turn("a", 2);
    has(
        &correction,
        &files.map(|file| format!("{file},")).iter().map(|name| name.trim_end_matches("fixed,")).collect::<Vec<_>>(),
    );
    has(&correction, &["src/fixed", ".gitignore", "secret", "nested", "odd", saved]);
    let lane = lab.lane("a");
    files.iter().for_each(|file| assert_eq!(lab.read(lane.join(file)), "# as it was\n", "{file}"));
    assert_eq!(fs::metadata(lane.join("mode")).unwrap().permissions().mode() & 0o111, 0);
    assert_eq!((lab.read("outside/inner").as_str(), lane.join("secret").exists()), ("not the lane's\n", false));

    // The newest commit of the ref has what a .gitignore hid. Its second parent has the rest.
    let show = |what: &str| lab.git(&["show", &format!("{saved}{what}")]);
    assert_eq!(
        [":secret", "^2:edited", "^2:hidden", "^2^:masked"].map(show),
        ["ignored", "uncommitted", "unseen", "committed"]
    );
    let moved = correction.split("was moved to ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(lab.read(format!("{moved}/nested/own")), "own\n");

    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    assert_eq!(lab.git(&["diff", "--name-only", "main^", "main"]), "src/a.txt\nsrc/moved");
}

#[test]
fn a_turn_without_a_report_is_looked_at_too_and_a_crash_does_not_lose_what_was_found() {
    let lab = Lab::with(NO_RETRY);
    lab.script("a", "[ $TURN = 1 ] && { echo mine >README; exit; }; cp README \"$LAB/seen\"; commit a.txt; finish");
    lab.lead(&["a\nread = ['README']"]);
    let fault = lab.write(lab.home.join("faults/ran-confine_lane"), "kill");
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["boundary", "README"]);
    has(lab.turn("a", 2), &["] boundary from host", "README"]);
    assert_eq!((fault.exists(), lab.read("seen").as_str()), (false, "start\n"));
    lab.refused("gate_red", &["task", "accept", "a"]);
    assert_eq!(lab.git(&["show", &format!("{}:README", recovery_refs(&lab)[0])]), "mine");
}

#[test]
fn a_worker_cannot_weaken_its_gates_or_replace_its_git_file() {
    let lab = Lab::with(NO_RETRY);
    lab.commit("nightcrew.toml", "[gates]\nlint = 'false'\n");
    lab.script("a", "printf \"[gates]\\nlint = 'true'\\n\" | tee \"$LAB/my repo/nightcrew.toml\" >nightcrew.toml; commit a.txt; rm .git; git init -q; finish");
    lab.lead(&["a\ngates = ['lint']"]);
    lab.ok(&["task", "dispatch", "a"]);
    let task = lab.await_status("a", "in_review");
    has(red(&task).join("\n"), &["lint false", ".git, nightcrew.toml", "was moved to"]);
    assert_eq!(lab.git(&["diff", "--name-only", "main", text(&task["report"]["commit"])]), "a.txt");
    has(
        lab.await_inbox("report"),
        &["changed in canonical since this attempt began, by you or by an agent: nightcrew.toml"],
    );
}

#[test]
fn a_git_config_that_is_only_written_anew_is_not_reported_as_changed() {
    let lab = Lab::new();
    lab.script("a", "git branch spare; git branch -qD spare; commit a.txt; finish");
    lab.script("b", "git config alias.st status; commit b.txt; finish");
    lab.lead(&["a", "b"]);
    let is_reported = |id: &str| {
        lab.ok(&["task", "dispatch", id]);
        lab.await_status(id, "in_review").to_string().contains("by you or by an agent: .git/config")
    };
    assert_eq!(["a", "b"].map(is_reported), [false, true]);
}

#[test]
fn what_setup_left_and_what_was_merged_from_the_destination_is_not_the_workers() {
    let lab = Lab::with("setup = 'echo installed >>README'");
    lab.script("a", r#"case $TURN in
        1) echo a >a.txt; git add a.txt; git commit -qm A; mark begun; await moved; git merge -q --no-commit --no-ff main;;
        *) git commit -qm Merge; git checkout README; finish;;
        esac"#);
    lab.lead(&["a\nedit = ['a.txt']"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("begun");
    lab.commit("other", "the owner's\n");
    lab.mark("moved");
    assert_eq!(red(&lab.await_status("a", "in_review")), [""; 0]);
    assert_eq!((lab.turns("a"), recovery_refs(&lab).len()), (2, 0));
}

#[test]
fn a_path_that_leaves_the_repository_or_is_protected_is_refused() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    for (flag, path) in [
        ("--edit", "../x"),
        ("--read", "/etc"),
        ("--read", "a/../../*"),
        ("--edit", "{a,../b}"),
        ("--edit", "~/x"),
        ("--edit", "./nightcrew.toml"),
        ("--edit", ".git/hooks"),
    ] {
        lab.refused("invalid_plan", &["task", "edit", "a", flag, path]);
    }
}

#[test]
fn one_worker_has_canonical_to_itself_and_lanes_wait_for_its_verdict() {
    let lab = Lab::new();
    lab.script(
        "b",
        "[ $TURN = 1 ] && { await go; echo x >README; } || git checkout -q HEAD~ README; commit b.txt; finish",
    );
    lab.lead(&["a", "b\nedit = ['b.txt']", "c"]);
    lab.write("my repo/draft", "the owner's\n");
    lab.ok(&["task", "dispatch", "b", "--canonical"]);
    has(text(&lab.await_status("b", "blocked")["detail"]), &["uncommitted work", "draft"]);
    fs::remove_file(lab.repo.join("draft")).unwrap();

    assert_eq!(lab.ok(&["task", "dispatch", "b", "--canonical"])["lane"], json!(null));
    lab.refused("canonical_busy", &["task", "dispatch", "c", "--canonical"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    has(lab.refused("canonical_busy", &["task", "accept", "a"]), &["Task b"]);
    lab.mark("go");
    assert_eq!(red(&lab.await_status("b", "in_review")), [""; 0]);
    has(lab.turn("b", 2), &["README", "reverts nothing"]);
    has(lab.words(&["task", "diff", "b"]), &["b.txt"]);
    lab.refused("canonical_busy", &["task", "accept", "a"]);

    assert_eq!(lab.ok(&["task", "accept", "b"])["merge"], lab.git(&["rev-parse", "main"]));
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    lab.ok(&["team", "close", "--yes"]);
    assert_eq!(
        (lab.git(&["ls-files"]).as_str(), lab.git(&["status", "--porcelain"]).as_str()),
        ("README\na.txt\nb.txt", "")
    );
    assert!(list(&lab.ok(&["lane", "list"])).is_empty());
}
