//! A commit's checks, and the failing part of a red one's log.

use std::collections::BTreeMap;

use nightcrew_core::state::{CheckState, Environment, ForgeCheck};
use nightcrew_workers::excerpt::{excerpt, plain};

use super::{Result, client::Client, dialect::Run, shapes::Status};
use crate::http_client::host_of;

/// Characters from the end of a log, and lines from before that which speak of a failure.
const TAIL: usize = 3000;
const EARLIER_LINES: usize = 20;
/// The most red checks whose logs are read, and the most logs that are remembered.
const LOGS: usize = 10;
const REMEMBERED: usize = 500;

impl Client {
    /// Of several runs with one name, the worst counts.
    fn runs(&self, commit: &str) -> Result<BTreeMap<String, Run>> {
        let of_status = |Status { id, context, state, description, target_url }| Run {
            key: format!("status {commit} {id}"),
            name: context,
            state: match state.as_str() {
                "success" | "skipped" | "warning" => CheckState::Green,
                "failure" | "error" => CheckState::Red,
                _ => CheckState::Pending,
            },
            url: target_url,
            summary: description,
            check_run: None,
        };
        let mut all: Vec<Run> =
            self.list_in(&format!("/commits/{commit}/status"), "statuses")?.into_iter().map(of_status).collect();
        all.extend(self.dialect.check_runs(self, commit)?);
        all.sort_by_key(|run| run.state);
        Ok(all.into_iter().map(|run| (run.name.clone(), run)).collect())
    }

    /// `base` is the base's tip, and `fork` its newest commit that the branch has. Until a check has ended on the tip, its
    /// result on the fork counts.
    pub fn checks(&self, commit: &str, base: &str, fork: &str) -> Result<Vec<ForgeCheck>> {
        let runs = self.runs(commit)?;
        let mut on_base = BTreeMap::new();
        if runs.values().any(|run| run.state == CheckState::Red) {
            on_base = self.runs(base)?;
            for (name, earlier) in if fork == base { BTreeMap::new() } else { self.runs(fork)? } {
                if earlier.state != CheckState::Pending
                    && on_base.get(&name).is_none_or(|run| run.state == CheckState::Pending)
                {
                    on_base.insert(name, earlier);
                }
            }
        }
        let (mut checks, mut logs) = (Vec::new(), 0);
        for run in runs.into_values() {
            let is_red = run.state == CheckState::Red;
            let on_base = on_base.get(&run.name).filter(|_| is_red).map(|own| own.state);
            logs += usize::from(is_red && on_base != Some(CheckState::Red));
            let log = if is_red && on_base != Some(CheckState::Red) && logs <= LOGS {
                self.failure_of(&run)?
            } else {
                String::new()
            };
            checks.push(ForgeCheck { name: run.name, state: run.state, url: run.url, log, on_base });
        }
        Ok(checks)
    }

    fn failure_of(&self, run: &Run) -> Result<String> {
        let key = format!("log {} {}", self.forge.repository, run.key);
        if let Some(known) = self.http.memory().facts.get(&key) {
            return Ok(known.clone());
        }
        let log =
            self.dialect.log(self, run)?.or_else(|| self.linked_log(&run.url)).filter(|log| !log.trim().is_empty());
        let log =
            log.map_or("[The forge gives no log for it.]".into(), |log| failing_part(&log, &self.http.environment));
        let text = format!("{}\n{log}", excerpt(&run.summary, TAIL, &self.http.environment));
        let facts = &mut self.http.memory().facts;
        if facts.len() > REMEMBERED {
            facts.clear();
        }
        facts.insert(key, text.clone());
        Ok(text)
    }

    /// A status can link to its log as plain text. Only the forge's own machine is asked, and without the token, so that a
    /// link cannot make the daemon read from anywhere.
    fn linked_log(&self, url: &str) -> Option<String> {
        let reply = (host_of(url)? == host_of(&self.http.api)?).then(|| self.http.get_anonymously(url).ok())??;
        (reply.status == 200 && reply.header("content-type")?.starts_with("text/plain")).then_some(reply.text)
    }
}

/// The end of the log up to the last error that Actions has marked, after the first earlier lines that name a failure.
fn failing_part(log: &str, environment: &Environment) -> String {
    fn without_time(line: &str) -> &str {
        line.split_once(' ')
            .filter(|(time, _)| time.trim_start_matches('\u{feff}').parse::<jiff::Timestamp>().is_ok())
            .map_or(line, |(_, rest)| rest)
    }
    let log = plain(log);
    let mut lines: Vec<&str> = log.lines().map(without_time).collect();
    lines.truncate(lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |last| last + 1));
    let in_tail = lines
        .iter()
        .rev()
        .scan(0, |length, line| {
            *length += line.len() + 1;
            (*length <= TAIL).then_some(())
        })
        .count()
        .max(1);
    let (before, tail) = lines.split_at(lines.len().saturating_sub(in_tail));
    let names_a_failure = |line: &&&str| {
        ["FAIL", "Error", "error:", "error[", "ERROR", "panicked", "not ok", "assert"]
            .iter()
            .any(|word| line.contains(word))
    };
    let earlier = before.iter().filter(names_a_failure).take(EARLIER_LINES).map(|line| excerpt(line, 300, environment));
    let cut = (!before.is_empty()).then(|| "[...]".to_owned());
    earlier.chain(cut).chain([excerpt(&tail.join("\n"), TAIL, environment)]).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failure_is_found_between_noise_and_clean_up() {
        let stamped = |line: &str| format!("2026-01-01T00:00:00.1234567Z {line}\r\n");
        let log = [
            stamped("\x1b[31mFAILED\x1b[0m test_price"),
            stamped("test_other passed").repeat(5000),
            stamped("##[error]exit code 1"),
            stamped("Cleaning up").repeat(500),
        ];
        let part = failing_part(&log.concat(), &Environment::new());
        assert!(
            part.starts_with("FAILED test_price\n[...]\ntest_other passed\n")
                && part.ends_with("passed\n##[error]exit code 1"),
            "{part}"
        );
        assert!(part.len() < TAIL + 100);
    }
}
