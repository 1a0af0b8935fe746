//! A Team's plan with its tasks. This is the page titled Underway.

use nightcrew_core::{
    api::{
        DispatchRequest, LandingRequest, PlanRequest, Request, ReviewRequest,
        view::{TaskDetail, TaskStatus, TaskView, TeamView},
    },
    counted,
    state::{PlanState, Seat, TokenCount},
};
use ratatui::{layout::Constraint, text::Span};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::{DaemonAction, call},
        form::{Form, FormKind},
        row::Row,
        shortcut::{Action, Shortcut, confirm, shortcut},
        snapshot::DaemonSnapshot,
        text::{BAD, FAINT, GOOD, PLAIN, STRONG, Text, WAITING, span, style_of},
    },
    presentation::{
        self,
        task::{TaskLabel, label},
        text::first_line,
        time::Clock,
    },
};

/// From this width on, the list also has columns for the title and the usage.
const WIDE: u16 = 100;
/// A task's detail up to this length fits in the list. A longer one is repeated below it.
const LONGEST_DETAIL_IN_LIST: usize = 20;

pub struct PlanPage<'a> {
    pub team: &'a TeamView,
    pub snapshot: &'a DaemonSnapshot,
    /// The plan's tasks, and then those beside the plan, such as a Blueprint's.
    pub tasks: Vec<&'a TaskView>,
}

impl PlanPage<'_> {
    fn loaded_detail(&self, task: &TaskView) -> Option<&TaskDetail> {
        self.snapshot
            .detail
            .as_ref()
            .filter(|(team, detail)| *team == self.team.id && detail.task.id == task.id)
            .map(|(_, detail)| detail)
    }

    /// The keys to dispatch and review a task, for an owner who is the Orchestrator.
    fn orchestrator_shortcuts(&self, task: &TaskView) -> Vec<Shortcut> {
        let (team, id, attempt) = (|| self.team.id.clone(), || task.id.0.clone(), task.attempts);
        let ask =
            |request: Request, done: &str| Action::Daemon(call(self.team, request, format!("{done} {}.", task.id)));
        let form = |kind: FormKind| Action::Form(Form::new(kind));
        match task.status {
            TaskStatus::Pending if !task.ready => Vec::new(),
            TaskStatus::Pending | TaskStatus::Blocked | TaskStatus::Failed => {
                vec![shortcut(
                    'd',
                    "dispatch",
                    ask(DispatchRequest::TaskDispatch { id: id(), note: None, canonical: false }.into(), "Dispatched"),
                )]
            }
            TaskStatus::InReview => {
                let accept =
                    match self.loaded_detail(task).is_some_and(|detail| detail.checks.iter().any(|check| !check.ok)) {
                        true => form(FormKind::Override { team: team(), task: id(), attempt }),
                        false => ask(
                            ReviewRequest::TaskAccept { id: id(), attempt: Some(attempt), overriding: None }.into(),
                            "Accepted",
                        ),
                    };
                vec![
                    shortcut('a', "accept", accept),
                    shortcut('b', "bounce", form(FormKind::Bounce { team: team(), task: id(), attempt })),
                    shortcut('H', "hold", form(FormKind::Hold { team: team(), task: id() })),
                ]
            }
            _ => Vec::new(),
        }
    }
}

