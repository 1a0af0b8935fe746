//! Runs a wave's tests in the stage. No command runs twice on one tree there, except to confirm a failure.

use nightcrew_core::{
    SUITE_GATE,
    blame::Failure,
    state::{Blame, Candidate, Check},
};
use nightcrew_workers::{checkout::Usage, evidence::Trial, git::Result};

use super::{commands::GateResult, runner::EffectRunner};

/// The lanes that are merged in the stage, whose commit is `head`.
pub(super) struct StagedTests<'a, 'b> {
    pub lanes: &'b [&'a Candidate],
    pub suite: Option<&'a str>,
    pub head: &'b str,
    /// The wave has one lane, which a red result would send back.
    pub is_alone: bool,
    pub are_suspects: bool,
    /// A command that is red on the destination alone.
    pub red_anyway: Option<&'b str>,
}

impl StagedTests<'_, '_> {
    /// Whether a red result of this command can be held against a lane, and so has to be confirmed.
    fn can_blame(&self, command: &str) -> bool {
        self.is_alone && self.red_anyway != Some(command)
    }
}

/// A command that is red on the destination's `commit` alone. The other lanes of the wave need not find that out again.
/// Each is still tried, since one of them may mend it.
pub(super) struct RedDestination {
    pub commit: String,
    pub command: String,
    pub blame: Blame,
}

impl EffectRunner {
    /// Runs the suite, and then each of the lanes' tests once. Returns the green checks, and the red one that it
    /// stopped at.
    pub(super) async fn test_stage<'a>(
        &self,
        wave: StagedTests<'a, '_>,
    ) -> Result<(Vec<Check>, Option<(GateResult, Failure<'a>)>)> {
        let (mut green, mut is_ready) = (Vec::<Check>::new(), false);
        if wave.lanes.is_empty() {
            return Ok((green, None));
        }
        let (tree, settings) = (self.git.tree_of(wave.head).await?, &self.config.settings);
        let tests = wave.lanes.iter().flat_map(|lane| {
            lane.tests.iter().enumerate().map(|(index, test)| ("test", test.as_str(), index < lane.own_tests))
        });
        let mut tests = wave.suite.map(|command| (SUITE_GATE, command, false)).into_iter().chain(tests).peekable();
        // A wave with nothing to run still has to be set up.
        if tests.peek().is_none() {
            return Ok((green, self.ready_stage(&wave).await?.map(|failed| (failed, Failure::Preparation))));
        }
        for (gate, command, is_own) in tests {
            if green.iter().any(|check| check.item == command) {
                continue;
            }
            let inputs =
                ["stage", &tree, command, settings.setup.as_deref().unwrap_or_default(), &settings.path.join(":")];
            // An earlier failure counts only while its wave is halved. After that its cause may have been mended.
            let known = self.kept_results().find(&inputs).filter(|trial| trial.ok || wave.are_suspects);
            let result = match known.map(|trial| GateResult::of_trial(gate, command, trial)) {
                Some(known) if known.check.ok || !wave.can_blame(command) => known,
                known => {
                    if !std::mem::replace(&mut is_ready, true)
                        && let Some(failed) = self.ready_stage(&wave).await?
                    {
                        return Ok((green, Some((failed, Failure::Preparation))));
                    }
                    let result = self.run_in_stage(&wave, gate, command, known).await?;
                    let Check { ok, note, flaky, .. } = result.check.clone();
                    if !flaky && !self.is_cancelled() && !self.git.has_trouble() {
                        // A result that cannot be kept only costs another run.
                        let _ = self.kept_results().keep(&inputs, &Trial { ok, note, ..Trial::default() });
                    }
                    result
                }
            };
            if !result.check.ok {
                let failure = if is_own { Failure::Own(command) } else { Failure::Shared(command) };
                return Ok((green, Some((result, failure))));
            }
            green.push(result.check);
        }
        Ok((green, None))
    }

    async fn ready_stage(&self, wave: &StagedTests<'_, '_>) -> Result<Option<GateResult>> {
        let stage = self.config.stage();
        // The suite has to pass on what is committed, with no help from an earlier wave or from the tasks' tests.
        if wave.suite.is_some() {
            self.checkout(&stage).remove_output(&self.git).await?;
        }
        self.make_ready(&stage, Usage::Scratch).await
    }

    /// `red` is the result of an earlier run on the same tree.
    async fn run_in_stage(
        &self,
        wave: &StagedTests<'_, '_>,
        gate: &str,
        command: &str,
        red: Option<GateResult>,
    ) -> Result<GateResult> {
        let stage = self.config.stage();
        Ok(match (red, wave.suite) {
            (Some(red), _) => self.again_if_red(&stage, red).await,
            // A red half, or a command that is red anyway, blames no one and needs no second run.
            _ if wave.are_suspects && !wave.can_blame(command) => self.gate_once(&stage, gate, command).await,
            (_, Some(_)) => self.scratch_gate(&stage, gate, command).await?,
            (_, None) => self.gate(&stage, gate, command).await,
        })
    }
}
