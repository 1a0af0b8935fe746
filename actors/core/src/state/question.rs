//! An agent's question for the owner. It is stored in the subject of its notice, and lasts as long as that.

use serde::{Deserialize, Serialize};

use super::{Author, MessageKind, Subject, Tab, Task, Team};
use crate::ids::TabId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// From the counter that also numbers messages, so it tells which of those came later.
    pub number: u64,
    pub asker: TabId,
    pub asker_name: String,
    pub text: String,
    /// The answers that the agent offers. The owner can always write another.
    pub choices: Vec<String>,
}

impl Team {
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.notices.values().filter_map(|notice| match &notice.subject {
            Subject::Question(question) => Some(&**question),
            _ => None,
        })
    }

    pub fn has_asked(&self, agent: TabId) -> bool {
        self.questions().any(|question| question.asker == agent)
    }

    /// Whether the agent's present turn is for something that the owner has sent it.
    pub fn answers_the_owner(&self, tab: &Tab) -> bool {
        // The agent can act on a delivery before its receipt has been read.
        let mut unconfirmed = tab.delivery.iter().flat_map(|delivery| &delivery.messages).map(|id| &self.queue[id]);
        tab.asked_by == Some(Author::Owner)
            || unconfirmed.any(|message| message.from == Author::Owner && message.kind == MessageKind::Message)
    }

    /// Whether the Orchestrator, or a pair's lead, waits for the owner's answer.
    pub fn leader_has_asked(&self) -> bool {
        self.leader().is_some_and(|tab| self.has_asked(tab.id))
    }

    /// Whether the task's Worker has ended its turn, and waits for the owner's answer.
    pub fn waits_on_a_question(&self, task: &Task) -> bool {
        let waits =
            |tab: &Tab| self.has_asked(tab.id) && !tab.is_in_a_turn() && self.queued_for(tab.id).next().is_none();
        task.is_being_worked() && self.worker_of(task).is_some_and(waits)
    }
}
