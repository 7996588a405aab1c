//! Millions of short strings in one allocation, found by position or by text.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// Strings numbered from 0 in the order of their arrival.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    index: HashTable<u32>,
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}

#[inline]
fn span(ends: &[usize], id: u32) -> Range<usize> {
    id.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[id as usize]
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn get(&self, id: u32) -> &str {
        &self.text[span(&self.ends, id)]
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.index.find(hash(name), |&id| self.get(id) == name).copied()
    }

    /// The number of `name`, and whether this call added it.
    pub fn intern(&mut self, name: &str) -> (u32, bool) {
        let Self { text, ends, index } = self;
        let same = |&id: &u32| text.as_bytes()[span(ends, id)] == *name.as_bytes();
        match index.entry(hash(name), same, |&id| hash(&text[span(ends, id)])) {
            Entry::Occupied(entry) => (*entry.get(), false),
            Entry::Vacant(entry) => {
                let id = *entry.insert(ends.len() as u32).get();
                text.push_str(name);
                ends.push(text.len());
                (id, true)
            }
        }
    }

    /// Uses up a number on an empty name that [`Names::find`] never returns.
    pub fn skip(&mut self) -> u32 {
        self.ends.push(self.text.len());
        self.ends.len() as u32 - 1
    }
}