impl Page for PlanPage<'_> {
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
        let mut text = Text::default()
            .with(first_line(&plan.goal), STRONG)
            .with(format!("Plan {} · {}", plan.state, presentation::plan::how_far(team)), PLAIN);
        let budget = presentation::spending::budgets(spending);
        let budget =
            budget.map(|bounds| format!(" · budget {bounds}{}", if spending.budget_spent { ", SPENT" } else { "" }));
        text.add(
            0,
            format!(
                "{}{} · {}",
                spending.usage,
                budget.unwrap_or_default(),
                if team.sandbox.enabled { "sandbox" } else { "no sandbox" }
            ),
            if spending.budget_spent { BAD } else { FAINT },
        );
        team.pull_request.iter().for_each(|own| text.add(0, presentation::forge::pull_request(own), PLAIN));
        plan.error.iter().for_each(|error| text.add(0, format!("Undelivered: {error}"), BAD));
        if plan.state == PlanState::Active && matches!(team.orchestrator, Seat::Agent | Seat::Owner) {
            let (words, tone) = presentation::curator::countdown(&team.curator, clock);
            text.add(0, words, style_of(tone));
        }
        for limit in &spending.limits {
            text.add(
                0,
                format!(
                    "{} {}, and is tried again {}",
                    limit.provider,
                    limit.trouble.in_words(),
                    clock.until(limit.until)
                ),
                WAITING,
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

    fn item_ids(&self) -> Vec<String> {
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

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        let task = self.tasks[index];
        let TaskLabel { sign, word, tone } = label(task);
        let style = style_of(tone);
        let word =
            if self.team.plan.state == PlanState::Draft && index < self.team.plan.tasks.len() { "draft" } else { word };
        let time = task.started_at.map(|start| clock.running(start, task.stopped_at)).unwrap_or_default();
        let cost = task
            .usage
            .cost
            .map(|cost| cost.to_string())
            .or(task.usage.tokens.map(|tokens| TokenCount(tokens).to_string()));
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

    fn detail(&self, index: usize, clock: &Clock) -> Text {
        let task = self.tasks[index];
        let mut text = Text::default()
            .with(
                if task.title == task.id.0 {
                    task.title.clone()
                } else {
                    format!("{}: {}", task.id, first_line(&task.title))
                },
                STRONG,
            )
            .with(
                if task.detail.len() > LONGEST_DETAIL_IN_LIST { &task.detail } else { "" },
                style_of(label(task).tone),
            );
        let need = |id: &nightcrew_core::ids::TaskId| {
            self.tasks
                .iter()
                .find(|each| each.id == *id)
                .map_or(format!("{id} (unknown)"), |need| format!("{id} ({})", label(need).word))
        };
        if !task.needs.is_empty() {
            text.add(0, format!("Needs {}", task.needs.iter().map(need).collect::<Vec<_>>().join(", ")), PLAIN);
        }
        task.overridden.iter().for_each(|reason| text.add(0, presentation::task::override_note(reason), BAD));
        presentation::task::caveats(task).into_iter().for_each(|caveat| text.add(0, caveat, BAD));
        let Some(detail) = self.loaded_detail(task) else { return text };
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
        // A pair's task shows no brief or other instructions.
        if task.stage.is_some() {
            return text;
        }
        text.section("Checklist", presentation::checklist::describe(&detail.checklist));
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
        text.section("Use", presentation::task::usage_by_attempt(task));
        text.section("Brief", &detail.spec.brief);
        text.section("Test", &detail.spec.test);
        text.section(
            "Lane",
            task.lane.iter().map(|lane| format!("{}\n{}", lane.branch, lane.path.display())).collect::<String>(),
        );
        text
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let (team, task, mut shortcuts) = (self.team, self.tasks.get(index).copied(), Vec::new());
        if team.orchestrator == Seat::Owner && team.plan.state == PlanState::Draft && index < team.plan.tasks.len() {
            let question = presentation::plan::approval_question(team);
            shortcuts.push(shortcut(
                'A',
                "approve plan",
                confirm("approve", question, call(team, PlanRequest::PlanApprove.into(), "Approved.")),
            ));
        } else if team.orchestrator == Seat::Owner {
            shortcuts
                .extend(task.into_iter().filter(|task| !task.ruled).flat_map(|task| self.orchestrator_shortcuts(task)));
            let ids = presentation::plan::to_land(team);
            if !ids.is_empty() {
                let question = presentation::plan::landing_question(team, &ids);
                shortcuts.push(shortcut(
                    'L',
                    "land",
                    confirm("land", question, call(team, LandingRequest::TaskLand { ids }.into(), "Landing.")),
                ));
            }
        }
        if let Some(task) = task.filter(|task| task.lane.is_some() || task.canonical || task.merge.is_some()) {
            shortcuts.push(shortcut(
                'v',
                "diff",
                Action::Daemon(DaemonAction::Diff { team: team.id.clone(), task: task.id.0.clone() }),
            ));
        }
        let lead = team.tabs.iter().find(|tab| tab.role == nightcrew_core::state::Role::Lead);
        shortcuts.extend(
            lead.map(|tab| shortcut('t', "to the lead", Action::Select(Row::Tab(team.id.clone(), tab.id.clone())))),
        );
        if let Some(tab) = task.and_then(|task| {
            team.tabs.iter().rfind(|tab| {
                task.worker.as_ref().map_or(tab.task.as_ref() == Some(&task.id), |worker| *worker == tab.name)
            })
        }) {
            shortcuts.push(shortcut('t', "its Worker", Action::Select(Row::Tab(team.id.clone(), tab.id.clone()))));
        }
        shortcuts
    }
}
