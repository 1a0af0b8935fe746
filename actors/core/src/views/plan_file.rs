//! Builds the plan file that `plan export` prints. That of a closed Team is made for another Team to adopt.

use crate::{
    api::PlanFile,
    prompts,
    state::{Landing, Status, Task, TaskSpec, Team},
    text::clipped,
};

/// Characters of the specification that say what became of the tasks that are left out.
const SETTLED_TEXT: usize = 16_000;

pub fn plan_file(team: &Team) -> PlanFile {
    let (spec, tasks) = if team.is_open() {
        let kept = team.plan_in_order().into_iter().filter(|task| task.status != Status::Cancelled);
        (team.plan.spec.clone(), kept.map(|task| task.spec.clone()).collect())
    } else {
        for_adoption(team)
    };
    PlanFile {
        goal: Some(team.plan.goal.clone()),
        spec: Some(spec).filter(|spec| !spec.is_empty()),
        acceptance: None,
        defaults: None,
        tasks: tasks.into_iter().map(Into::into).collect(),
    }
}

/// The specification and the tasks that are left to do. A finished plan has none left and can only be meant for reuse,
/// so it gives the tasks that it delivered.
fn for_adoption(team: &Team) -> (String, Vec<TaskSpec>) {
    let all = team.plan_in_order();
    let is_finished = all.iter().all(|task| task.is_final());
    let (kept, left_out): (Vec<&Task>, Vec<&Task>) = all
        .into_iter()
        .partition(|task| if is_finished { prompts::is_delivered(team, task) } else { !task.is_final() });
    let spec = format!("{}\n\n{}", team.plan.spec, settled_tasks(team, &left_out));
    (spec.trim().to_owned(), kept.iter().map(|task| adoptable(team, task, &kept)).collect())
}

fn adoptable(team: &Team, task: &Task, kept: &[&Task]) -> TaskSpec {
    let mut spec = task.spec.clone();
    if let Some(need) = team.dead_need(task).filter(|_| !task.is_final()) {
        spec.go.get_or_insert(format!("start without {need}, which it needed, and which was reverted or never landed"));
    }
    spec.needs.retain(|need| kept.iter().any(|other| other.spec.id.0.eq_ignore_ascii_case(&need.0)));
    if let Status::Done { landing: Landing::Landed { merge, .. }, .. } = &task.status {
        spec.unless = Some(format!("git merge-base --is-ancestor {merge} HEAD"));
    } else if let Some(lane) = &task.lane {
        let note =
            format!("An earlier Team left work on this task in the branch {}. See whether it helps.", lane.branch);
        spec.brief = format!("{}\n\n{note}", spec.brief).trim().to_owned();
    }
    spec
}

/// Tells the new Team what it can build on, and what it cannot.
fn settled_tasks(team: &Team, tasks: &[&Task]) -> String {
    if tasks.is_empty() {
        return String::new();
    }
    let line = |task: &&Task| {
        let fate = if prompts::is_delivered(team, task) {
            prompts::status_detail(team, task)
        } else {
            prompts::shortfall(team, task)
        };
        format!(
            "\n- {} ({}): {}",
            task.spec.id,
            prompts::commit_subject(&task.spec.title),
            prompts::commit_subject(&fate)
        )
    };
    let (name, destination) = (&team.config.name, &team.config.place.destination);
    let lines = clipped(&tasks.iter().map(line).collect::<String>(), SETTLED_TEXT);
    format!(
        "Team {name} began this plan on the branch {destination}. These tasks ended there, and are not to be done again:{lines}"
    )
}
