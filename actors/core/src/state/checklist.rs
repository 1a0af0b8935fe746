//! A Worker's checklist: its task's criteria, and the items that it has added.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The number in each criterion's id, in the criteria's order. Until they are edited it is empty, and they are
    /// numbered by position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub numbers: Vec<u32>,
    /// The numbers of removed criteria, so that none is reused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// `c1` and so on for criteria, and `w1` and so on for the Worker's own items. An item keeps its id.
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
        criteria.iter().zip(self.numbers_for(criteria)).map(item).chain(self.own.iter().cloned()).collect()
    }

    fn numbers_for(&self, criteria: &[String]) -> Vec<u32> {
        if self.numbers.is_empty() { (1..).take(criteria.len()).collect() } else { self.numbers.clone() }
    }

    /// Follows an edit of the criteria from `old` to `new`: each that remains keeps its number, and each new one gets
    /// a number that was never used.
    pub(crate) fn follow_edit(&mut self, old: &[String], new: &[String]) {
        let before = self.numbers_for(old);
        let mut highest = before.iter().chain(&self.retired).copied().max().unwrap_or(0);
        let number = |origin: Option<usize>| {
            highest += u32::from(origin.is_none());
            origin.map_or(highest, |place| before[place])
        };
        self.numbers = origins(old, new).into_iter().map(number).collect();
        self.retired.extend(before.into_iter().filter(|number| !self.numbers.contains(number)));
        self.criteria.retain(|text, _| new.contains(text));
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

/// For each text of `new`, the position in `old` of the text that it continues. An edit gives only the whole new list,
/// so a rewording is recognised by its words, or else by taking the place of a text that is gone.
fn origins(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    let (old_words, new_words): (Vec<_>, Vec<_>) =
        (old.iter().map(|text| words(text)).collect(), new.iter().map(|text| words(text)).collect());
    let mut origins = vec![None; new.len()];
    let mut pair_up = |likeness: &dyn Fn(usize, usize) -> usize| {
        for to in 0..new.len() {
            let taken: BTreeSet<usize> = origins.iter().flatten().copied().collect();
            let free = (0..old.len()).rev().filter(|from| !taken.contains(from) && likeness(*from, to) > 0);
            origins[to] = origins[to].or_else(|| free.max_by_key(|from| likeness(*from, to)));
        }
    };
    pair_up(&|from, to| usize::from(old[from] == new[to]));
    pair_up(&|from, to| {
        let shared = old_words[from].intersection(&new_words[to]).count();
        if 2 * shared > old_words[from].len().min(new_words[to].len()) { shared } else { 0 }
    });
    pair_up(&|from, to| usize::from(from == to));
    origins
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids after each list of criteria in turn has replaced the one before.
    fn ids(edits: &[&[&str]]) -> String {
        let lists: Vec<Vec<String>> =
            edits.iter().map(|list| list.iter().map(|text| (*text).into()).collect()).collect();
        let mut checklist: Checklist = serde_json::from_str(r#"{"criteria": {}, "own": [], "added": 0}"#).unwrap();
        lists.windows(2).for_each(|two| checklist.follow_edit(&two[0], &two[1]));
        checklist.items(&lists[lists.len() - 1]).into_iter().map(|item| item.id).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_criterion_keeps_its_id_and_no_id_is_used_twice() {
        assert_eq!(ids(&[&["a", "b"]]), "c1 c2");
        assert_eq!(ids(&[&["a", "b"], &["new", "b", "a"]]), "c3 c2 c1");
        assert_eq!(ids(&[&["a", "b"], &["a"], &["a", "new"]]), "c1 c3");
        assert_eq!(ids(&[&["a"], &[], &["a"]]), "c2");
        assert_eq!(ids(&[&["a", "a"], &["b", "a", "a", "a"]]), "c3 c1 c2 c4");
        assert_eq!(ids(&[&["a", "b"], &["a", "other"]]), "c1 c2");
        assert_eq!(ids(&[&["It parses CSV", "b"], &["Docs", "b", "it parses CSV and TSV"]]), "c3 c2 c1");
    }
}
