//! A Team's plan.

use nightcrew_core::{
    api::{
        Request,
        view::{CuratorMode, PairStage, TaskDetail, TaskStatus, TaskView, TeamView},
    },
    state::{Count, Measure, PlanState, Seat},
};
use ratatui::{layout::Constraint, style::Style, text::Span};

use super::Page;
use crate::{
    dashboard::{
        app::Row,
        errands::Errand,
        feed::World,
        form::{Form, Purpose},
        offers::{Action, Offer, call, confirm, offer},
        text::{BAD, BUSY, Clock, FAINT, GOOD, PLAIN, STRONG, Text, WAITS, span},
    },
    output::{brief, counted, landed_of},
};

/// From this width on, the list has titles and use too.
const WIDE: u16 = 100;
/// A task's standing of this length shows whole in the list.
const IN_THE_LIST: usize = 20;

pub struct Underway<'a> {
    pub team: &'a TeamView,
    pub world: &'a World,
    /// The plan's, and then those beside it.
    pub tasks: Vec<&'a TaskView>,
}

fn look(task: &TaskView) -> (&'static str, &'static str, Style) {
    match task.status {
        _ if let Some(stage) = task.stage => match stage {
            PairStage::Waiting => ("○", "waiting", FAINT),
            PairStage::Working => ("●", "working", BUSY),
            PairStage::Finished => ("◆", "finished", WAITS),
            PairStage::Confirmed => ("✓", "confirmed", GOOD),
            PairStage::Failed => ("✗", "failed", BAD),
        },
        TaskStatus::Pending if task.ready => ("○", "ready", PLAIN),
        TaskStatus::Pending => ("○", "pending", FAINT),
        TaskStatus::InProgress => ("●", "at work", BUSY),
        TaskStatus::InReview => ("◆", "review", WAITS),
        TaskStatus::Done if task.merge.is_some() => ("✓", "landed", GOOD),
        TaskStatus::Done if task.stopped_at.is_none() && task.started_at.is_some() => ("◇", "accepted", GOOD),
        TaskStatus::Done => ("✓", "done", GOOD),
        TaskStatus::Blocked => ("!", "blocked", BAD),
        TaskStatus::Failed => ("✗", "failed", BAD),
        TaskStatus::Cancelled => ("-", "cancelled", FAINT),
    }
}

impl Underway<'_> {
    fn known(&self, task: &TaskView) -> Option<&TaskDetail> {
        self.world
            .detail
            .as_ref()
            .filter(|(team, detail)| *team == self.team.id && detail.task.id == task.id)
            .map(|(_, detail)| detail)
    }

    fn oversight(&self, clock: &Clock) -> (String, Style) {
        let curator = &self.team.curator;
        let next = curator.next_at.map_or("when the plan moves".into(), |at| clock.until(at));
        match (curator.running, curator.mode) {
            (Some(number), _) => (format!("Curator: round {number} is running"), BUSY),
            (_, CuratorMode::Curator | CuratorMode::Heartbeat) if curator.next_at.is_none() => {
                ("Oversight rests until the plan moves".into(), FAINT)
            }
            (_, CuratorMode::Curator) => (format!("Next Curator round {next}"), PLAIN),
            (_, CuratorMode::Heartbeat) => (format!("Next heartbeat {next}"), PLAIN),
            (_, CuratorMode::Fallback) => {
                (format!("FALLBACK to a heartbeat every {}; next Curator round {next}", curator.every), BAD)
            }
        }
    }

    /// The verdicts, for an owner who has the seat.
    fn of_seat(&self, task: &TaskView) -> Vec<Offer> {
        let (team, id, attempt) = (|| self.team.id.clone(), || task.id.0.clone(), task.attempts);
        let ask =
            |request: Request, done: &str| Action::Errand(call(self.team, request, format!("{done} {}.", task.id)));
        let form = |purpose: Purpose| Action::Form(Form::new(purpose));
        match task.status {
            TaskStatus::Pending if !task.ready => Vec::new(),
            TaskStatus::Pending | TaskStatus::Blocked | TaskStatus::Failed => {
                vec![offer(
                    'd',
                    "dispatch",
                    ask(Request::TaskDispatch { id: id(), note: None, canonical: false }, "Dispatched"),
                )]
            }
            TaskStatus::InReview => {
                let accept = match self.known(task).is_some_and(|detail| detail.checks.iter().any(|check| !check.ok)) {
                    true => form(Purpose::Override { team: team(), task: id(), attempt }),
                    false => {
                        ask(Request::TaskAccept { id: id(), attempt: Some(attempt), overriding: None }, "Accepted")
                    }
                };
                vec![
                    offer('a', "accept", accept),
                    offer('b', "bounce", form(Purpose::Bounce { team: team(), task: id(), attempt })),
                    offer('H', "hold", form(Purpose::Hold { team: team(), task: id() })),
                ]
            }
            _ => Vec::new(),
        }
    }
}

