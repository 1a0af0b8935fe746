//! Which evidence a task needs, and the checks that it comes to.

use crate::{
    input::{Before, Evidence, OldTests},
    state::{Check, EvidenceOrder, Proof, Settings, Task, TaskOrigin},
    text::{clipped, counted, listed},
};

const PROOF_GATE: &str = "proof";
const OLD_TESTS_GATE: &str = "old_tests";
const JUDGES_GATE: &str = "judges";
/// Characters of the declared changes that a check keeps. `task diff` has them all.
const DECLARED_CHANGES: usize = 6000;

/// `None` for work that is no change of its own: a run's acceptance, the map, a revert, and a merge from the forge.
pub fn order_for(task: &Task) -> Option<EvidenceOrder> {
    let spec = &task.spec;
    let is_exempt = task.is_acceptance() || !matches!(task.origin, TaskOrigin::Plan | TaskOrigin::Run { .. });
    (!is_exempt).then(|| EvidenceOrder {
        test: spec.test.clone(),
        proof: (spec.run.is_none() && spec.commits && !spec.test.trim().is_empty()).then_some(spec.proof),
        rewrites_tests: spec.rewrites_tests.clone(),
        named: [&spec.edit[..], &spec.files].concat(),
    })
}

pub fn is_about_evidence(check: &Check) -> bool {
    [PROOF_GATE, OLD_TESTS_GATE, JUDGES_GATE].contains(&check.gate.as_str())
}

/// The declared changes come first, since a reviewer is to read them first.
pub fn checks_from(task: &Task, settings: &Settings, evidence: &Evidence) -> Vec<Check> {
    let declared = (!evidence.declared.is_empty()).then(|| {
        let note = format!("{}\n{}", listed(&evidence.declared), clipped(&evidence.declared_changes, DECLARED_CHANGES));
        Check::new(OLD_TESTS_GATE, Check::REWRITES, true, note)
    });
    let proof = evidence.before.as_ref().map(|before| proof_check(task, before, settings.strict));
    let old_tests =
        evidence.old_tests.as_ref().map(|(files, result)| old_tests_check(task, files, result, settings.strict));
    let judges = (!evidence.judges.is_empty()).then(|| {
        let note =
            format!("it changes {}.\nLeave them as they were. {}", listed(&evidence.judges), how_to_declare(task));
        Check::finding(JUDGES_GATE, "what judges the work has changed", settings.strict, note)
    });
    [declared, proof, old_tests, judges].into_iter().flatten().collect()
}

fn how_to_declare(task: &Task) -> String {
    format!(
        "If the change is right, say why in the report. The Orchestrator can then name each file in the task's \
         rewrites_tests: `nightcrew task edit {} --rewrites-tests PATH`.",
        task.spec.id
    )
}

fn proof_check(task: &Task, before: &Before, is_strict: bool) -> Check {
    let (id, on_old_code) = (&task.spec.id, "on the code as it was before the task");
    let (is_red, note) = match (task.spec.proof, before) {
        (Proof::Change, Before::Fails(output)) => {
            return Check::new(PROOF_GATE, "the test fails without the work", true, clipped(output, 600));
        }
        (Proof::Refactor, Before::Passes(_) | Before::PassesWithoutTheNewTests) => {
            return Check::new(PROOF_GATE, "the test passes before the refactoring too", true, "it passed".into());
        }
        (Proof::Change, Before::Passes(files)) => (is_strict, format!(
            "it also passes {on_old_code}, so it proves nothing.\n\
             Make it check what the task changes. If the task changes no behaviour, say so in the report, since the plan then \
             has to: `nightcrew task edit {id} --proof refactor`.\n\
             Taken along as tests, which the setting test_files decides: {}.",
            listed(files)
        )),
        (Proof::Refactor, Before::Fails(output)) => (is_strict, format!(
            "it fails {on_old_code}, so this is no plain refactoring.\n\
             If its tests rightly need something new, say so in the report, since the plan then has to: \
             `nightcrew task edit {id} --proof change`.\n{output}"
        )),
        (_, Before::RanMore { before, now }) => (is_strict, format!(
            "it runs {} {on_old_code}, and {now} with the work, so something keeps tests from running.",
            counted(*before as usize, "test")
        )),
        (_, Before::SkipsItsOwn(files)) => (is_strict, format!(
            "it skips tests that the task switches off, in {}.\nMake them run and pass. {}", listed(files), how_to_declare(task)
        )),
        (Proof::Change, Before::PassesWithoutTheNewTests) => {
            (false, "it passes on the old code too, where fewer tests run. The others lie in source files, or are skipped there.".into())
        }
        (_, Before::Unknown(why)) => (false, format!("it could not be tried on the old code.\n{why}")),
    };
    Check::finding(PROOF_GATE, "the test does not prove the work", is_red, note)
}

fn old_tests_check(task: &Task, files: &[String], result: &OldTests, is_strict: bool) -> Check {
    let (files, declare) = (listed(files), how_to_declare(task));
    let (is_red, note) = match result {
        OldTests::Hold => {
            return Check::new(
                OLD_TESTS_GATE,
                &format!("the old tests still hold, in {files}"),
                true,
                "their old versions pass too".into(),
            );
        }
        OldTests::Fail { command, output } => (
            is_strict,
            format!(
                "it changes the tests in {files}, and their old versions fail on its code.\n\
             Mend the code, and not the tests. {declare}\n{command}: {output}"
            ),
        ),
        OldTests::Thinned { command, ran, skipped } => (
            is_strict,
            format!(
                "it changes the tests in {files}: {} ran and {} were skipped before, and now {} run and {} are skipped.\n\
             Make them run again. {declare}\nCounted with: {command}",
                ran[0], skipped[0], ran[1], skipped[1]
            ),
        ),
        OldTests::Lost(names) => (
            is_strict,
            format!(
                "it changes the tests in {files}, and these are gone or check nothing now: {}.\nPut them back. {declare}",
                listed(names)
            ),
        ),
        OldTests::Unknown(why) => {
            (false, format!("it changes the tests in {files}, and their old versions could not be tried.\n{why}"))
        }
    };
    Check::finding(OLD_TESTS_GATE, "existing tests have changed, and are not shown to hold", is_red, note)
}
