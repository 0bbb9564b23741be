//! A set of states, each a row of words.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Distinct rows of one width, numbered as they come. They lie in one vector, since there may be millions.
pub(super) struct States {
    width: usize,
    words: Vec<u64>,
    numbers: HashTable<u32>,
}

impl States {
    pub fn new(width: usize) -> Self {
        Self { width, words: Vec::new(), numbers: HashTable::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks_exact(self.width)
    }

    pub fn bytes(&self) -> usize {
        // The table has a control byte beside each number.
        self.words.capacity() * size_of::<u64>() + self.numbers.capacity() * (size_of::<u32>() + 1)
    }

    /// The number of this state.
    #[inline]
    pub fn find_or_add(&mut self, state: &[u64]) -> u32 {
        let width = self.width;
        let state_hash = hash(state);
        let is_same = |number: &u32| row(&self.words, width, *number).iter().zip(state).all(|(a, b)| a == b);
        if let Some(known) = self.numbers.find(state_hash, is_same) {
            return *known;
        }
        let number = self.numbers.len() as u32;
        self.words.extend_from_slice(state);
        self.numbers.insert_unique(state_hash, number, |other| hash(row(&self.words, width, *other)));
        number
    }
}

#[inline]
fn row(words: &[u64], width: usize, number: u32) -> &[u64] {
    &words[number as usize * width..][..width]
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    state.iter().fold(0, |hash, word| FxBuildHasher.hash_one(hash ^ word))
}