impl Page for Underway<'_> {
    fn title(&self) -> String {
        format!(
            "Underway · {}{}",
            self.team.name,
            match self.team.orchestrator {
                Seat::Owner => " · you orchestrate",
                Seat::Rules => " · the rules orchestrate",
                Seat::Agent => "",
                Seat::Lead => " · a pair",
            }
        )
    }

    fn head(&self, clock: &Clock) -> Text {
        let (team, plan, spending) = (self.team, &self.team.plan, &self.team.spending);
        let is_put_aside = |task: &TaskView| task.status == TaskStatus::Done && task.stopped_at.is_some();
        let done = plan.tasks.iter().filter(|task| task.landed || is_put_aside(task)).count();
        let merged = plan.tasks.iter().filter(|task| task.merge.is_some()).count();

        let mut text = Text::default().with(brief(&plan.goal), STRONG).with(
            match team.orchestrator {
                _ if let Some(words) = crate::commands::status::unlisted(team) => {
                    format!("Plan {} · {words}", plan.state)
                }
                Seat::Lead => format!("Plan {} · {done} of {} confirmed", plan.state, plan.tasks.len()),
                _ => {
                    format!("Plan {} · {}", plan.state, landed_of(merged, done, plan.tasks.len(), &team.destination))
                }
            },
            PLAIN,
        );
        let bounds = Measure::ALL.into_iter().filter_map(|measure| Some(measure.show(spending.budget.get(measure)?)));
        let budget = Some(bounds.collect::<Vec<_>>().join(", ")).filter(|bounds| !bounds.is_empty());
        let budget =
            budget.map(|bounds| format!(" · budget {bounds}{}", if spending.budget_spent { ", SPENT" } else { "" }));
        text.add(
            0,
            format!("{}{}", spending.usage, budget.unwrap_or_default()),
            if spending.budget_spent { BAD } else { FAINT },
        );
        plan.error.iter().for_each(|error| text.add(0, format!("Undelivered: {error}"), BAD));
        if plan.state == PlanState::Active && matches!(team.orchestrator, Seat::Agent | Seat::Owner) {
            let (words, style) = self.oversight(clock);
            text.add(0, words, style);
        }
        for limit in &spending.limits {
            text.add(
                0,
                format!("{} is at a usage limit, and is tried again {}", limit.provider, clock.until(limit.until)),
                WAITS,
            );
        }
        if plan.release.as_ref().is_some_and(|release| !release.ok) {
            text.add(0, "The release gate is red; R shows its output", BAD);
        }
        if !team.notices.is_empty() {
            text.add(0, format!("! {}; press ! to answer", counted(team.notices.len(), "notice")), BAD.bold());
        }
        if self.tasks.is_empty() && plan.unlisted.is_none() {
            let whose = if team.orchestrator == Seat::Owner || plan.goal.is_empty() {
                "Write one with `nightcrew plan import FILE`."
            } else {
                "It is being written."
            };
            text.add(0, format!("\nThe plan has no task yet. {whose}"), PLAIN);
        }
        text
    }

    fn names(&self) -> Vec<String> {
        self.tasks.iter().map(|task| task.id.0.clone()).collect()
    }

    fn first_item(&self) -> usize {
        let is_open = |task: &TaskView| !matches!(task.status, TaskStatus::Done | TaskStatus::Cancelled);
        self.tasks.iter().copied().position(is_open).unwrap_or(0)
    }

    fn columns(&self, width: u16) -> Vec<Constraint> {
        let id = self.tasks.iter().map(|task| task.id.0.len()).max().unwrap_or(0).min(usize::from(width / 3));
        let mut columns = [1, id as u16, 9, 6].map(Constraint::Length).to_vec();
        columns.push(Constraint::Fill(1));
        columns.extend([Constraint::Fill(1), Constraint::Length(8)].into_iter().filter(|_| width >= WIDE));
        columns
    }

    fn cells(&self, place: usize, clock: &Clock) -> Vec<Span<'static>> {
        let task = self.tasks[place];
        let (sign, word, style) = look(task);
        let word =
            if self.team.plan.state == PlanState::Draft && place < self.team.plan.tasks.len() { "draft" } else { word };
        let time = task.started_at.map(|start| clock.running(start, task.stopped_at)).unwrap_or_default();
        let cost =
            task.usage.cost.map(|cost| cost.to_string()).or(task.usage.tokens.map(|tokens| Count(tokens).to_string()));
        let detail = match &task.worker {
            _ if task.stage.is_some() => task.title.clone(),
            Some(worker) if task.unreviewed_proposal && task.status == TaskStatus::InProgress => {
                format!("{worker}: unreviewed proposal")
            }
            Some(worker) if task.status == TaskStatus::InProgress => format!("{worker}: {}", task.detail),
            _ if task.detail == "ready" => String::new(),
            _ => task.detail.trim_start_matches("landed ").to_owned(),
        };
        vec![
            span(sign, style),
            span(&task.id.0, STRONG),
            span(word, style),
            span(format!("{time:>6}"), FAINT),
            span(detail, PLAIN),
            span(if task.stage.is_some() { &task.detail } else { &task.title }, FAINT),
            span(format!("{:>8}", cost.filter(|_| task.usage.turns > 0).unwrap_or_default()), FAINT),
        ]
    }

    fn detail(&self, place: usize, clock: &Clock) -> Text {
        let task = self.tasks[place];
        let mut text = Text::default()
            .with(
                if task.title == task.id.0 {
                    task.title.clone()
                } else {
                    format!("{}: {}", task.id, brief(&task.title))
                },
                STRONG,
            )
            .with(if task.detail.len() > IN_THE_LIST { &task.detail } else { "" }, look(task).2);
        let need = |id: &nightcrew_core::ids::TaskId| {
            self.tasks
                .iter()
                .find(|each| each.id == *id)
                .map_or(format!("{id} (unknown)"), |need| format!("{id} ({})", look(need).1))
        };
        if !task.needs.is_empty() {
            text.add(0, format!("Needs {}", task.needs.iter().map(need).collect::<Vec<_>>().join(", ")), PLAIN);
        }
        task.overridden.iter().for_each(|reason| text.add(0, format!("Accepted over red checks: {reason}"), BAD));
        let Some(detail) = self.known(task) else { return text };
        detail.claim.iter().for_each(|claim| text.section("Reported, not checked yet", &claim.summary));
        detail.report.iter().for_each(|report| {
            text.section(&format!("Last report: {}, by {}", report.claim.kind, report.worker), &report.claim.summary)
        });
        text.add(0, if detail.checks.is_empty() { "" } else { "Checks" }, STRONG);
        for check in &detail.checks {
            let (sign, style) = if check.ok { ("✓", GOOD) } else { ("✗ RED", BAD) };
            text.add(2, format!("{sign} {}: {}", check.gate, check.item), style);
            text.add(4, &check.note, FAINT);
        }
        // A pair's card never holds the instructions.
        if task.stage.is_some() {
            return text;
        }
        text.section("Checklist", crate::commands::checklist::words(&detail.checklist));
        text.section("Command", detail.spec.run.as_deref().unwrap_or_default());
        text.section(
            "History",
            detail
                .history
                .iter()
                .rev()
                .map(|note| format!("{}  {}\n", clock.date(note.at), note.text.replace('\n', "\n           ")))
                .collect::<String>(),
        );
        text.section(
            "Use",
            task.usage_by_attempt
                .iter()
                .map(|each| format!("attempt {}: {}\n", each.attempt, each.usage))
                .collect::<String>(),
        );
        text.section("Brief", &detail.spec.brief);
        text.section("Test", &detail.spec.test);
        text.section(
            "Lane",
            task.lane.iter().map(|lane| format!("{}\n{}", lane.branch, lane.path.display())).collect::<String>(),
        );
        text
    }

    fn offers(&self, place: usize) -> Vec<Offer> {
        let (team, task, mut offers) = (self.team, self.tasks.get(place).copied(), Vec::new());
        if team.orchestrator == Seat::Owner && team.plan.state == PlanState::Draft && place < team.plan.tasks.len() {
            let question = format!("Approve the plan, with its {}?", counted(team.plan.tasks.len(), "task"));
            offers.push(offer(
                'A',
                "approve plan",
                confirm("approve", question, call(team, Request::PlanApprove, "Approved.")),
            ));
        } else if team.orchestrator == Seat::Owner {
            offers.extend(task.into_iter().filter(|task| !task.ruled).flat_map(|task| self.of_seat(task)));
            let ids: Vec<String> = self
                .tasks
                .iter()
                .filter(|task| look(task).1 == "accepted" && !task.ruled)
                .map(|task| task.id.0.clone())
                .collect();
            if !ids.is_empty() {
                let question = format!("Test and merge into {}: {}?", team.destination, ids.join(", "));
                offers.push(offer(
                    'L',
                    "land",
                    confirm("land", question, call(team, Request::TaskLand { ids }, "Landing.")),
                ));
            }
        }
        if let Some(task) = task.filter(|task| task.lane.is_some() || task.canonical || task.merge.is_some()) {
            offers.push(offer(
                'v',
                "diff",
                Action::Errand(Errand::Diff { team: team.id.clone(), task: task.id.0.clone() }),
            ));
        }
        let lead = team.tabs.iter().find(|tab| tab.role == nightcrew_core::state::Role::Lead);
        offers.extend(
            lead.map(|tab| offer('t', "to the lead", Action::Select(Row::Tab(team.id.clone(), tab.id.clone())))),
        );
        if let Some(tab) = task.and_then(|task| {
            team.tabs.iter().rfind(|tab| {
                task.worker.as_ref().map_or(tab.task.as_ref() == Some(&task.id), |worker| *worker == tab.name)
            })
        }) {
            offers.push(offer('t', "its Worker", Action::Select(Row::Tab(team.id.clone(), tab.id.clone()))));
        }
        offers
    }
}
