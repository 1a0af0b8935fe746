//! Checklists: a task's criteria, and the items that its Worker has added.
//!
//! Owns: the `checklist` of each task, and of each Worker without a task.
//!
//! - A checklist shows how far a Worker has come. Open items block neither its work nor its report.
//! - A Worker can tick a criterion, but not change or remove one.
//! - An item keeps its id when the criteria are edited, and no id is given twice.

use crate::{
    api::{Amendment, Caller, ChecklistRequest, EventKind, view::ChecklistView},
    ids::{TabId, TaskId},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step, json},
    },
    state::{Author, Checklist, Item, ItemState, MessageKind, Tab, Team},
    text::{block_quoted, listed},
};

super::step::write_key!(Checklists);

/// Whose checklist it is.
enum Holder {
    Task(TaskId),
    /// A Worker that has no task.
    Worker(TabId),
}

impl Holder {
    fn of_tab(team: &Team, tab: &Tab) -> Result<Self, Refusal> {
        match team.task_held_by(tab) {
            Some(task) => Ok(Self::Task(task.spec.id.clone())),
            None if tab.taskless.is_some() => Ok(Self::Worker(tab.id)),
            None => Err(Code::NotWorker.because(
                format!("{} has no checklist.", tab.name),
                "See a task's with `nightcrew checklist show ID`.",
            )),
        }
    }

    /// Finds the checklist of the task or Worker `name`, or the caller's own if there is no name.
    fn find(team: &Team, caller: &Caller, name: Option<&str>) -> Result<Self, Refusal> {
        match (name, caller.tab(team)?) {
            (Some(name), _) => match team.task_named(name) {
                Ok(task) => Ok(Self::Task(task.spec.id.clone())),
                Err(refusal) => Self::of_tab(team, team.tab_named(name).map_err(|_| refusal)?),
            },
            (None, Some(tab)) => Self::of_tab(team, tab),
            (None, None) => Err(Code::NotWorker
                .because("The owner has no checklist.", "Name a task or a Worker: `nightcrew checklist show ID`.")),
        }
    }

    fn view(&self, team: &Team) -> ChecklistView {
        match self {
            Self::Task(id) => ChecklistView { of: id.0.clone(), items: team.tasks[id].checklist_items() },
            Self::Worker(id) => {
                let tab = &team.tabs[id];
                ChecklistView {
                    of: tab.name.clone(),
                    items: tab.taskless.iter().flat_map(|taskless| taskless.checklist.own.clone()).collect(),
                }
            }
        }
    }

    fn item(&self, team: &Team, id: &str) -> Result<Item, Refusal> {
        let ChecklistView { of, items } = self.view(team);
        items.iter().find(|item| item.id.eq_ignore_ascii_case(id.trim())).cloned().ok_or_else(|| {
            let known = listed(items.iter().map(|item| &item.id));
            Code::UnknownItem.because(
                format!("There is no item {id:.80}. Items: {known}."),
                format!("See `nightcrew checklist show {of}`."),
            )
        })
    }

    fn task(&self) -> Option<TaskId> {
        if let Self::Task(id) = self { Some(id.clone()) } else { None }
    }
}

pub fn checklist(team: &Team, caller: &Caller, of: Option<&str>) -> Result<ChecklistView, Refusal> {
    Ok(Holder::find(team, caller, of)?.view(team))
}

fn checklist_mut<'a>(step: &'a mut Step, holder: &Holder) -> &'a mut Checklist {
    match holder {
        Holder::Task(id) => step.team.task_checklist_mut(KEY, id),
        Holder::Worker(id) => step.team.worker_checklist_mut(KEY, *id),
    }
}

fn checklist_changed(step: &mut Step, holder: &Holder, text: &str) -> Answer {
    match holder {
        Holder::Task(id) => step.task_event(id, EventKind::ChecklistChanged, text),
        Holder::Worker(id) => step.tab_event(*id, EventKind::ChecklistChanged, text),
    }
    Answer::Value(json(holder.view(&step.team)))
}

fn set_items(step: &mut Step, caller: &Caller, ids: &[String], state: ItemState) -> Result<Answer, Refusal> {
    let holder = Holder::find(&step.team, caller, None)?;
    for id in ids {
        let (item, checklist) = (holder.item(&step.team, id)?, checklist_mut(step, &holder));
        match checklist.own.iter_mut().find(|own| own.id == item.id) {
            Some(own) => own.state = state,
            None => drop(checklist.criteria.insert(item.text, state)),
        }
    }
    Ok(checklist_changed(step, &holder, &format!("{state}: {}", listed(ids))))
}

/// Returns a line that describes each new item.
fn add_items(step: &mut Step, holder: &Holder, texts: Vec<String>, unreviewed: bool) -> Result<Vec<String>, Refusal> {
    let checklist = checklist_mut(step, holder);
    if checklist.own.len() + texts.len() > limits::ITEMS {
        let reason = format!("A checklist has at most {} items besides the criteria.", limits::ITEMS);
        return Err(Code::TooLarge.because(reason, "See those that it has with `nightcrew checklist show`."));
    }
    let add = |text: String| {
        limits::require_line("item", &text, "`nightcrew checklist add TEXT`")?;
        let item = checklist.add(text, unreviewed);
        Ok(format!("{} is new: {}", item.id, item.text))
    };
    texts.into_iter().map(add).collect()
}

