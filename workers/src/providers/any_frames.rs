//! Property tests of what the drivers share, and a tab for each driver's own.
//!
//! A confined agent can send a holder any frame. None may make it panic, or record a success that no frame has claimed.

use std::{io::Write, os::unix::net::UnixStream};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    api_error, limit_reset,
    rpc::{Calls, Frame, Pipe},
    transcript,
};
use crate::{
    any_input::{frames, seeded, text},
    protocol::{Fact, LaunchSpec, TurnEnd},
    tab::{Tab, journal},
};

/// Runs `feed` with a tab that has no program, and returns the facts as the daemon would read them.
pub(super) fn facts_after(feed: impl FnOnce(&mut Tab)) -> Vec<Fact> {
    let home = tempfile::tempdir().unwrap();
    let agent = json!({
        "kind": "acp", "command": [], "session": "s", "has_past": false, "role_text": "", "access": "own_folder",
        "is_sealed": false, "has_tools": true, "has_mcp": false, "asks": false,
    });
    let spec = json!({"home": home.path(), "nonce": "n", "token": "t", "folder": home.path(), "environment": {}, "agent": agent});
    let spec: LaunchSpec = serde_json::from_value(spec).unwrap();
    let folder = spec.home.launch("n");
    let mut tab = Tab::open(spec, folder.clone()).unwrap();
    feed(&mut tab);
    tab.journal.flush();
    journal::read(&folder.journal(), 0).unwrap().into_iter().map(|(_, entry)| entry.unwrap()).collect()
}

/// Whether no more turns have completed than frames have this word.
pub(super) fn completes_only_on(word: &str, frames: &[Value], facts: &[Fact]) -> bool {
    let completed = facts.iter().filter(|fact| matches!(fact, Fact::TurnEnded { end: TurnEnd::Completed, .. }));
    completed.count() <= frames.iter().filter(|frame| frame.to_string().contains(&format!("\"{word}\""))).count()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_request_is_answered_at_most_once(frames in frames(json!([{"id": 1, "result": {}}, {"id": 1, "error": {"code": 1, "message": ""}}, {"id": 1, "method": "m"}]))) {
        let mut calls = Calls::default();
        calls.request((), "m", ());
        let replies = frames.iter().filter(|frame| matches!(calls.read(frame.to_string().as_bytes()), Ok(Frame::Reply(..))));
        prop_assert!(replies.count() <= 1);
    }

    #[test]
    fn a_pipe_and_a_transcript_give_the_whole_lines_however_the_bytes_arrive(text in text("{|}|\n"), size in 1usize..9) {
        let ((own, mut theirs), mut file) = (UnixStream::pair().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let (mut pipe, mut offset, mut piped, mut scanned) = (Pipe::new(own), 0, Vec::new(), Vec::new());
        for piece in text.as_bytes().chunks(size) {
            theirs.write_all(piece).and_then(|()| file.write_all(piece)).unwrap();
            piped.extend(pipe.read_lines().into_iter().flatten());
            transcript::scan(file.path(), &mut offset, |line| { scanned.push(line.to_vec()); false }).unwrap();
        }
        let whole: Vec<Vec<u8>> = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(Into::into).collect();
        prop_assert_eq!((&piped, &scanned), (&whole, &whole));
    }

    #[test]
    fn no_error_reads_as_a_success_or_as_more_than_one_reset(
        said in text("resets |retry in |again at |tomorrow|feb 31|2027-13-01|23:59|13pm| (Asia/Nowhere)| UTC|days|h|.5|usage limit|429|status: "),
        status: Option<u16>,
        metered: Option<i64>,
    ) {
        prop_assert!(![TurnEnd::Completed, TurnEnd::Interrupted].contains(&api_error::classify(status, &said)));
        prop_assert!(facts_after(|tab| limit_reset::record(tab, &said, metered)).len() <= 1);
    }
}

#[test]
fn a_transcript_that_is_no_plain_file_is_not_waited_for() {
    let folder = tempfile::tempdir().unwrap();
    nix::unistd::mkfifo(&folder.path().join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for path in [folder.path().join("pipe"), "/dev/zero".into()] {
        assert!(transcript::scan(&path, &mut 0, |_| false).is_err());
    }
}
