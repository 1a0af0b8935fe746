//! Two lists of a recap and of a pull request: what was not tested, and what to look at first.

use crate::{
    api::view::Remark,
    prompts,
    state::{Account, Landing, Status, Task, Team},
    text::{counted, listed},
};

/// How many tasks the host itself points the owner to.
const POINTERS: usize = 3;

/// The gaps in the evidence, the gravest first.
pub(crate) fn not_tested(team: &Team, tasks: &[&Task]) -> Vec<Remark> {
    let delivered: Vec<&Task> = tasks.iter().copied().filter(|task| prompts::is_delivered(team, task)).collect();
    let suite = match (&team.plan.suite, &team.config.settings.check) {
        (None, None) => Some("No suite ran, since `check` is not set. `nightcrew init` sets it."),
        (None, Some(_)) => Some("No suite has passed on this work."),
        (Some(_), _) => None,
    };
    let suite = suite.filter(|_| !delivered.is_empty()).map(|text| Remark { task: None, by: None, text: text.into() });
    let mut all = Vec::from_iter(suite);
    all.extend(from_account(team, |account| &account.caveats));
    for gap in [overridden, weakened, by_hand, warnings, rewritten_tests, flaky, open_criteria] {
        all.extend(delivered.iter().filter_map(|task| Some(about(task, gap(task)?))));
    }
    all
}

fn overridden(task: &Task) -> Option<String> {
    let red = listed(task.checks.iter().filter(|check| !check.ok).map(|check| &check.gate));
    prompts::override_of(task).map(|reason| format!("accepted over red checks ({red}): {reason}"))
}

fn weakened(task: &Task) -> Option<String> {
    (!task.weakenings.is_empty())
        .then(|| task.weakenings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

fn warnings(task: &Task) -> Option<String> {
    Some(prompts::warnings_of(task).join("\n")).filter(|text| !text.is_empty())
}

fn rewritten_tests(task: &Task) -> Option<String> {
    let files = task.checks.iter().find(|check| check.lists_rewrites())?.note.lines().next()?;
    Some(format!("rewrote tests or their settings, as its task declares: {files}"))
}

fn by_hand(task: &Task) -> Option<String> {
    prompts::is_completed_by_hand(task).then(|| "completed by hand, with no test and no review".into())
}

fn flaky(task: &Task) -> Option<String> {
    let commands: Vec<_> = task.checks.iter().filter(|check| check.flaky).map(|check| &check.item).collect();
    (!commands.is_empty()).then(|| format!("failed, and passed only when rerun: {}", listed(commands)))
}

fn open_criteria(task: &Task) -> Option<String> {
    let open = &task.report.as_ref().filter(|_| task.spec.run.is_none())?.open_criteria;
    (!open.is_empty()).then(|| format!("its Worker did not mark these criteria as met: {}", open.join("; ")))
}

/// The account's pointers, and then the tasks with the most trouble. Without either, the delivery with the most work.
pub(crate) fn look_at(team: &Team, tasks: &[&Task], recent: &[&Task]) -> Vec<Remark> {
    let mut troubled: Vec<_> = tasks.iter().filter_map(|task| Some((trouble(team, task)?, task))).collect();
    troubled.sort_by_key(|((rank, _), _)| *rank);
    let point_to = |task: &Task, why: &str| about(task, format!("{why}: {}", how_to_see(team, task)));
    let mut all = from_account(team, |account| &account.look_at);
    all.extend(troubled.iter().take(POINTERS).map(|((_, why), task)| point_to(task, why)));
    let builders = team.tasks.current().values().filter(|holder| holder.is_a_builders_lane() && !holder.is_final());
    all.extend(builders.filter_map(|holder| {
        let (name, branch) = (&holder.spec.title, &holder.lane.as_ref()?.branch);
        Some(Remark {
            task: None,
            by: None,
            text: format!("{name} builds without a task, on the branch {branch}. None of that has been submitted."),
        })
    }));
    let largest = recent.iter().filter(|_| all.is_empty()).max_by_key(|task| (task.tokens(), task.summaries.len()));
    all.extend(largest.map(|task| point_to(task, "nothing stands out, and no task took more work than this")));
    all
}

/// Why the task deserves a look, with a rank that is lower for a graver reason.
fn trouble(team: &Team, task: &Task) -> Option<(u8, String)> {
    Some(match &task.status {
        Status::Failed { .. } | Status::Blocked { .. } => (0, format!("it is {}", task.status.kind())),
        _ if team.is_reverted(task) => return None,
        Status::Done { .. } if let Some(need) = team.dead_need(task).filter(|_| task.is_merged()) => {
            (1, format!("it was built on {need}, which was reverted"))
        }
        Status::Done { overridden: Some(_), .. } => (2, "it was accepted over red checks".into()),
        Status::Done { .. } if prompts::is_weakened(task) => (2, "its checks were weakened after dispatch".into()),
        Status::Done { .. } if task.checks.iter().any(|check| check.warning) => (3, "its checks have warnings".into()),
        _ if prompts::is_completed_by_hand(task) => (3, "it was completed by hand".into()),
        _ if team.predates_the_spec(task) => (3, "it was made before the specification changed".into()),
        Status::Done { .. } if task.bounces > task.free_bounces => {
            (4, format!("it took {}", counted((task.bounces - task.free_bounces) as usize, "bounce")))
        }
        _ => return None,
    })
}

fn how_to_see(team: &Team, task: &Task) -> String {
    // A closed Team's name may be another Team's by now.
    let (id, name) = (&task.spec.id, if team.is_open() { &team.config.name } else { &team.config.id.0 });
    match &task.status {
        Status::Done { landing: Landing::Landed { .. }, .. } => format!("`nightcrew task diff {id} --team {name}`"),
        _ => format!("`nightcrew task show {id} --team {name}`"),
    }
}

fn from_account(team: &Team, part: fn(&Account) -> &Vec<String>) -> Vec<Remark> {
    let Some(account) = &team.plan.end.account else { return Vec::new() };
    part(account).iter().map(|text| Remark { task: None, by: Some(account.by.clone()), text: text.clone() }).collect()
}

fn about(task: &Task, text: String) -> Remark {
    Remark { task: Some(task.spec.id.clone()), by: None, text }
}
