//! Adding, enabling and removing a cron, and who may.

use jiff::tz::TimeZone;
use nightcrew_schedules::Schedule;

use super::{KEY, firing::shell_name};
use crate::{
    api::{EventKind, view::CronView},
    ids::{TabId, is_plain_name},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step, Zones, json},
        tabs,
    },
    state::{Author, Cron, CronAction, CronSpec, Role, Seat},
    text::listed,
};

/// Parses a cron line and looks up its time zone.
pub fn read_schedule(line: &str, zone: &str, zones: Zones) -> Result<(Schedule, TimeZone), Refusal> {
    let schedule = line
        .parse()
        .map_err(|bad: nightcrew_schedules::BadLine| Code::BadSchedule.because(bad.problem, bad.example))?;
    let hint = "Name it as the time zone database does: `nightcrew cron next @daily --tz Europe/Berlin`.";
    Ok((
        schedule,
        zones(zone).ok_or_else(|| Code::UnknownZone.because(format!("There is no time zone {zone:.80}."), hint))?,
    ))
}

pub(super) fn add(step: &mut Step, by: Author, spec: CronSpec) -> Result<Answer, Refusal> {
    let key = spec.name.to_lowercase();
    if !is_plain_name(&key) {
        let reason =
            format!("A cron's name has up to {} letters, digits, - and _, and {key:.80} does not fit.", limits::NAME);
        return Err(Code::BadName.because(reason, "Try `nightcrew cron add nightly @daily --run COMMAND`."));
    }
    if step.team.crons.get(&key).is_some() {
        return Err(Code::NameTaken
            .because(format!("There is a cron {key} already."), format!("Use `nightcrew cron remove {key}` first.")));
    }
    if step.team.crons.len() >= limits::CRONS {
        return Err(Code::AtCapacity.because(
            format!("The Team has {} crons, which is the limit.", limits::CRONS),
            "See `nightcrew cron list`.",
        ));
    }
    let recipient = match &spec.action {
        CronAction::Run { command, .. } => {
            limits::require_text("command", command, "`nightcrew cron add NAME @daily --run COMMAND`").map(|()| None)?
        }
        CronAction::Blueprint { .. } if by == Author::Tab(Role::Planner.to_string()) => {
            let hint = "Ask with `nightcrew send orchestrator TEXT`.";
            return Err(Code::NotOrchestrator.because("Only the Orchestrator or the owner starts a Blueprint.", hint));
        }
        CronAction::Blueprint { name } => step.team.blueprint_named(name).map(|_| None)?,
        CronAction::Send { to, text } => {
            limits::require_text("message", text, "`nightcrew cron add NAME @daily --send TAB TEXT`")?;
            let is_owners = to.eq_ignore_ascii_case("owner")
                || (to.eq_ignore_ascii_case("orchestrator") && step.team.seat() != Seat::Agent);
            if ["curator", "advisor"].iter().any(|name| to.eq_ignore_ascii_case(name)) {
                return Err(messages::read_only_curator());
            }
            if is_owners { None } else { Some(step.team.open_agent_named(to)?.id) }
        }
    };
    step.team.crons_mut(KEY).insert(
        key.clone(),
        Cron { spec, creator: by.clone(), recipient, next_at: None, last: None, message: None, skipped: 0 },
    );
    set_enabled(step, &by, &key, true)
}

/// An agent may change only the crons that it made.
pub(super) fn own_cron(step: &Step, by: &Author, name: &str) -> Result<String, Refusal> {
    let key = name.to_lowercase();
    match step.team.crons.get(&key) {
        None => {
            let known = listed(step.team.crons.values().map(|cron| &cron.spec.name));
            Err(Code::UnknownCron
                .because(format!("There is no cron {name:.80}. Crons: {known}."), "See `nightcrew cron list`."))
        }
        Some(cron) if *by != Author::Owner && cron.creator != *by => Err(Code::NotYours
            .because(format!("The cron {name} belongs to {}.", cron.creator), "Ask with `nightcrew ask TEXT`.")),
        Some(_) => Ok(key),
    }
}

/// Enabling schedules from now, so firings that fell in the disabled time do not count as missed.
pub(super) fn set_enabled(step: &mut Step, by: &Author, name: &str, is_enabled: bool) -> Result<Answer, Refusal> {
    let key = own_cron(step, by, name)?;
    let cron = &mut step.team.crons_mut(KEY)[&key];
    if cron.next_at.is_some() != is_enabled {
        cron.next_at = None;
        if is_enabled {
            let (schedule, zone) = read_schedule(&cron.spec.line, &cron.spec.zone, step.zones)?;
            cron.next_at = schedule.next(step.now, &zone);
        }
        step.event(
            EventKind::CronChanged,
            format!("cron {name} is {} by {by}", if is_enabled { "enabled" } else { "disabled" }),
        );
    }
    Ok(Answer::Value(json(CronView::new(&step.team.config.name, &step.team.crons[&key]))))
}

pub(super) fn remove(step: &mut Step, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let key = own_cron(step, by, name)?;
    let view = CronView::new(&step.team.config.name, &Cron { next_at: None, ..step.team.crons[&key].clone() });
    drop_cron(step, &key);
    Ok(Answer::Value(json(view)))
}

/// Removes the crons that an agent created, when that agent is dismissed.
pub fn remove_all_of(step: &mut Step, agent: TabId) {
    let creator = Author::Tab(step.team.tabs[&agent].name.clone());
    step.team.crons.keys_where(|cron| cron.creator == creator).iter().for_each(|key| drop_cron(step, key));
}

fn drop_cron(step: &mut Step, key: &String) {
    step.team.crons_mut(KEY).remove(key);
    if let Some(shell) = step.team.find_open_tab(&shell_name(key)).map(|tab| tab.id) {
        tabs::close(step, shell);
    }
    step.event(EventKind::CronChanged, format!("cron {key} is removed"));
}
