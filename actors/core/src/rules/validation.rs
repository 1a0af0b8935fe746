//! What is wrong with a plan. Every fault is listed at once, so that one correction is enough.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path},
};

use crate::{
    ids::{TaskId, is_plain_name},
    limits,
    prompts::listed,
    state::{Settings, Status, TaskSpec, Team},
};

pub(super) const TEST_GATE: &str = "test";
pub(super) const COMMITTED_GATE: &str = "committed";
pub(super) const FILES_GATE: &str = "files";
const BUILT_IN_GATES: [&str; 3] = [TEST_GATE, COMMITTED_GATE, FILES_GATE];

pub fn is_built_in_gate(name: &str) -> bool {
    BUILT_IN_GATES.contains(&name)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The task's place in the list that was checked.
    pub index: usize,
    pub text: String,
}

/// Faults that not even a draft may have.
pub fn field_faults(specs: &[TaskSpec]) -> Vec<Fault> {
    let mut seen = BTreeSet::new();
    let mut faults = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        let mut found = faults_of(spec);
        if !spec.id.0.is_empty() && !seen.insert(spec.id.0.to_lowercase()) {
            found.push("an earlier task has this id; give it its own".into());
        }
        let name = if spec.id.0.is_empty() { format!("number {}", index + 1) } else { format!("{:.80}", spec.id.0) };
        faults.extend(found.into_iter().map(|fault| Fault { index, text: format!("task {name}: {fault}") }));
    }
    faults
}

fn faults_of(spec: &TaskSpec) -> Vec<String> {
    let blank = |text: &String| text.trim().is_empty();
    let leaves = |path: &String| blank(path) || Path::new(path).components().any(|part| !is_inside(part));
    let size = serde_json::to_vec(spec).map_or(0, |bytes| bytes.len());
    let too_long = format!("it has {size} bytes and the limit is {}; move the long part into a file", limits::TEXT);
    let rules = [
        (!is_plain_name(&spec.id.0), "`id` needs up to 64 letters, digits, - and _, like id = \"csv-writer\""),
        (
            spec.criteria.is_empty() || spec.criteria.iter().any(blank),
            "`criteria` is missing or has a blank entry; write criteria = [\"Quotes fields that contain commas\"]",
        ),
        (blank(&spec.test), "`test` is missing; give a shell command, like test = \"cargo test csv\""),
        (spec.test.len() > limits::COMMAND, "`test` is over 64 KiB; move it into a script"),
        (blank(&spec.role), "`role` is missing; say who does the work, like role = \"builder\""),
        (
            blank(&spec.guidance),
            "`guidance` is missing; say how to work, like guidance = \"Follow the existing style.\"",
        ),
        (
            spec.personality.split_whitespace().count() != 1,
            "`personality` must be one word, like personality = \"careful\"",
        ),
        (
            spec.files.iter().chain(&spec.edit).any(leaves),
            "`files` and `edit` take paths inside the repository, like \"src/csv.rs\"",
        ),
        (size > limits::TEXT, &too_long),
    ];
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, fault)| fault.to_owned()).collect()
}

fn is_inside(part: Component<'_>) -> bool {
    matches!(part, Component::Normal(_) | Component::CurDir)
}

/// Faults that a draft may have and an approved plan may not.
pub(super) fn plan_faults(team: &Team) -> Vec<String> {
    let mut faults = Vec::new();
    for task in team.tasks_in_order().into_iter().filter(|task| task.status != Status::Cancelled) {
        let unknown = task.spec.needs.iter().filter(|need| team.find_task(&need.0).is_none());
        let found = unknown.map(|need| format!("it needs {:.80}, which is no task", need.0));
        let found = found.chain(setting_faults(&task.spec, &team.charter.settings));
        faults.extend(found.map(|fault| format!("task {}: {fault}", task.spec.id)));
    }
    faults.extend(cycles(team).into_iter().map(|cycle| format!("these tasks need each other in a cycle: {cycle}")));
    if team.tasks.is_empty() {
        faults.push("the plan has no task".into());
    }
    faults
}

fn setting_faults(spec: &TaskSpec, settings: &Settings) -> Vec<String> {
    let gates = || BUILT_IN_GATES.into_iter().chain(settings.gates.keys().map(String::as_str));
    let unknown = spec.gates.iter().filter(|gate| !gates().any(|known| known.eq_ignore_ascii_case(gate)));
    let mut faults: Vec<String> =
        unknown.map(|gate| format!("unknown gate {gate:.80}; gates: {}", listed(gates()))).collect();
    if let Some(name) = spec.provider.as_ref().filter(|name| !settings.providers.contains_key(&name.to_lowercase())) {
        faults.push(format!("unknown provider {name:.80}; providers: {}", listed(settings.providers.keys())));
    }
    faults
}

/// A depth-first walk with its own stack, since a chain of tasks can be thousands long.
fn cycles(team: &Team) -> Vec<String> {
    let mut on_path: BTreeMap<&TaskId, bool> = BTreeMap::new();
    let mut found = Vec::new();
    for root in team.tasks_in_order() {
        if on_path.contains_key(&root.spec.id) {
            continue;
        }
        on_path.insert(&root.spec.id, true);
        let mut path = vec![(&root.spec.id, root.spec.needs.iter())];
        while let Some((id, needs)) = path.last_mut() {
            let Some(need) = needs.next() else {
                on_path.insert(id, false);
                path.pop();
                continue;
            };
            let Some(next) = team.find_task(&need.0).map(|task| &task.spec) else { continue };
            match on_path.get(&next.id) {
                Some(true) => {
                    let ring = path.iter().map(|(id, _)| *id).skip_while(|id| **id != next.id).chain([&next.id]);
                    found.push(ring.map(|id| id.0.as_str()).collect::<Vec<_>>().join(" -> "));
                }
                Some(false) => {}
                None => {
                    on_path.insert(&next.id, true);
                    path.push((&next.id, next.needs.iter()));
                }
            }
        }
    }
    found
}
