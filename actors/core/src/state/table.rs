//! A copy-on-write map, so that cloning a Team is cheap and its changed rows are easy to find.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut},
    sync::Arc,
};

/// Indexing panics on a missing key: ids inside a Team always name rows of that Team.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<K, V>(Arc<BTreeMap<K, Arc<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Ord + Clone, V: Clone + PartialEq> Table<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, row)| (key, row.as_ref()))
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.0.values().map(Arc::as_ref)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn keys_where(&self, wanted: impl Fn(&V) -> bool) -> Vec<K> {
        self.iter().filter(|(_, row)| wanted(row)).map(|(key, _)| key.clone()).collect()
    }

    pub(crate) fn insert(&mut self, key: K, row: V) {
        Arc::make_mut(&mut self.0).insert(key, Arc::new(row));
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.0.get(key)?;
        Arc::make_mut(&mut self.0).remove(key).map(Arc::unwrap_or_clone)
    }

    /// Rows that differ from `old`; `None` stands for a row that is gone.
    pub(super) fn changes_since<'a>(&'a self, old: &'a Self) -> Vec<(&'a K, Option<&'a V>)> {
        if Arc::ptr_eq(&self.0, &old.0) {
            return Vec::new();
        }
        let (mut changes, mut before) = (Vec::new(), old.0.iter().peekable());
        for (key, row) in self.0.iter() {
            while let Some((gone, _)) = before.next_if(|(other, _)| *other < key) {
                changes.push((gone, None));
            }
            if before.next_if(|(other, _)| *other == key).is_none_or(|(_, was)| !Arc::ptr_eq(was, row) && was != row) {
                changes.push((key, Some(row.as_ref())));
            }
        }
        changes.extend(before.map(|(gone, _)| (gone, None)));
        changes
    }
}

impl<K: Ord, V> Index<&K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        &self.0[key]
    }
}

impl<K: Ord + Clone, V: Clone> IndexMut<&K> for Table<K, V> {
    fn index_mut(&mut self, key: &K) -> &mut V {
        Arc::make_mut(Arc::make_mut(&mut self.0).get_mut(key).expect("the id names a row of this Team"))
    }
}
