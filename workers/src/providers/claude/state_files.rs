//! Reading Claude Code's own files: its status and its transcripts.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{environment::Environment, providers::transcript::scan};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Status {
    Idle,
    Busy,
    Waiting(String),
    /// Any other status, such as the one for a background job.
    Other,
    Unreadable,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatusFile {
    status: Option<String>,
    waiting_for: Option<String>,
}

#[derive(Deserialize)]
struct TranscriptRow {
    #[serde(rename = "type")]
    kind: String,
}

pub(super) fn config_folder(environment: &Environment) -> Option<PathBuf> {
    let default = || Some(Path::new(environment.get("HOME")?).join(".claude"));
    environment.get("CLAUDE_CONFIG_DIR").map(PathBuf::from).or_else(default)
}

pub(super) fn status(environment: &Environment, pid: i32) -> Status {
    let bytes =
        config_folder(environment).and_then(|folder| fs::read(folder.join(format!("sessions/{pid}.json"))).ok());
    let Some(file) = bytes.and_then(|bytes| serde_json::from_slice::<StatusFile>(&bytes).ok()) else {
        return Status::Unreadable;
    };
    match file.status.as_deref() {
        // There is no status before the first turn.
        None | Some("idle") => Status::Idle,
        Some("busy") => Status::Busy,
        Some("waiting") => Status::Waiting(file.waiting_for.unwrap_or_else(|| "a question".to_owned())),
        Some(_) => Status::Other,
    }
}

pub(super) fn find_transcript(environment: &Environment, session: &str) -> Option<PathBuf> {
    let projects = fs::read_dir(config_folder(environment)?.join("projects")).ok()?;
    projects.flatten().map(|project| project.path().join(format!("{session}.jsonl"))).find(|path| path.exists())
}

pub(super) fn with_subagents(transcript: &Path) -> Vec<PathBuf> {
    let subagents = fs::read_dir(transcript.with_extension("").join("subagents")).into_iter().flatten().flatten();
    subagents.map(|entry| entry.path()).chain([transcript.to_owned()]).collect()
}

pub(super) fn written(transcript: &Path) -> u64 {
    with_subagents(transcript).iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

pub(super) fn has_a_turn(transcript: &Path) -> bool {
    find_prompt(transcript, &mut 0, "").unwrap_or(false)
}

/// Whether a saved prompt after `offset` holds `mark`. Moves `offset` past what has been read.
pub(super) fn find_prompt(transcript: &Path, offset: &mut u64, mark: &str) -> io::Result<bool> {
    scan(transcript, offset, |line| {
        // A prompt that joins a running turn is saved as an attachment. Other rows only show that it was queued.
        let is_prompt = || {
            serde_json::from_slice::<TranscriptRow>(line)
                .is_ok_and(|row| row.kind == "user" || row.kind == "attachment")
        };
        String::from_utf8_lossy(line).contains(mark) && is_prompt()
    })
}
