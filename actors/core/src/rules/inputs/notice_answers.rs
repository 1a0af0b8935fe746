//! What each choice of each notice does.

use crate::{
    api::{Caller, view::NoticeView},
    refusal::{Code, Refusal},
    rules::{
        blueprints, forge, go, landing, messages, notices, oversight, peers, plan, pools, repository, review,
        rules_orchestrator, spending, steering,
        step::{Answer, Step, json},
        tabs, tasks, team,
    },
    state::{Author, Choice, GoalState, Subject},
    text::listed,
};

pub(super) fn answer_notice(
    step: &mut Step,
    shown: &str,
    answer: &str,
    text: Option<String>,
) -> Result<Answer, Refusal> {
    let Some(id) = notices::find(step, shown) else {
        let reason = format!("There is no open notice {shown:.80}.");
        return Err(Code::UnknownNotice.because(reason, "See `nightcrew notice list`."));
    };
    let notice = step.team.notices[&id].clone();
    let view = Answer::Value(json(NoticeView::new(&step.team.config.name, &notice)));
    if let Subject::Question(question) = &notice.subject {
        notices::close(step, &notice.subject);
        let note = messages::answer_question(step, shown, question, answer, text)?;
        let task =
            step.team.tabs[&question.asker].task.clone().filter(|id| step.team.tasks.current().get(id).is_some());
        task.iter().for_each(|id| tasks::add_note(step, id, crate::api::EventKind::TaskNoted, &note));
        return Ok(view);
    }
    let choices = notice.subject.choices();
    let Some(&choice) = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(answer)) else {
        let reason = format!("Notice {shown} has no choice {answer:.80}. Choices: {}.", listed(choices));
        return Err(
            Code::UnknownChoice.because(reason, format!("Try `nightcrew notice answer {shown} {}`.", choices[0]))
        );
    };
    // These notices stay open after an answer, until their cause is seen to be gone.
    if !matches!(notice.subject, Subject::Disk | Subject::Holdup(_) | Subject::Program) {
        notices::close(step, &notice.subject);
    }
    match notice.subject {
        Subject::Blocker(number) => {
            if oversight::answer_blocker(step, number, choice, text)? {
                plan::pause(step, &Author::Owner)?;
            }
        }
        Subject::Approval if choice == Choice::Change => {
            plan::ask_for_another_draft(step, shown, text.unwrap_or_default())?
        }
        Subject::Stuck(ref task) if choice == Choice::Retry || text.is_none() => {
            rules_orchestrator::answer_stuck(step, task.clone(), choice, text)?
        }
        _ if text.is_some() => {
            let hint = "To write to the Orchestrator: `nightcrew send orchestrator TEXT`.";
            return Err(Code::BadRequest.because(format!("Notice {shown} takes no text."), hint));
        }
        Subject::Approval if choice == Choice::Approve => plan::approve_as_owner(step)?,
        Subject::Approval => plan::cancel_draft(step),
        Subject::Fallback if choice == Choice::Retry => oversight::retry_round(step)?,
        Subject::Landing => landing::retry_advance(step),
        Subject::Holdup(cause) if choice == Choice::Bounce => review::bounce_held_up(step, cause)?,
        Subject::Holdup(cause) => tasks::retry_holdups(step, |blame| blame.cause == cause),
        Subject::Config if choice == Choice::Take => drop(team::reload_config(step)?),
        Subject::Config => team::dismiss_config_change(step),
        Subject::Setup => team::answer_proposal(step, choice == Choice::Take)?,
        Subject::Stage => drop(landing::land(step, &[])?),
        Subject::Peer(ref peer) => peers::snooze_notice(step, peer),
        Subject::Pool(ref pool) => pools::try_again(step, pool),
        Subject::Access => plan::check_access_again(step),
        Subject::Goal(tab) if choice == Choice::Retry => {
            steering::set_goal_state(step, &Caller::Owner, &step.team.tabs[&tab].name.clone(), GoalState::Active)?;
        }
        Subject::Go(number) => go::answer(step, number, choice == Choice::Go),
        Subject::Blueprint(ref name) if choice == Choice::Retry => {
            drop(blueprints::start_run(step, Author::Owner, name)?)
        }
        Subject::Forge(topic) => forge::answer_notice(step, topic, choice),
        Subject::Budget => spending::extend_budget(step)?,
        Subject::Repository => repository::trust_again(step),
        Subject::Limit(ref provider) | Subject::Account(ref provider) if choice == Choice::Retry => {
            spending::try_provider_now(step, provider)
        }
        Subject::Runaway(ref task) => oversight::answer_runaway(step, task, choice),
        Subject::Neglect if choice == Choice::Pause => drop(plan::pause(step, &Author::Owner)?),
        Subject::Neglect => oversight::answer_neglect(step, choice),
        Subject::Permission(tab) => tabs::answer_permission(step, tab, choice),
        Subject::Standstill if choice == Choice::Pause => drop(plan::pause(step, &Author::Owner)?),
        Subject::Standstill => oversight::remind_of_standstill(step),
        Subject::Attention(tab) if choice == Choice::Restart => {
            tabs::relaunch(step, tab);
            if step.team.tabs[&tab].role.takes_tasks() {
                tabs::owe_turn(step, tab);
            }
        }
        Subject::Parked(tab) => tabs::unpark(step, tab),
        // Closing the notice is enough for these. Where there is something to retry, settling does that.
        Subject::Attention(_)
        | Subject::Blueprint(_)
        | Subject::Canonical
        | Subject::Disk
        | Subject::Fallback
        | Subject::Goal(_)
        | Subject::Limit(_)
        | Subject::Account(_)
        | Subject::Plan
        | Subject::Program
        | Subject::RunningLow(_)
        | Subject::SlowGit
        | Subject::Store
        | Subject::Ended
        | Subject::Question(_)
        | Subject::Message { .. }
        | Subject::Stuck(_)
        | Subject::Task(_)
        | Subject::Unmetered(_)
        | Subject::Warning(_) => {}
    }
    Ok(view)
}
