//! Gets one delivery into Claude Code exactly once.
//!
//! A delivery that is to count as the user's is first tried through the input box. Any other, and one for which that is
//! not safe, goes to the inbox socket, which does not disturb dialogs or a half-typed line, but drops some messages.
//! So it is resent until a hook reports it received, and a second arrival is blocked. It counts as taken only when it
//! is in the transcript or has been answered.
//!
//! Without a socket, the message goes into a file, and one fixed line that names the file is pasted.

use std::{
    collections::VecDeque,
    fs,
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    input_box::InputBox,
    pasting::bracketed,
    state_files::{self, Status},
};
use crate::{protocol::Fact, tab::Tab};

const FIRST_WAIT: Duration = Duration::from_secs(2);
/// After this many tries the owner is told, and the waits stop growing.
const TRIES_BEFORE_NOTICE: u32 = 5;
const HALF_TYPED: &str = "a half-typed line, which holds a message back. Send it, or clear it with Ctrl-C.";
const REMEMBERED: usize = 16;

#[derive(Default)]
pub(super) struct Outbox {
    inbox: Option<PathBuf>,
    transcript: PathBuf,
    searched: u64,
    pending: Option<Pending>,
    taken: VecDeque<String>,
    pub input_box: InputBox,
}

struct Pending {
    id: String,
    text: String,
    as_user: bool,
    /// The input box has had its one chance, or is not to be used.
    is_past_the_box: bool,
    tries: u32,
    next_try: Instant,
    /// Since when there has been no safe way to send it.
    held_since: Option<Instant>,
    is_received: bool,
    /// The pasted line is in the input box, and only its Enter is missing.
    is_pasted: bool,
    has_complained: bool,
}

impl Outbox {
    pub fn connect(&mut self, inbox: Option<PathBuf>, transcript: PathBuf) {
        if transcript != self.transcript {
            (self.transcript, self.searched, self.input_box.has_draft) = (transcript, 0, false);
        }
        self.inbox = inbox;
    }

    pub fn transcript(&self) -> &std::path::Path {
        &self.transcript
    }

    pub fn put(&mut self, id: String, text: String, as_user: bool) {
        if !self.taken.contains(&id) && self.pending.as_ref().is_none_or(|pending| pending.id != id) {
            let next_try = Instant::now();
            self.pending = Some(Pending {
                id,
                text,
                as_user,
                is_past_the_box: !as_user,
                tries: 0,
                next_try,
                held_since: None,
                is_received: false,
                is_pasted: false,
                has_complained: false,
            });
        }
    }