fn propose_items(step: &mut Step, caller: &Caller, texts: Vec<String>) -> Result<Answer, Refusal> {
    let (holder, from) = (Holder::find(&step.team, caller, None)?, caller.author(&step.team)?);
    let (lines, of) = (add_items(step, &holder, texts, true)?.join("\n"), holder.view(&step.team).of);
    limits::require_text("list of items", &lines, "`nightcrew checklist add TEXT`")?;
    let text = format!(
        "{from} has added to the checklist of {of}, and goes on working:\n{}\n\nThis needs no answer. You may \
             `nightcrew checklist approve {of}`, or `nightcrew checklist amend {of} --remove ITEM`.",
        block_quoted(&lines)
    );
    match caller.tab(&step.team)?.and_then(|tab| tab.taskless.as_ref()).map(|taskless| taskless.parent.clone()) {
        Some(parent) => _ = messages::tell_author(step, &parent, from, MessageKind::Checklist, None, text),
        None => messages::tell_seat(step, from, MessageKind::Checklist, holder.task(), text),
    }
    Ok(checklist_changed(step, &holder, &lines))
}

/// Without an amendment this is an approval. That changes no item, so the Worker is not sent a message.
fn amend_items(step: &mut Step, caller: &Caller, of: &str, amendment: Option<Amendment>) -> Result<Answer, Refusal> {
    let (holder, by) = (Holder::find(&step.team, caller, Some(of))?, caller.author(&step.team)?);
    let (worker, is_parent) = match &holder {
        Holder::Task(id) => {
            let task = &step.team.tasks[id];
            (task.attempt.as_ref().map(|attempt| attempt.worker), !step.team.is_run_by_rules(task))
        }
        Holder::Worker(id) => {
            (Some(*id), step.team.tabs[id].taskless.as_ref().is_some_and(|taskless| taskless.parent == by))
        }
    };
    if !is_parent && by != Author::Owner {
        return Err(
            Code::NotYours.because(format!("The Worker of {of} does not work for you."), "See `nightcrew status`.")
        );
    }
    checklist_mut(step, &holder).own.iter_mut().for_each(|item| item.unreviewed = false);
    let Some(amendment) = amendment else {
        return Ok(checklist_changed(step, &holder, &format!("approved by {by}")));
    };
    let lines = apply_amendment(step, &holder, amendment)?.join("\n");
    limits::require_text("amendment", &lines, "`nightcrew checklist amend ID --add TEXT`")?;
    if let Some(worker) = worker.and_then(|id| step.team.open_agent_named(&step.team.tabs[&id].name).ok()) {
        messages::queue(
            step,
            by.clone(),
            worker.id,
            MessageKind::Checklist,
            holder.task(),
            format!("Your checklist has changed.\n{lines}"),
        );
    }
    Ok(checklist_changed(step, &holder, &format!("amended by {by}: {lines}")))
}

fn apply_amendment(
    step: &mut Step,
    holder: &Holder,
    Amendment { reword, remove, add }: Amendment,
) -> Result<Vec<String>, Refusal> {
    let mut lines = Vec::new();
    for (id, text) in
        reword.into_iter().map(|(id, text)| (id, Some(text))).chain(remove.into_iter().map(|id| (id, None)))
    {
        let (item, own) = (holder.item(&step.team, &id)?, &mut checklist_mut(step, holder).own);
        let Some(place) = own.iter().position(|own| own.id == item.id) else {
            let hint = "Criteria change with `nightcrew task edit ID --criterion TEXT`.";
            return Err(
                Code::BadRequest.because(format!("{} is a criterion, and not the Worker's own item.", item.id), hint)
            );
        };
        lines.push(match text {
            None => format!("{} is removed: {}", item.id, own.remove(place).text),
            Some(text) => {
                limits::require_line("item", &text, "`nightcrew checklist amend ID --reword ITEM TEXT`")?;
                (own[place].text, own[place].state) = (text, ItemState::Open);
                format!("{} now reads: {}", item.id, own[place].text)
            }
        });
    }
    Ok([lines, add_items(step, holder, add, false)?].concat())
}

/// Call this before the task's criteria are replaced by `new`.
pub fn keep_criterion_ids(step: &mut Step, id: &TaskId, new: &[String]) {
    let old = step.team.tasks[id].spec.criteria.clone();
    if old != new {
        step.team.task_checklist_mut(KEY, id).follow_edit(&old, new);
    }
}

pub fn set_criteria(step: &mut Step, id: &TaskId, state: ItemState) {
    let criteria = step.team.tasks[id].spec.criteria.iter().map(|text| (text.clone(), state)).collect();
    step.team.task_checklist_mut(KEY, id).criteria = criteria;
}

pub fn handle(step: &mut Step, caller: &Caller, request: ChecklistRequest) -> Result<Answer, Refusal> {
    match request {
        ChecklistRequest::ChecklistSet { items, state } => set_items(step, caller, &items, state),
        ChecklistRequest::ChecklistAdd { texts } => propose_items(step, caller, texts),
        ChecklistRequest::ChecklistApprove { of } => amend_items(step, caller, &of, None),
        ChecklistRequest::ChecklistAmend { of, amendment } => amend_items(step, caller, &of, Some(amendment)),
    }
}
