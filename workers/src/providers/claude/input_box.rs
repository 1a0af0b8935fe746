//! Claude Code's input box, which nightcrew shares with the owner. Only what is entered there reaches the model as its
//! user's turn.
//!
//! A text is pasted only into an empty box, and Enter is pressed only while the screen shows the text and the status
//! file shows no dialog. The owner's keys wait meanwhile, so the two never mix.

use std::time::{Duration, Instant};

use super::{
    pasting::{bracketed, short_pastes, stays_text},
    state_files::Status,
};
use crate::{tab::Tab, terminal::is_typing};

/// How long the box may take to appear, to show a text and send it, or to be cleared.
const PATIENCE: Duration = Duration::from_secs(8);
/// The wait before Enter is pressed again. One that comes early in a launch is lost.
const ENTER_WAIT: Duration = Duration::from_secs(1);
const PROMPT_SIGN: char = '❯';
/// The column in which each line of the box begins.
const MARGIN: usize = 2;
/// How many of a text's last characters are looked for on the screen.
const ENDING: usize = 16;
const CTRL_C: &[u8] = b"\x03";
const ESCAPE: &[u8] = b"\x1b";
const BACKSPACE: &[u8] = b"\x7f";

#[derive(Default)]
pub(super) struct InputBox {
    /// The owner has typed something, and may not have sent it.
    pub has_draft: bool,
    entry: Option<Entry>,
    held_keys: Vec<u8>,
    /// The running turn began with a text that nightcrew entered.
    began_the_turn: bool,
    /// The box holds the space of [`Self::keep_prompt`].
    has_spacer: bool,
}

/// A text on its way through the box.
struct Entry {
    text: String,
    stage: Stage,
    until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AwaitingBox,
    Pasted {
        next_enter: Instant,
    },
    /// The text is not to be sent, and has to leave the box.
    Clearing,
    /// Ctrl-C is on its way, and would interrupt a turn that began now.
    Cleared,
}

impl Entry {
    fn is_in_the_box(&self) -> bool {
        self.stage != Stage::AwaitingBox
    }

    fn go_on_to(&mut self, stage: Stage) {
        (self.stage, self.until) = (stage, Instant::now() + PATIENCE);
    }
}

impl InputBox {
    /// Begins to enter `text`, if it would arrive unchanged and the owner is not using the box.
    pub fn begin(&mut self, text: &str) {
        if !self.has_draft && self.entry.is_none() && stays_text(text) {
            let until = Instant::now() + PATIENCE;
            self.entry = Some(Entry { text: text.to_owned(), stage: Stage::AwaitingBox, until });
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.entry.is_some()
    }

    /// Takes the next step with the text, or gives it up. `is_idle` says that no turn runs and no dialog is known.
    pub fn advance(&mut self, tab: &mut Tab, is_idle: bool, status: &Status) {
        let Some(entry) = &mut self.entry else { return };
        let (is_safe, now) = (is_idle && *status == Status::Idle, Instant::now());
        let is_late = now >= entry.until;
        match entry.stage {
            Stage::AwaitingBox if is_late || self.has_draft || !is_idle => self.release(tab),
            Stage::AwaitingBox if is_safe && is_empty(tab) && tab.screen.accepts_paste() => {
                tab.type_in(short_pastes(&entry.text).as_bytes());
                entry.go_on_to(Stage::Pasted { next_enter: now });
            }
            Stage::Pasted { .. } if is_late => entry.go_on_to(Stage::Clearing),
            Stage::Pasted { next_enter } if is_safe && now >= next_enter && is_pasted(tab, &entry.text) => {
                tab.type_in(b"\r");
                entry.stage = Stage::Pasted { next_enter: now + ENTER_WAIT };
            }
            // Pressed once only, and never in a turn: Ctrl-C would interrupt it, and two of them end the program.
            Stage::Clearing if is_safe && !is_empty(tab) => {
                tab.type_in(CTRL_C);
                entry.go_on_to(Stage::Cleared);
            }
            Stage::Cleared if is_empty(tab) => self.release(tab),
            Stage::Clearing | Stage::Cleared if is_late => self.release(tab),
            _ => {}
        }
    }

    /// Whether `prompt` is the entered text, changed on its way. The caller then has to block it. Claude Code puts a
    /// blocked prompt back into the box, from where it is cleared.
    pub fn rejects(&mut self, prompt: &str, mark: &str) -> bool {
        let Some(entry) = self.entry.as_mut().filter(|entry| entry.is_in_the_box()) else { return false };
        let is_changed = prompt.contains(mark) && prompt.trim_end() != entry.text.trim_end();
        if is_changed {
            entry.go_on_to(Stage::Clearing);
        }
        is_changed
    }

    /// A turn has begun with the delivery that was waiting.
    pub fn delivered(&mut self, tab: &mut Tab) {
        self.began_the_turn = self.entry.as_ref().is_some_and(Entry::is_in_the_box);
        self.release(tab);
    }

    pub fn turn_ended(&mut self, tab: &mut Tab) {
        self.began_the_turn = false;
        self.remove_spacer(tab);
    }

    /// Call this before a key that interrupts. If the model has not answered yet, Claude Code takes an entered prompt
    /// out of the conversation and back into the box, unless the box holds something. So a space is put there.
    pub fn keep_prompt(&mut self, tab: &mut Tab) {
        if self.began_the_turn && !self.has_spacer && is_empty(tab) {
            tab.type_in(bracketed(" ").as_bytes());
            self.has_spacer = true;
        }
    }

    fn remove_spacer(&mut self, tab: &mut Tab) {
        if std::mem::take(&mut self.has_spacer) {
            tab.type_in(BACKSPACE);
        }
    }

    /// Passes the owner's keys on, or holds them while the box has a text of nightcrew's.
    pub fn owner_typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        if self.entry.as_ref().is_some_and(Entry::is_in_the_box) {
            return self.held_keys.extend_from_slice(keys);
        }
        if self.began_the_turn && [ESCAPE, CTRL_C].contains(&keys) {
            self.keep_prompt(tab);
        } else if is_typing(keys) {
            self.remove_spacer(tab);
            // Ctrl-C empties the box.
            self.has_draft = !keys.ends_with(CTRL_C);
        }
        tab.type_in(keys);
    }

    /// Hands the box back to the owner.
    fn release(&mut self, tab: &mut Tab) {
        self.entry = None;
        let keys = std::mem::take(&mut self.held_keys);
        self.owner_typed(tab, &keys);
    }
}

/// Goes by the cursor, since an empty box may show a hint.
fn is_empty(tab: &Tab) -> bool {
    tab.screen.cursor_column() == MARGIN && tab.screen.cursor_row().starts_with(PROMPT_SIGN)
}

/// Whether the box shows the end of `text`, with the cursor on the empty line after it.
fn is_pasted(tab: &Tab, text: &str) -> bool {
    let backwards = |text: &str, most| text.chars().rev().filter(char::is_ascii_graphic).take(most).collect::<String>();
    let screen = tab.screen.text(tab.screen.size().rows.into());
    tab.screen.cursor_column() == MARGIN
        && tab.screen.cursor_row().trim().is_empty()
        && backwards(&screen, usize::MAX).contains(&backwards(text, ENDING))
}
