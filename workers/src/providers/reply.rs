//! Collects an agent's reply during a turn, up to a size limit.

use crate::{
    excerpt::Tail,
    protocol::{Agent, Fact, TurnEnd},
};

/// Bytes of a reply that are kept, from its end.
const KEPT: usize = 64 << 10;
/// The limit for an agent without tools. Its reply holds whole files, so a longer one fails the turn instead of being
/// cut.
const WITH_FILES: usize = 2 << 20;

pub(super) struct Reply {
    text: Tail,
    must_be_whole: bool,
}

impl Reply {
    pub fn new(agent: &Agent) -> Self {
        Self { text: Tail::new(if agent.has_tools { KEPT } else { WITH_FILES }), must_be_whole: !agent.has_tools }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push(text);
    }

    pub fn clear(&mut self) {
        self.text.take();
    }

    pub fn end(&mut self, end: TurnEnd) -> Fact {
        let (is_whole, reply) = (self.text.is_whole(), self.text.take());
        match self.must_be_whole && !is_whole {
            true => Fact::TurnEnded {
                end: TurnEnd::Failed,
                reply: format!("its reply is over the limit of {WITH_FILES} bytes"),
            },
            false => Fact::TurnEnded { end, reply },
        }
    }
}

/// Cuts a reply that arrived in one piece.
pub(super) fn bounded(text: &str) -> String {
    let mut tail = Tail::new(KEPT);
    tail.push(text);
    tail.take()
}
