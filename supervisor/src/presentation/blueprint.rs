//! Blueprints and their runs.

use jiff::Timestamp;
use nightcrew_core::{
    api::view::BlueprintView,
    counted,
    state::{PhaseKind, RunPhase, RunRecord, RunState},
};
use nightcrew_schedules::Wait;

use super::{
    text::{enabled_or_disabled, first_line, indented, table},
    time::local_time,
    tone::Tone,
};

pub fn rows(all: &[BlueprintView]) -> String {
    table(all.iter().map(|view| {
        let (run, _) = latest_run(view, |at| local_time(at, "%a %F %R"));
        [
            view.name.clone(),
            enabled_or_disabled(view.enabled).into(),
            counted(view.tasks.len(), "task"),
            run,
            first_line(&view.goal),
        ]
    }))
}

/// The run in progress, or else the last one. `when` puts that one's time into words.
pub fn latest_run(view: &BlueprintView, when: impl FnOnce(Timestamp) -> String) -> (String, Tone) {
    match (view.running, &view.last) {
        (Some(number), _) => (format!("run {number} is running"), Tone::Busy),
        (None, Some(last)) => {
            let tone = if last.state == RunState::Accepted { Tone::Good } else { Tone::Bad };
            (format!("run {} {}, {}", last.number, last.state, when(last.at)), tone)
        }
        (None, None) => ("has never run".into(), Tone::Faint),
    }
}

pub fn history(runs: &[RunRecord]) -> String {
    if runs.is_empty() { "It has never run.".into() } else { runs.iter().map(run).collect::<Vec<_>>().join("\n") }
}

pub fn run(run: &RunRecord) -> String {
    let took =
        run.ended_at.map(|end| format!(", took {}", Wait::spanning(run.started_at, end).rounded())).unwrap_or_default();
    let used = if run.usage.turns == 0 { "no model turn".into() } else { run.usage.to_string() };
    let detail = if run.detail.is_empty() {
        String::new()
    } else {
        format!("; {}", run.detail.lines().next().unwrap_or_default().trim_end_matches(':'))
    };
    let phases: String = run.phases.iter().map(phase).collect();
    format!(
        "Run {} of {}: {}{detail}\n  Started by {} on {}{took}; {used}\n{}",
        run.number,
        run.blueprint,
        run.state,
        run.by,
        local_time(run.started_at, "%a %F %T"),
        indented(&phases, 2)
    )
}

fn phase(phase: &RunPhase) -> String {
    let retries = [
        (phase.attempts.saturating_sub(1), "further attempt"),
        (phase.corrections, "correction"),
        (phase.bounces, "bounce"),
    ];
    let mut facts: Vec<String> = phase
        .started_at
        .zip(phase.stopped_at)
        .map(|(from, to)| Wait::spanning(from, to).rounded().to_string())
        .into_iter()
        .collect();
    facts.extend(retries.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count as usize, noun)));
    facts.extend((phase.kind == PhaseKind::Agent && phase.usage.turns > 0).then(|| phase.usage.to_string()));
    let evidence = phase.checks.iter().map(|check| {
        let note = if check.ok && !matches!(check.gate.as_str(), "run" | "canonical") { "" } else { &check.note };
        format!(
            "{} {}: {}\n{}",
            if check.ok { "ok " } else { "RED" },
            check.gate,
            first_line(&check.item),
            indented(note, 6)
        )
    });
    let detail = if phase.checks.iter().all(|check| check.ok) { phase.detail.as_str() } else { "" };
    let body = [facts.join(", "), detail.to_owned(), phase.summary.clone().unwrap_or_default(), evidence.collect()];
    format!("{} ({}): {}\n{}", phase.task, phase.kind, phase.status, body.map(|part| indented(&part, 4)).concat())
}

pub fn run_question(name: &str, destination: &str) -> String {
    format!("Run {name} now? If it is accepted, it lands on {destination}.")
}

pub fn cancel_question(name: &str) -> String {
    format!("End the run of {name}? Its commits are kept.")
}
