//! Finds the edits that may make a dispatched task easier to pass.

use super::KEY;
use crate::{
    api::{Code, EventKind, Refusal},
    paths::{Boundary, Paths, tidy},
    rules::step::Step,
    state::{Author, Status, Task, TaskSpec, Weakening},
    text::{clipped, listed},
};

/// How many weakenings a task keeps. The first ones stay, since they have the values that it was dispatched with.
const KEPT: usize = 20;
const VALUE_TEXT: usize = 2000;
/// Declaring a rewritten test never needs the owner, since the reviewer and the recap are shown the change itself.
const DECLARATION: &str = "rewrites_tests";

/// To be called before `new` replaces the task's spec.
pub fn record_weakening(step: &mut Step, by: &Author, new: &TaskSpec) -> Result<(), Refusal> {
    let (id, task) = (&new.id, &step.team.tasks[&new.id]);
    let fields = if task.attempts > 0 { weakened_fields(&task.spec, new) } else { Vec::new() };
    let after_red = !fields.is_empty() && follows_a_red_check(step, task);
    let guarded: Vec<&str> = fields.iter().map(|(field, ..)| *field).filter(|field| *field != DECLARATION).collect();
    if step.team.config.settings.strict && after_red && *by != Author::Owner && !guarded.is_empty() {
        let reason = format!(
            "Task {id} has had a red check, so under `strict` only the owner may weaken its {}.",
            listed(guarded)
        );
        let hint = "Have the work mended, or say why the check is wrong with `nightcrew ask TEXT`, naming the edit that the \
                    owner should make. You may add to a test, as OLD && MORE.";
        return Err(Code::NeedsOwner.because(reason, hint));
    }
    for (field, old, new) in fields {
        let [old, new] = [old, new].map(|value| clipped(&step.redacted(&value), VALUE_TEXT));
        let weakening = Weakening { at: step.now, by: by.to_string(), field: field.into(), old, new, after_red };
        step.task_event(id, EventKind::TaskWeakened, weakening.to_string());
        let kept = step.team.weakenings_mut(KEY, id);
        kept.truncate(KEPT - 1);
        kept.push(weakening);
    }
    Ok(())
}

/// A landed task's test runs in later waves, where it is red for another task.
fn follows_a_red_check(step: &Step, task: &Task) -> bool {
    let is_in_trouble = |other: &Task| !other.is_final() && (other.has_been_red || other.holdup.is_some());
    task.has_been_red
        || (matches!(task.status, Status::Done { .. }) && step.team.tasks.current().values().any(is_in_trouble))
}

/// Each field's name, with its old and its new value.
fn weakened_fields(old: &TaskSpec, new: &TaskSpec) -> Vec<(&'static str, String, String)> {
    let loses = |old: &[String], new: &[String]| {
        old.iter().any(|entry| !new.iter().any(|kept| kept.trim().eq_ignore_ascii_case(entry.trim())))
    };
    let command = |text: &str| if text.is_empty() { "none".to_owned() } else { format!("`{text}`") };
    let of_commands =
        |name, old: &str, new: &str, is_weaker: bool| is_weaker.then(|| (name, command(old), command(new)));
    let of_lists = |name, old: &[String], new: &[String], is_weaker: bool| {
        is_weaker.then(|| (name, format!("{old:?}"), format!("{new:?}")))
    };
    let [old_run, new_run, old_unless, new_unless] =
        [&old.run, &new.run, &old.unless, &new.unless].map(|text| text.as_deref().unwrap_or_default());
    let fields = [
        of_commands("test", &old.test, &new.test, !only_adds_to(&old.test, &new.test)),
        of_commands("run", old_run, new_run, old_run != new_run),
        of_commands("unless", old_unless, new_unless, !new_unless.is_empty() && old_unless != new_unless),
        of_lists("gates", &old.gates, &new.gates, loses(&old.gates, &new.gates)),
        of_lists("files", &old.files, &new.files, loses(&old.files, &new.files)),
        of_lists("criteria", &old.criteria, &new.criteria, loses(&old.criteria, &new.criteria)),
        of_lists("edit", &old.edit, &new.edit, widens_edit(old, new)),
        of_lists("read", &old.read, &new.read, !old.read.iter().all(|entry| Paths::new(&new.read).holds(&tidy(entry)))),
        of_lists("undoes", &old.undoes, &new.undoes, loses(&new.undoes, &old.undoes)),
        of_lists(
            DECLARATION,
            &old.rewrites_tests,
            &new.rewrites_tests,
            loses(&new.rewrites_tests, &old.rewrites_tests),
        ),
        (old.commits && !new.commits).then(|| ("commits", "true".into(), "false".into())),
        // Each proof is red where the other is green, so a change either way can get around a red check.
        (old.proof != new.proof).then(|| ("proof", old.proof.to_string(), new.proof.to_string())),
    ];
    fields.into_iter().flatten().collect()
}

/// Whether `new` can pass only if `old` does.
fn only_adds_to(old: &str, new: &str) -> bool {
    let (old, new) = (old.trim(), new.trim());
    let more = new.strip_prefix(old).and_then(|rest| rest.strip_prefix(" && ")).filter(|_| !old.contains('#'));
    old.is_empty()
        || old == new
        || more.is_some_and(|more| !more.contains("||") && !more.replace("&&", "").contains([';', '&', '\n']))
}

/// A glob is taken to be wider, unless it lies in a folder that could be changed before.
fn widens_edit(old: &TaskSpec, new: &TaskSpec) -> bool {
    let is_a_glob = |entry: &String| entry.contains(['*', '?', '[', '{']);
    let plain: Vec<String> = old.edit.iter().filter(|entry| !is_a_glob(entry)).cloned().collect();
    let is_wider = |entry: &String| {
        let path = tidy(entry);
        !Boundary::new(&old.edit, &old.read).allows(&path)
            || (is_a_glob(entry) && !old.edit.is_empty() && !Paths::new(&plain).holds(&path))
    };
    (new.edit.is_empty() && !old.edit.is_empty())
        || new.edit.iter().filter(|entry| !old.edit.contains(entry)).any(is_wider)
}
