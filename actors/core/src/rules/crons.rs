//! Crons. They alone go by the date, since that is what their lines are about.

use jiff::tz::TimeZone;
use nightcrew_schedules::{Schedule, Wait};

use super::{Answer, Zones, json, shells::CRON_PREFIX, step::Step};
use crate::{
    api::{Code, EventKind, Refusal, query},
    ids::is_plain_name,
    limits,
    prompts::listed,
    state::{Author, Cron, CronAction, CronSpec, Firing, MessageKind, Missed, PlanState, Role, Seat, Wanted},
};

/// A firing that is dealt with later than this was missed.
const ON_TIME: Wait = Wait::minutes(1);

/// Reads a line and finds its zone, as a cron and a preview both have to.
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

impl Step {
    pub(super) fn add_cron(&mut self, by: Author, spec: CronSpec) -> Result<Answer, Refusal> {
        let key = spec.name.to_lowercase();
        if !is_plain_name(&key) {
            let reason = format!(
                "A cron's name has up to {} letters, digits, - and _, and {key:.80} does not fit.",
                limits::NAME
            );
            return Err(Code::BadName.because(reason, "Try `nightcrew cron add nightly @daily --run COMMAND`."));
        }
        if self.team.crons.get(&key).is_some() {
            return Err(Code::NameTaken.because(
                format!("There is a cron {key} already."),
                format!("Use `nightcrew cron remove {key}` first."),
            ));
        }
        if self.team.crons.len() >= limits::CRONS {
            return Err(Code::AtCapacity.because(
                format!("The Team has {} crons, which is the limit.", limits::CRONS),
                "See `nightcrew cron list`.",
            ));
        }
        let recipient = match &spec.action {
            CronAction::Run { command, .. } => {
                limits::require_text("command", command, "`nightcrew cron add NAME @daily --run COMMAND`")
                    .map(|()| None)?
            }
            CronAction::Blueprint { .. } if by == Author::Tab(Role::Planner.to_string()) => {
                let hint = "Ask with `nightcrew send orchestrator TEXT`.";
                return Err(
                    Code::NotOrchestrator.because("Only the Orchestrator or the owner starts a Blueprint.", hint)
                );
            }
            CronAction::Blueprint { name } => self.team.blueprint_named(name).map(|_| None)?,
            CronAction::Send { to, text } => {
                limits::require_text("message", text, "`nightcrew cron add NAME @daily --send TAB TEXT`")?;
                let is_owners = to.eq_ignore_ascii_case("owner")
                    || (to.eq_ignore_ascii_case("orchestrator") && self.team.seat() != Seat::Agent);
                if ["curator", "advisor"].iter().any(|name| to.eq_ignore_ascii_case(name)) {
                    return Err(super::messages::read_only_curator());
                }
                if is_owners { None } else { Some(self.team.open_agent_named(to)?.id) }
            }
        };
        self.team.crons.insert(
            key.clone(),
            Cron { spec, creator: by.clone(), recipient, next_at: None, last: None, message: None, skipped: 0 },
        );
        self.switch_cron(&by, &key, true)
    }

    /// An agent may change only the crons that it made.
    fn own_cron(&self, by: &Author, name: &str) -> Result<String, Refusal> {
        let key = name.to_lowercase();
        match self.team.crons.get(&key) {
            None => {
                let known = listed(self.team.crons.values().map(|cron| &cron.spec.name));
                Err(Code::UnknownCron
                    .because(format!("There is no cron {name:.80}. Crons: {known}."), "See `nightcrew cron list`."))
            }
            Some(cron) if *by != Author::Owner && cron.creator != *by => Err(Code::NotYours.because(
                format!("The cron {name} belongs to {}.", cron.creator),
                "Ask with `nightcrew send owner TEXT`.",
            )),
            Some(_) => Ok(key),
        }
    }

    /// Time in which a cron was disabled is not missed.
    pub(super) fn switch_cron(&mut self, by: &Author, name: &str, is_enabled: bool) -> Result<Answer, Refusal> {
        let key = self.own_cron(by, name)?;
        let cron = &mut self.team.crons[&key];
        if cron.next_at.is_some() != is_enabled {
            cron.next_at = None;
            if is_enabled {
                let (schedule, zone) = read_schedule(&cron.spec.line, &cron.spec.zone, self.zones)?;
                cron.next_at = schedule.next(self.now, &zone);
            }
            self.event(
                EventKind::CronChanged,
                format!("cron {name} is {} by {by}", if is_enabled { "enabled" } else { "disabled" }),
            );
        }
        Ok(Answer::Value(json(query::cron(&self.team, &self.team.crons[&key]))))
    }

    pub(super) fn remove_cron(&mut self, by: &Author, name: &str) -> Result<Answer, Refusal> {
        let key = self.own_cron(by, name)?;
        let view = query::cron(&self.team, &Cron { next_at: None, ..self.team.crons[&key].clone() });
        self.drop_cron(&key);
        Ok(Answer::Value(json(view)))
    }

