//! Checks a pair's tasks, which were done in canonical one after another.

use std::collections::{BTreeMap, btree_map::Entry};

use nightcrew_core::{
    ids::TaskId,
    input::{Before, Evidence, PairResult},
    paths::Boundary,
    state::PairSpan,
};
use nightcrew_workers::git::Result;

use super::runner::EffectRunner;

impl EffectRunner {
    /// A gate that several tasks share runs once.
    pub(super) async fn test_pair(
        &self,
        tasks: &[(TaskId, Vec<(String, String)>)],
        spans: &[PairSpan],
    ) -> Vec<PairResult> {
        // This comes first, so that nothing that a gate writes counts as the last task's.
        let now = self.git.commit_of_files(&self.config.canonical()).await.ok();
        let mut ran = BTreeMap::new();
        for gate in tasks.iter().flat_map(|(_, gates)| gates) {
            if let Entry::Vacant(entry) = ran.entry(gate) {
                entry.insert(self.gate(&self.config.canonical(), &gate.0, &gate.1).await);
            }
        }
        let mut results = Vec::new();
        for (id, gates) in tasks {
            let checks = gates.iter().map(|gate| ran[gate].check.clone()).collect();
            let mut result =
                PairResult { task: id.clone(), checks, crossed: None, published: Vec::new(), evidence: None };
            if let Some((span, now)) = spans.iter().find(|span| span.task == *id).zip(now.as_ref()) {
                result.crossed = self.crossed_by(span, now).await.ok();
                if let Some(order) = span.evidence.as_ref().filter(|_| result.checks.iter().all(|check| check.ok)) {
                    let tally = gates.iter().find(|(name, _)| name == "test").and_then(|gate| ran[gate].tally);
                    let evidence = self.evidence(order, &span.from, span.to.as_ref().unwrap_or(now), tally).await;
                    result.evidence = Some(evidence.unwrap_or_else(|blame| Evidence {
                        before: Some(Before::Unknown(blame.reason)),
                        ..Evidence::default()
                    }));
                }
            }
            results.push(result);
        }
        if let Some((first, last)) = spans.first().zip(results.last_mut()) {
            last.published = self.published_since(&first.from).await.unwrap_or_default();
        }
        results
    }

    /// `snapshot` is a commit on top of the one at which the plan began.
    async fn published_since(&self, snapshot: &str) -> Result<Vec<String>> {
        let (canonical, branch, start) =
            (self.config.canonical(), &self.config.place.destination, format!("{snapshot}^"));
        let pushed = self.git.publishing_by(&canonical, &start, self.config.settings.strict).await?.pushed;
        let refs = self.git.published(&format!("refs/heads/{branch}"), branch, &start).await?;
        Ok(pushed.into_iter().chain(refs.into_iter().filter(|name| name.starts_with("refs/tags/"))).collect())
    }

    /// The paths outside the task's boundary that it has changed, and that have not been put back since.
    async fn crossed_by(&self, span: &PairSpan, now: &str) -> Result<Vec<String>> {
        let (boundary, lasting) =
            (Boundary::new(&span.edit, &span.read), self.git.changed_files(&span.from, now).await?);
        let own = self
            .git
            .changed_files(&span.from, span.to.as_deref().unwrap_or(now))
            .await?
            .into_iter()
            .map(|file| file.path);
        Ok(own.filter(|path| !boundary.allows(path) && lasting.iter().any(|file| file.path == *path)).collect())
    }
}
