//! What is wrong with a plan. Every fault is listed at once, so that one correction is enough.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    ids::{TaskId, is_plain_name},
    limits,
    paths::{is_protected, leaves_the_repository, tidy},
    prompts::unknown_kind,
    refusal::{Code, Refusal},
    rules::gates::BUILT_IN_GATES,
    state::{Settings, Status, Task, TaskSpec, Team},
    text::{counted, listed},
};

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
    // A command task has no agent to brief, and its exit status is its test, so it needs fewer fields.
    let is_agents = spec.run.is_none();
    let size = serde_json::to_vec(spec).map_or(0, |bytes| bytes.len());
    let too_long = format!("it has {size} bytes and the limit is {}; move the long part into a file", limits::TEXT);
    let is_unfit = |path: &&String| leaves_the_repository(path) || path.starts_with('!');
    let unfit = spec.files.iter().chain(&spec.edit).chain(&spec.read).chain(&spec.undoes).chain(&spec.rewrites_tests).find(is_unfit).map(|path| {
    format!("\"{path:.200}\" does not fit: `files`, `edit`, `read`, `undoes` and `rewrites_tests` take paths inside the repository, like \"src/csv.rs\", and no ! in front")
});
    let rules = [
        (!is_plain_name(&spec.id.0), "`id` needs up to 64 letters, digits, - and _, like id = \"csv-writer\""),
        (
            (is_agents && spec.criteria.is_empty()) || spec.criteria.iter().any(blank),
            "`criteria` is missing or has a blank entry; write criteria = [\"Quotes fields that contain commas\"]",
        ),
        (is_agents && blank(&spec.test), "`test` is missing; give a shell command, like test = \"cargo test csv\""),
        (
            [&spec.test]
                .into_iter()
                .chain(&spec.run)
                .chain(&spec.unless)
                .any(|command| command.len() > limits::COMMAND),
            "a command is over 64 KiB; move it into a script",
        ),
        (is_agents && blank(&spec.role), "`role` is missing; say who does the work, like role = \"builder\""),
        (
            is_agents && blank(&spec.guidance),
            "`guidance` is missing; say how to work, like guidance = \"Follow the existing style.\"",
        ),
        (
            is_agents && spec.personality.split_whitespace().count() != 1,
            "`personality` must be one word, like personality = \"careful\"",
        ),
        (unfit.is_some(), unfit.as_deref().unwrap_or_default()),
        (
            spec.edit.iter().any(|path| is_protected(&tidy(path))),
            "`edit` names .git, nightcrew.toml or .worktreeinclude, which only the owner changes",
        ),
        (size > limits::TEXT, &too_long),
    ];
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, fault)| fault.to_owned()).collect()
}

/// Faults that a draft may have and an approved plan may not.
pub fn plan_faults(team: &Team) -> Vec<String> {
    let (cancelled, kept): (Vec<&Task>, Vec<&Task>) =
        team.plan_in_order().into_iter().partition(|task| task.status == Status::Cancelled);
    let [kept, cancelled] = [kept, cancelled].map(|tasks| tasks.into_iter().map(|task| &task.spec).collect::<Vec<_>>());
    let mut faults = graph_faults(&kept, &cancelled, &team.config.settings);
    faults.extend(
        kept.iter()
            .enumerate()
            .filter(|_| !team.workflow().dispatches_tasks)
            .filter_map(|(place, spec)| pair_fault(spec, &kept[place + 1..])),
    );
    faults
}

fn pair_fault(spec: &TaskSpec, later: &[&TaskSpec]) -> Option<String> {
    let fault = match spec.needs.iter().find(|need| later.iter().any(|other| other.id.0.eq_ignore_ascii_case(&need.0)))
    {
        Some(need) => format!("it needs {need}, which comes later; a pair does its tasks in their order"),
        None if [&spec.run, &spec.unless, &spec.go, &spec.peer, &spec.provider, &spec.model]
            .iter()
            .any(|field| field.is_some())
            || !spec.skills.is_empty() =>
        {
            "a pair's task has no run, unless, go, peer, provider, model or skills".into()
        }
        None => return None,
    };
    Some(format!("task {}: {fault}", spec.id))
}

/// Finds unknown dependencies, unknown settings and cycles. `cancelled` tasks may be depended on, but are not checked.
pub fn graph_faults(specs: &[&TaskSpec], cancelled: &[&TaskSpec], settings: &Settings) -> Vec<String> {
    let known: BTreeMap<String, &TaskSpec> =
        specs.iter().chain(cancelled).map(|spec| (spec.id.0.to_lowercase(), *spec)).collect();
    let mut faults = Vec::new();
    for spec in specs {
        let unknown = spec.needs.iter().filter(|need| !known.contains_key(&need.0.to_lowercase()));
        let found = unknown
            .map(|need| format!("it needs {:.80}, which is no task", need.0))
            .chain(setting_faults(spec, settings));
        faults.extend(found.map(|fault| format!("task {:.80}: {fault}", spec.id.0)));
    }
    faults.extend(
        cycles(specs, &known).into_iter().map(|cycle| format!("these tasks need each other in a cycle: {cycle}")),
    );
    if known.is_empty() {
        faults.push("the plan has no task".into());
    }
    faults
}

fn setting_faults(spec: &TaskSpec, settings: &Settings) -> Vec<String> {
    let gates = || BUILT_IN_GATES.into_iter().chain(settings.gates.keys().map(String::as_str));
    let unknown = spec.gates.iter().filter(|gate| !gates().any(|known| known.eq_ignore_ascii_case(gate)));
    let mut faults: Vec<String> =
        unknown.map(|gate| format!("unknown gate {gate:.80}; gates: {}", listed(gates()))).collect();
    faults.extend(spec.kind.as_deref().and_then(|kind| unknown_kind(settings, kind)));
    if let Some(name) = spec.provider.as_ref().filter(|name| {
        spec.peer.is_none() && settings.worker_peer.is_none() && !settings.providers.contains_key(&name.to_lowercase())
    }) {
        faults.push(format!("unknown provider {name:.80}; providers: {}", listed(settings.providers.keys())));
    }
    faults
}

/// A depth-first walk with its own stack, since a chain of tasks can be thousands long.
fn cycles<'a>(specs: &[&'a TaskSpec], known: &BTreeMap<String, &'a TaskSpec>) -> Vec<String> {
    let mut on_path: BTreeMap<&TaskId, bool> = BTreeMap::new();
    let mut found = Vec::new();
    for root in specs {
        if on_path.contains_key(&root.id) {
            continue;
        }
        on_path.insert(&root.id, true);
        let mut path = vec![(&root.id, root.needs.iter())];
        while let Some((id, needs)) = path.last_mut() {
            let Some(need) = needs.next() else {
                on_path.insert(id, false);
                path.pop();
                continue;
            };
            let Some(next) = known.get(&need.0.to_lowercase()) else { continue };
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

pub fn refuse_faults(faults: Vec<String>) -> Result<(), Refusal> {
    if faults.is_empty() {
        return Ok(());
    }
    Err(Code::InvalidPlan.because(
        format!("The plan has {}:\n- {}", counted(faults.len(), "fault"), faults.join("\n- ")),
        "Mend them all, with `nightcrew plan import FILE` or `nightcrew task edit ID --test COMMAND` and its other flags.",
    ))
}
