//! A Worker's checklist: its task's criteria, and the items that it has added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ItemState {
    Open,
    Doing,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checklist {
    /// Each criterion's state, keyed by its text, so that a reworded criterion is open again.
    pub criteria: BTreeMap<String, ItemState>,
    /// The items added besides the task's criteria.
    pub own: Vec<Item>,
    /// How many items were ever added. New ids come from it, so none is reused.
    pub added: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// `c1` is the first criterion, and `w1` the Worker's first own item.
    pub id: String,
    pub text: String,
    pub state: ItemState,
    pub criterion: bool,
    /// The Worker's parent has neither approved nor amended it.
    pub unreviewed: bool,
}

impl Checklist {
    pub fn items(&self, criteria: &[String]) -> Vec<Item> {
        let item = |(text, number): (&String, u32)| Item {
            id: format!("c{number}"),
            text: text.clone(),
            state: self.criteria.get(text).copied().unwrap_or(ItemState::Open),
            criterion: true,
            unreviewed: false,
        };
        criteria.iter().zip(1..).map(item).chain(self.own.iter().cloned()).collect()
    }

    pub(crate) fn add(&mut self, text: String, unreviewed: bool) -> &Item {
        self.added += 1;
        self.own.push(Item {
            id: format!("w{}", self.added),
            text,
            state: ItemState::Open,
            criterion: false,
            unreviewed,
        });
        &self.own[self.own.len() - 1]
    }
}
