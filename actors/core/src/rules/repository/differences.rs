//! What has changed between two readings of the repository, and who is told.

use std::collections::BTreeSet;

use super::KEY;
use crate::{
    api::EventKind,
    ids::TaskId,
    input::Survey,
    rules::{notices, step::Step},
    state::{Marks, Sighting, Subject, touched_paths},
    text::listed,
};

const BY_WHOM: &str = "while agents were at work, by you or by one of them";

/// The names whose values differ. There are none if a side could not be read.
fn changed<'a>(old: &'a Option<Marks>, new: &'a Option<Marks>) -> BTreeSet<&'a String> {
    let (Some(old), Some(new)) = (old, new) else { return BTreeSet::new() };
    old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect()
}

pub(super) fn report_differences(step: &mut Step, Survey { sighting: mut now, commits, lanes }: Survey) {
    if let Some(before) = step.team.repository.seen.clone() {
        report_settings(step, &before, &now);
        let pushes = changed(&before.pushes, &now.pushes).into_iter().filter_map(|push| now.pushes.as_ref()?.get(push));
        let tags = changed(&before.tags, &now.tags)
            .into_iter()
            .filter(|tag| now.tags.as_ref().is_some_and(|all| all.contains_key(*tag)));
        let mut news =
            vec![("pushed", pushes.cloned().collect::<Vec<_>>()), ("tags made or fetched", tags.cloned().collect())];
        // A pair, and a task that was sent to canonical, are meant to work there.
        if step.team.workflow().uses_lanes && step.team.in_canonical().is_none() {
            let readings = before.canonical.as_ref().zip(now.canonical.as_ref());
            let touched = readings.into_iter().flat_map(|(before, now)| touched_paths(before, now));
            news.extend([
                ("changed in canonical", touched.cloned().collect()),
                ("committed directly on the destination", commits),
            ]);
        }
        for (what, items) in news.into_iter().filter(|(_, items)| !items.is_empty()) {
            step.event(EventKind::RepositoryChanged, format!("{what} {BY_WHOM}: {}", listed(items)));
        }
        now.settings = now.settings.or(before.settings);
    }
    step.team.repository_mut(KEY).seen = Some(now);
    lanes.into_iter().for_each(|(id, head, dirty)| report_lane(step, &id, head, dirty));
}

fn report_settings(step: &mut Step, before: &Sighting, now: &Sighting) {
    let value = |marks: &Option<Marks>, name: &String| marks.as_ref()?.get(name).cloned();
    let mut news = Vec::new();
    for name in changed(&before.settings, &now.settings) {
        let (old, new, former) =
            (value(&before.settings, name), value(&now.settings, name), &mut step.team.repository_mut(KEY).former);
        if former.get(name) == Some(&new) {
            former.remove(name);
            continue;
        }
        news.push(format!(
            "{name} was {}",
            if old.is_none() {
                "added"
            } else if new.is_none() {
                "removed"
            } else {
                "changed"
            }
        ));
        former.entry(name.clone()).or_insert(old);
    }
    doubt(step, news);
}

fn report_lane(step: &mut Step, id: &TaskId, head: String, dirty: Vec<String>) {
    let Some(known) = step.team.repository.resting.get(id) else { return };
    let commit = (!known.contains(&head)).then(|| format!("a new commit, {head:.10}"));
    let news: Vec<String> =
        commit.into_iter().chain(dirty.iter().filter(|path| !known.contains(*path)).cloned()).collect();
    if !news.is_empty() {
        let text = format!("its lane was written to while its Worker was not at work: {}", listed(news));
        step.task_event(id, EventKind::RepositoryChanged, text);
        step.team.repository_mut(KEY).resting.insert(id.clone(), dirty.into_iter().chain([head]).collect());
    }
}

/// Adds changes to the notice. The owner answers for what a notice showed, so it is raised anew.
pub(super) fn doubt(step: &mut Step, mut news: Vec<String>) {
    news.retain(|change| !step.team.repository.unanswered.contains(change));
    if news.is_empty() {
        return;
    }
    step.event(EventKind::RepositoryChanged, format!("{BY_WHOM}, {}", listed(&news)));
    step.team.repository_mut(KEY).unanswered.extend(news);
    notices::close(step, &Subject::Repository);
    let changes = &step.team.repository.unanswered;
    let risk = " Git runs hooks and obeys its config with your rights, in every checkout.";
    let risk = if changes.iter().any(|change| !change.starts_with("the tag ")) { risk } else { "" };
    let text = format!(
        "The repository has changed {BY_WHOM}: {}.\nNothing was undone.{risk} The rules accept nothing until you have \
         undone what is not yours, and answered: `nightcrew notice answer {} dismiss`",
        listed(changes),
        notices::next_name(step)
    );
    notices::raise(step, Subject::Repository, text);
}

pub fn trust_again(step: &mut Step) {
    step.team.repository_mut(KEY).unanswered.clear();
}