    pub fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        self.input_box.owner_typed(tab, keys);
        // Ctrl-C empties the input box.
        self.pending.iter_mut().for_each(|pending| pending.is_pasted &= !keys.ends_with(b"\x03"));
    }

    /// Whether the prompt is the delivery as the input box has changed it. It is then sent again through the socket.
    pub fn is_changed(&mut self, prompt: &str) -> bool {
        self.pending.as_ref().is_some_and(|pending| self.input_box.rejects(prompt, &pending.id))
    }

    /// Whether the prompt is a delivery that has arrived before. Only its first line counts, since a new message may
    /// quote an old one.
    pub fn is_repeat(&self, prompt: &str) -> bool {
        let first = prompt.lines().next().unwrap_or_default();
        let received = self.pending.iter().filter(|pending| pending.is_received).map(|pending| &pending.id);
        first.starts_with("[nightcrew ") && self.taken.iter().chain(received).any(|id| first.contains(id))
    }

    pub fn is_expected(&self, prompt: &str) -> bool {
        self.pending.as_ref().is_some_and(|pending| prompt.contains(&pending.id))
    }

    /// Returns the delivery's mark if the prompt is one that is to count as the user's.
    pub fn received(&mut self, tab: &mut Tab, prompt: &str) -> Option<&str> {
        let Some(pending) = self.pending.as_mut().filter(|pending| prompt.contains(&pending.id)) else {
            self.input_box.has_draft &= prompt.starts_with("<task-notification>");
            return None;
        };
        (pending.is_received, pending.is_pasted) = (true, false);
        self.input_box.delivered(tab);
        pending.as_user.then_some(&pending.id)
    }

    pub fn is_received(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.is_received)
    }

    /// Called when the turn has ended. The transcript may lag behind, but a message that was answered was certainly
    /// taken.
    pub fn answered(&mut self, tab: &mut Tab) {
        if self.is_received() {
            self.confirm(tab);
        }
    }

    /// Called when the turn was interrupted. A message that was received but not saved has to be sent again.
    pub fn interrupted(&mut self, tab: &mut Tab) {
        self.look_for_receipt(tab);
        self.pending.iter_mut().for_each(|pending| pending.is_received = false);
    }

    pub fn look_for_receipt(&mut self, tab: &mut Tab) {
        let Some(pending) = &self.pending else { return };
        // There is no transcript before the first turn.
        if state_files::find_prompt(&self.transcript, &mut self.searched, &pending.id).unwrap_or(false) {
            self.confirm(tab);
        }
    }

    fn confirm(&mut self, tab: &mut Tab) {
        if let Some(pending) = self.pending.take() {
            self.taken.push_front(pending.id.clone());
            self.taken.truncate(REMEMBERED);
            tab.record(Fact::Taken { delivery: pending.id });
        }
    }

    /// Sends the delivery if it is due, and says whether there is more to do. `listens` is also true while the agent
    /// waits for a background job, and `is_idle` is not.
    pub fn send_if_due(&mut self, tab: &mut Tab, listens: bool, is_idle: bool, status: &Status) -> bool {
        self.look_for_receipt(tab);
        if let Some(pending) = self.pending.as_mut().filter(|pending| listens && !pending.is_past_the_box) {
            pending.is_past_the_box = true;
            self.input_box.begin(&pending.text);
        }
        self.input_box.advance(tab, is_idle, status);
        let Some(pending) = &mut self.pending else { return self.input_box.is_in_use() };
        if self.input_box.is_in_use() || pending.is_received || !listens || Instant::now() < pending.next_try {
            return true;
        }
        let has_draft = self.input_box.has_draft;
        let is_sent = self.inbox.as_ref().is_some_and(|inbox| pending.post(tab, inbox))
            || (!has_draft && matches!(status, Status::Idle | Status::Other) && pending.paste(tab));
        let now = Instant::now();
        if is_sent {
            pending.next_try = now + FIRST_WAIT * 2u32.pow(pending.tries.min(TRIES_BEFORE_NOTICE));
            (pending.tries, pending.held_since) = (pending.tries + 1, None);
        } else {
            pending.next_try = now + FIRST_WAIT / 4;
            pending.held_since.get_or_insert(now);
        }
        let is_held = pending.held_since.is_some_and(|since| since.elapsed() > FIRST_WAIT);
        if (is_held || pending.tries >= TRIES_BEFORE_NOTICE) && !std::mem::replace(&mut pending.has_complained, true) {
            tab.record(match (is_held, has_draft) {
                (true, true) => Fact::Waiting { what: HALF_TYPED.into() },
                (true, false) => {
                    Fact::Unknown { why: "it has no inbox, and does not say that it is safe to paste".into() }
                }
                (false, _) => Fact::Unknown { why: "it does not confirm the message that it was sent".into() },
            });
        }
        true
    }
}

impl Pending {
    fn post(&self, tab: &Tab, inbox: &Path) -> bool {
        let Ok(mut stream) = tab.connect_to_program(inbox) else { return false };
        // A retry gets a suffix, because the inbox drops a message that equals an earlier one.
        let text =
            if self.tries == 0 { self.text.clone() } else { format!("{}\n(sending {})", self.text, self.tries + 1) };
        let line = format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": text}}));
        // Written on another thread, because the program may stop reading until the holder has read its output.
        thread::Builder::new().spawn(move || stream.write_all(line.as_bytes())).is_ok()
    }

    /// Pastes the line and presses Enter. Call it only when the status file shows no dialog, since Enter would answer
    /// one.
    fn paste(&mut self, tab: &mut Tab) -> bool {
        let file = tab.folder.scratch().join(format!("message-{}.md", self.id));
        if !tab.screen.accepts_paste() || fs::write(&file, &self.text).is_err() {
            return false;
        }
        if !std::mem::replace(&mut self.is_pasted, true) {
            let path = file.to_string_lossy().replace(char::is_control, "?");
            let line =
                format!("[nightcrew {}] Read the whole of the file {path} and act on the messages in it.", self.id);
            tab.type_in(bracketed(&line).as_bytes());
        }
        tab.type_in(b"\r");
        true
    }
}
