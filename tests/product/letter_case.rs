//! Files whose names differ only in letter case. Git sets `core.ignorecase` where the file system cannot tell them apart.

use crate::lab::{Lab, has};

#[test]
fn a_repository_with_two_such_files_is_refused_unless_a_sparse_checkout_leaves_one_out() {
    let lab = Lab::new();
    lab.git(&["config", "core.ignorecase", "true"]);
    let file = format!("100644,{},Readme", lab.git(&["rev-parse", "HEAD:README"]));
    lab.git(&["-c", "core.ignorecase=false", "update-index", "--add", "--cacheinfo", &file]);
    lab.git(&["commit", "-qm", "Add its twin"]);
    has(lab.refused("bad_name", &["run", "Goal", "--detach"]), &["README and Readme", "case-sensitive volume"]);
    lab.git(&["update-index", "--skip-worktree", "Readme"]);
    lab.ok(&["run", "Goal", "--detach"]);
}

#[test]
fn of_two_lanes_that_add_such_files_the_second_goes_back_to_its_worker() {
    let lab = Lab::new();
    lab.git(&["config", "core.ignorecase", "true"]);
    lab.script("a", "commit notes.txt; commit a.txt; finish");
    lab.script("b", "[ $TURN = 1 ] || await never; commit Notes.txt; commit b.txt; finish");
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    lab.output(&["task", "land"]);
    has(lab.turn("b", 2), &["cannot tell Notes.txt from notes.txt"]);
    assert_eq!(lab.git(&["ls-files"]), "README\na.txt\nnotes.txt");
}
