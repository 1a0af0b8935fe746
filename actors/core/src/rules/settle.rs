//! After every input, derives all that follows from the state alone.
//!
//! Each stage looks at the state and does what is due. One stage's work can give an earlier one something to do, so
//! the table is run in rounds until a round logs no event and takes no number. A stage that waits for a time names it
//! with `Step::due_or_schedule` in every round, and the last round's earliest time becomes the Team's timer.

use crate::{
    rules::{
        blueprints, crons, forge, go, landing, messages, notices, oversight, peers, plan, pools, repository, review,
        rules_orchestrator, second_review, shells, spending, steering, step::Step, tabs, tasks, team, turns,
        warm_lanes,
    },
    text::listed,
};

struct Stage {
    name: &'static str,
    run: fn(&mut Step),
}

macro_rules! stages {
    ($($run:path,)*) => { &[$(Stage { name: stringify!($run), run: $run }),*] };
}

/// The order decides what happens first when several things are due at once. It matters most for steps that cannot
/// be taken back within the decision, such as starting a process or a turn.
const STAGES: &[Stage] = stages![
    // 1. What may be spent, and who can be reached. Every later stage that starts something reads these.
    spending::enforce_budgets,
    pools::follow_losses,
    peers::follow_links,
    // These two change whether a tab has a turn due, which `end_provider_waits` reads.
    steering::drop_stale_rounds,
    tabs::end_rests,
    spending::end_provider_waits,
    spending::watch_disk,
    team::prepare_canonical,
    // 2. What has ended or has to be asked. A run that has failed is ended before its other tasks could start.
    blueprints::end_finished_runs,
    go::ask_and_withdraw,
    messages::withdraw_questions,
    messages::keep_newest_notices,
    team::sync_config_notices,
    oversight::sync_slow_git_notice,
    review::finish_cancels,
    // 3. Work that has been waiting. It takes its place in the queue, and under max_workers, before new work does.
    tasks::retry_due_holdups,
    landing::requeue_held_up,
    tasks::redispatch,
    tasks::poll_destination,
    landing::requeue_yielded,
    // 4. New work. The wave is staged last, so that it holds all that was queued above.
    plan::approve_by_rule,
    plan::show_plan_to_owner,
    plan::advance_reverts,
    rules_orchestrator::take_steps,
    landing::yield_shared_turn,
    landing::stage_next_wave,
    plan::announce_changes,
    crons::fire_due,
    // 5. Processes and lane actions. A tab's provider is chosen before it starts. Tabs close before lanes are acted
    // on, since a lane is removed only once it is vacant.
    spending::move_to_serving_providers,
    turns::end_jobs_after_reports,
    tabs::restart_unhalted,
    tabs::renew_sandboxes,
    pools::tend_pods,
    tabs::start_and_stop_processes,
    repository::follow_gos,
    shells::start_commands,
    tasks::tend_builders_lanes,
    tasks::move_from_kept_lanes,
    warm_lanes::tend,
    tasks::start_lane_actions,
    tasks::flag_unconfirmed_briefs,
    // 6. The plan's end, which has to see the lane removals that were started above.
    plan::end_when_settled,
    plan::advance_pair,
    plan::follow_the_end,
    // 7. Turns, so that all messages queued above go out as one. A new turn makes a suggestion needless.
    turns::drop_moot_messages,
    turns::start_turns,
    steering::run_advisor,
    second_review::run_reviewer,
    // After the turns, since it has to see which agents are at work.
    repository::watch,
    // It acts only on a Team that is at rest, which also shows only now.
    forge::follow,
    // 8. What is stuck. That can be judged only after everything that could move has been started.
    pools::sync_notices,
    rules_orchestrator::sync_stuck_notices,
    oversight::watch_for_standstill,
    oversight::watch_for_runaways,
    oversight::start_rounds_and_heartbeats,
    // Again, since those keep the lists by which a reminder is judged.
    turns::drop_moot_messages,
    // 9. The notify command, for the notices that are still open after all of the above.
    notices::start_pushes,
];
/// Rounds allowed besides one for each tab. Suggestions that fail at once are handled one tab per round, and
/// everything else takes a few rounds in all.
const SPARE_ROUNDS: usize = 100;

/// Panics if the stages keep undoing each other. The daemon then parks this Team, whereas an endless loop would hang
/// every Team.
pub fn settle(step: &mut Step) {
    if !step.team.is_open() {
        return team::continue_close(step);
    }
    if let Err(busy) = run_until_quiet(step, STAGES) {
        panic!("the rules do not come to rest; still acting in the last round: {}", listed(busy));
    }
}

/// The error names the stages that acted in the last round.
fn run_until_quiet(step: &mut Step, stages: &[Stage]) -> Result<(), Vec<&'static str>> {
    let mut busy = Vec::new();
    for _ in 0..SPARE_ROUNDS + step.team.tabs.current().len() {
        step.clear_schedule();
        busy.clear();
        for stage in stages {
            let before = step.progress();
            (stage.run)(step);
            busy.extend((step.progress() != before).then_some(stage.name));
        }
        if busy.is_empty() {
            return Ok(());
        }
    }
    Err(busy)
}

#[cfg(test)]
mod tests {
    use nightcrew_schedules::Moment;
    use serde_json::json;

    use super::*;
    use crate::{ids::TeamId, rules::step::Context, state::Subject};

    fn step() -> Step {
        let new = json!({
            "seat": "owner", "planner": false, "environment": {},
            "place": {"repository": "/r", "git_folder": "/r/.git", "destination": "main", "canonical": {"at": "/r"}},
            "settings": {
                "provider": "p", "worker_provider": "p", "permissions": "workspace", "max_workers": 1, "max_agents": 1,
                "min_free_disk": 0, "merge_subject": "", "curator": {}, "roles": {}, "budget": {}, "providers": {},
                "gates": {}, "kinds": {}, "contracts": "", "timeouts": {}, "retries": {},
            },
        });
        let (new, now) = (serde_json::from_value(new).unwrap(), jiff::Timestamp::UNIX_EPOCH);
        let team = team::empty_team(&new, TeamId("id".into()), "/team".into(), &[], Default::default(), now).unwrap();
        let (awake, rivals) = (Moment::default(), Vec::new());
        Step::new(
            team,
            Context {
                now,
                awake,
                entropy: 0,
                other_agents: 0,
                rivals,
                free_disk: 0,
                zones: |_| None,
                redact: |text, _| text.into(),
            },
            |_, _| {},
        )
    }

    fn raise(step: &mut Step) {
        notices::raise(step, Subject::Plan, String::new());
    }

    fn close(step: &mut Step) {
        notices::close(step, &Subject::Plan);
    }

    #[test]
    fn stages_that_undo_each_other_are_named_and_do_not_loop_for_ever() {
        assert_eq!(run_until_quiet(&mut step(), stages![raise, notices::start_pushes,]), Ok(()));
        assert_eq!(
            run_until_quiet(&mut step(), stages![raise, notices::start_pushes, close,]),
            Err(vec!["raise", "close"])
        );
    }
}
