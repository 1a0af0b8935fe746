//! Draws a simple chat for an ACP agent, which has no interface: the conversation as text, and an input line for the
//! owner.

use crate::{tab::Tab, terminal::Decoder};

const PROMPT: &str = "> ";
const QUOTED_LINES: usize = 8;
const LONGEST_LINE: usize = 256 << 10;

pub(super) enum Typed {
    Line(String),
    Interrupt,
}

#[derive(Default)]
pub(super) struct Chat {
    draft: String,
    decoder: Decoder,
    /// The last line on the screen is the input line.
    has_prompt: bool,
}

impl Chat {
    pub fn say(&mut self, tab: &mut Tab, text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.has_prompt) {
            tab.screen.feed("\r\x1b[2K");
        }
        tab.print(text);
    }

    /// Prints `text` on a line of its own.
    pub fn remark(&mut self, tab: &mut Tab, text: &str) {
        let is_fresh = self.has_prompt || tab.screen.cursor_row().is_empty();
        self.say(tab, &format!("{}{text}\n", if is_fresh { "" } else { "\n" }));
    }

    /// Prints only the start of each message in a prompt, because a role text or a brief would fill the screen.
    pub fn quote(&mut self, tab: &mut Tab, prompt: &str) {
        let (mut shown, mut place) = (String::new(), 0);
        for line in prompt.lines() {
            place = if line.starts_with("[nightcrew ") { 0 } else { place + 1 };
            match place {
                ..QUOTED_LINES => shown += &format!("> {line:.400}\n"),
                QUOTED_LINES => shown += "> ...\n",
                _ => {}
            }
        }
        self.remark(tab, &shown);
    }

    /// Draws the input line, with as much of the end of the draft as is sure to fit in one row.
    pub fn prompt(&mut self, tab: &mut Tab) {
        let is_fresh = std::mem::replace(&mut self.has_prompt, true) || tab.screen.cursor_row().is_empty();
        tab.screen.feed(if is_fresh { "\r\x1b[2K" } else { "\r\n" });
        let mut room = usize::from(tab.screen.size().columns).saturating_sub(PROMPT.len() + 1);
        let fitting = self.draft.char_indices().rev().take_while(|(_, letter)| {
            room.checked_sub(letter.len_utf8().min(2)).inspect(|left| room = *left).is_some()
        });
        let start = fitting.last().map_or(self.draft.len(), |(start, _)| start);
        tab.print(&format!("{PROMPT}{}", self.draft[start..].replace('\n', " ")));
    }

    /// Handles keys. Enter sends the line only if it is the last key of a read, so a paste of several lines stays one
    /// message.
    pub fn press(&mut self, keys: &[u8], can_send: bool) -> Option<Typed> {
        let text = self.decoder.decode(keys);
        match text.as_str() {
            "\x1b" => return Some(Typed::Interrupt),
            "\x03" if self.draft.is_empty() => return Some(Typed::Interrupt),
            _ if text.starts_with('\x1b') => return None,
            _ => {}
        }
        for letter in text.strip_suffix('\r').unwrap_or(&text).chars() {
            match letter {
                '\x7f' | '\x08' => drop(self.draft.pop()),
                '\x15' | '\x03' => self.draft.clear(),
                '\r' | '\n' => self.draft.push('\n'),
                _ if letter.is_control() || self.draft.len() >= LONGEST_LINE => {}
                _ => self.draft.push(letter),
            }
        }
        (can_send && text.ends_with('\r') && !self.draft.trim().is_empty())
            .then(|| Typed::Line(std::mem::take(&mut self.draft)))
    }
}
