//! The embeddings of recent sentences, within a budget of memory.

use std::sync::Arc;

use foldhash::HashMap;

/// What an entry costs besides its ids and its value.
const OVERHEAD: usize = 128;

/// Two generations: when the newer fills half of the budget, the older is dropped.
/// A sentence that is used again moves to the newer one.
pub(super) struct Cache<T> {
    newer: HashMap<Box<[u32]>, (Arc<T>, usize)>,
    older: HashMap<Box<[u32]>, (Arc<T>, usize)>,
    newer_bytes: usize,
    budget: usize,
}

impl<T> Cache<T> {
    pub(super) fn new(budget: usize) -> Self {
        Self {
            newer: HashMap::default(),
            older: HashMap::default(),
            newer_bytes: 0,
            budget,
        }
    }

    pub(super) fn contains(&self, ids: &[u32]) -> bool {
        self.newer.contains_key(ids) || self.older.contains_key(ids)
    }

    pub(super) fn get(&mut self, ids: &[u32]) -> Option<Arc<T>> {
        if let Some((value, _)) = self.newer.get(ids) {
            return Some(Arc::clone(value));
        }
        let (value, bytes) = self.older.remove(ids)?;
        self.insert(ids, Arc::clone(&value), bytes);
        Some(value)
    }

    pub(super) fn insert(&mut self, ids: &[u32], value: Arc<T>, bytes: usize) {
        let cost = bytes + size_of_val(ids) + OVERHEAD;
        if cost > self.budget / 2 {
            return;
        }
        if self.newer_bytes + cost > self.budget / 2 {
            self.older = std::mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
        self.newer_bytes += cost;
        self.newer.insert(ids.into(), (value, bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_in_use_stays_while_the_rest_keep_to_the_budget() {
        let mut cache = Cache::new(10_000);
        for id in 0..100 {
            cache.insert(&[id], Arc::new(id), 1000);
            assert_eq!(cache.get(&[0]).as_deref(), Some(&0));
            assert!((0..100).filter(|&id| cache.contains(&[id])).count() < 10);
        }
    }
}