    pub(super) fn drop_cron(&mut self, key: &String) {
        self.team.crons.remove(key);
        if let Some(shell) = self.team.find_open_tab(&format!("{CRON_PREFIX}{key}")).map(|tab| tab.id) {
            self.close(shell);
        }
        self.event(EventKind::CronChanged, format!("cron {key} is removed"));
    }

    pub(super) fn settle_crons(&mut self) {
        let now = self.now;
        for key in self.team.crons.keys_where(|cron| cron.next_at.is_some_and(|due| due <= now)) {
            let cron = &mut self.team.crons[&key];
            let Some(due) = cron.next_at.take() else { continue };
            match read_schedule(&cron.spec.line, &cron.spec.zone, self.zones) {
                Ok((schedule, zone)) => {
                    let (is_on_time, next_at) = schedule.catch_up(due, now, ON_TIME, &zone);
                    cron.next_at = next_at;
                    self.fire_unless_held(&key, is_on_time);
                }
                Err(refusal) => self.give_up_cron(&key, &refusal.message),
            }
        }
    }

    fn fire_unless_held(&mut self, key: &String, is_on_time: bool) {
        let cron = &self.team.crons[key];
        let shell = self.team.find_open_tab(&format!("{CRON_PREFIX}{key}")).and_then(|tab| tab.shell.as_ref());
        let overlaps = cron.message.is_some_and(|message| self.team.queue.get(&message).is_some())
            || shell.is_some_and(|shell| shell.runs().any(|run| matches!(run.caller, Author::Cron(_))));
        // An agent's own cron must not spend turns for ever on a plan that no one is working on.
        let is_dormant =
            cron.creator != Author::Owner && !matches!(self.team.plan.state, PlanState::Draft | PlanState::Active);
        let obstacle = match &cron.spec.action {
            CronAction::Blueprint { name } => self.require_runnable(name).err(),
            _ => None,
        };
        let why = match () {
            () if overlaps => "its last run has not ended",
            () if obstacle.is_some() => obstacle.as_ref().map_or("", |refusal| &refusal.message),
            () if is_dormant => "the plan is not active",
            () if !is_on_time && cron.spec.missed == Missed::Skip => "its time has passed",
            () => return self.fire(key),
        };
        self.team.crons[key].skipped += 1;
        if self.team.crons[key].skipped == 1 {
            self.event(EventKind::CronSkipped, format!("cron {key} is skipped: {why}"));
        }
    }

    fn fire(&mut self, key: &String) {
        let (cron, author) = (self.team.crons[key].clone(), Author::Cron(key.clone()));
        let (outcome, message) = match (cron.spec.action, cron.recipient) {
            (CronAction::Send { .. }, Some(tab)) if self.team.tabs[&tab].wanted != Wanted::Running => {
                return self.give_up_cron(key, &format!("Its tab {} is closed.", self.team.tabs[&tab].name));
            }
            (CronAction::Send { text, .. }, Some(tab)) => {
                ("sent", Some(self.queue(author, tab, MessageKind::Cron, None, text)))
            }
            (CronAction::Send { text, .. }, None) => {
                self.tell_owner(author, MessageKind::Cron, None, text);
                ("sent", None)
            }
            (CronAction::Blueprint { name }, _) => {
                let _ = self.run_blueprint(author, &name);
                ("running", None)
            }
            (CronAction::Run { command, program, bound }, _) => {
                let name = format!("{CRON_PREFIX}{key}");
                let open = self.team.find_open_tab(&name).map(|tab| tab.id);
                let shell = open.unwrap_or_else(|| {
                    self.make_shell(cron.creator, name, program, bound, self.team.charter.canonical())
                });
                self.queue_run(shell, author, command, None, false);
                ("running", None)
            }
        };
        self.event(EventKind::CronFired, format!("cron {key} fires"));
        let cron = &mut self.team.crons[key];
        (cron.last, cron.message, cron.skipped) = (Some(Firing { at: self.now, outcome: outcome.into() }), message, 0);
    }

    /// What fell due while the Team was closed is not made up for.
    pub(super) fn skip_closed_time(&mut self) {
        let now = self.now;
        for key in self.team.crons.keys_where(|cron| cron.next_at.is_some_and(|due| due <= now)) {
            let cron = &mut self.team.crons[&key];
            if let Ok((schedule, zone)) = read_schedule(&cron.spec.line, &cron.spec.zone, self.zones) {
                cron.next_at = schedule.next(now, &zone);
            }
        }
    }

    fn give_up_cron(&mut self, key: &String, why: &str) {
        let cron = &mut self.team.crons[key];
        (cron.next_at, cron.last) = (None, Some(Firing { at: self.now, outcome: format!("disabled: {why}") }));
        let (creator, text) = (cron.creator.clone(), format!("The cron {key} cannot fire, and is disabled. {why}"));
        self.event(EventKind::CronChanged, &text);
        self.tell_author(&creator, Author::Host, MessageKind::Undelivered, None, text);
    }

    pub(super) fn cron_ended(&mut self, key: &String, outcome: String) {
        if self.team.crons.get(key).is_some() {
            self.team.crons[key].last.iter_mut().for_each(|last| last.outcome.clone_from(&outcome));
        }
    }
}
