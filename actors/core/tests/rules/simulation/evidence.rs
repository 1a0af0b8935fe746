//! Weak evidence, changed hooks and second reviews, and what has to hold whatever they say.

use nightcrew_core::{
    api::{Event, EventKind},
    ids::TaskId,
    input::{Before, Evidence, OldTests, Survey},
    state::{Effect, REVIEW_GATE, Sighting, TabAction, Team},
};

use super::world::World;

impl World {
    pub fn evidence(&mut self) -> Evidence {
        let bent = OldTests::Fail { command: "suite".into(), output: String::new() };
        Evidence {
            before: Some(if self.fault(8) { Before::Passes(Vec::new()) } else { Before::Fails(String::new()) }),
            old_tests: self.fault(5).then(|| (vec!["tests/a".into()], bent)),
            ..Evidence::default()
        }
    }

    pub fn survey(&mut self, resting: impl Iterator<Item = TaskId>) -> Survey {
        self.repository.hook_changes += usize::from(self.fault(3));
        let settings = [(".git/hooks/pre-commit".to_owned(), self.repository.hook_changes.to_string())];
        let lanes = resting.filter(|_| self.fault(5)).map(|id| (id, "head".into(), vec!["stray".into()])).collect();
        Survey {
            sighting: Sighting { settings: Some(settings.into()), ..Sighting::default() },
            commits: Vec::new(),
            lanes,
        }
    }

    pub fn review(&mut self) -> &'static str {
        if self.fault(40) { self.dice.pick(&["FINDING: file:1: wrong", "Fine by me", ""]).unwrap() } else { "APPROVE" }
    }
}

pub fn check(before: &Team, team: &Team, events: &[Event]) {
    let accepted =
        events.iter().filter(|event| event.kind == EventKind::TaskAccepted && !event.text.contains("over red"));
    for task in accepted.filter_map(|event| team.tasks.get(event.task.as_ref()?)).filter(|task| task.attempts > 0) {
        let is_reviewed = task.checks.iter().any(|check| check.gate == REVIEW_GATE && check.ok);
        let has_commit = task.report.as_ref().is_some_and(|report| report.commit.is_some());
        assert!(is_reviewed || !has_commit || !team.wants_second_review(task), "work is accepted without its review");
        let is_weak = task.checks.iter().any(|check| check.warning && check.gate != REVIEW_GATE);
        assert!(!is_weak || !team.config.settings.strict, "weak evidence passes under strict");
        assert!(
            !(team.repository.is_in_doubt() && team.is_run_by_rules(task)),
            "the rules accept despite a changed hook"
        );
    }
    for pending in team.effects.values().filter(|pending| before.effects.get(&pending.id).is_none()) {
        if let Effect::Tab { tab, action: TabAction::Deliver { .. }, .. } = &pending.effect {
            assert!(!team.is_guard_changing(*tab), "a turn starts while its guard against pushes changes");
            assert!(!team.tabs[tab].role.takes_tasks() || team.repository.seen.is_some(), "a turn starts unwatched");
        }
    }
}
