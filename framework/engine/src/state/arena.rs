use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use hashbrown::HashTable;
use smallvec::SmallVec;

pub(crate) type Key = SmallVec<[u8; 24]>;

const CHUNK: usize = 1024;

/// A hash map whose entries are numbered in the order of their insertion.
///
/// They lie in chunks of one size. One vector would need up to three times their memory as it grows, and what
/// one store gives back would be of no use to the next.
pub(super) struct Arena<T> {
    chunks: Vec<Vec<(Key, T)>>,
    /// Each entry's number, and the part of its hash that spares looking at it when the table grows.
    numbers: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

/// The new number of each entry, by its old one.
pub(super) struct Renumbering(Vec<u32>);

const GONE: u32 = u32::MAX;

impl Renumbering {
    /// Updates a number, and says whether its entry is still there.
    pub(super) fn apply(&self, number: &mut u32) -> bool {
        *number = self.0[*number as usize];
        *number != GONE
    }
}

#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Arena<T> {
    pub(super) fn new() -> Self {
        Self { chunks: Vec::new(), numbers: HashTable::new(), hasher: Default::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    #[inline]
    pub(super) fn get(&self, number: usize) -> Option<&(Key, T)> {
        self.chunks.get(number / CHUNK)?.get(number % CHUNK)
    }

    #[inline]
    pub(super) fn find(&self, key: &[u8]) -> Option<usize> {
        let hash = self.hash(key);
        let is_it = |&(number, known): &(u32, u32)| known == hash && *self[number as usize].0 == *key;
        self.numbers.find(spread(hash), is_it).map(|&(number, _)| number as usize)
    }

    /// Turns [hashes](Self::hash) into the numbers of the entries that most likely have them, and drops the others.
    pub(super) fn guess(&self, hashes: &mut Vec<u32>) {
        hashes.retain_mut(|hash| {
            let found = self.numbers.find(spread(*hash), |(_, known)| known == hash);
            found.map(|&(number, _)| *hash = number).is_some()
        });
    }

    /// Adds a key that it does not have.
    #[inline]
    pub(super) fn push(&mut self, key: Key, value: T) -> usize {
        let (number, hash) = (self.len(), self.hash(&key));
        self.numbers.insert_unique(spread(hash), (number as u32, hash), |&(_, hash)| spread(hash));
        if number.is_multiple_of(CHUNK) {
            // The first grows by itself, because most stores are small.
            self.chunks.push(Vec::with_capacity(CHUNK.min(number)));
        }
        self.chunks[number / CHUNK].push((key, value));
        number
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(Key, T)> {
        self.chunks.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut (Key, T)> {
        self.chunks.iter_mut().flatten()
    }

    /// Numbers those that stay anew.
    pub(super) fn retain(&mut self, mut stays: impl FnMut(&mut T) -> bool) -> Renumbering {
        let before = std::mem::replace(self, Self::new());
        drop(before.numbers);
        let entries = before.chunks.into_iter().flatten();
        let renumber = |(key, mut value)| if stays(&mut value) { self.push(key, value) as u32 } else { GONE };
        Renumbering(entries.map(renumber).collect())
    }

    /// Without what keys and values own.
    pub(super) fn memory(&self) -> usize {
        self.len() * size_of::<(Key, T)>() + self.numbers.allocation_size()
    }

    #[inline]
    pub(super) fn hash(&self, key: &[u8]) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

impl<T> Index<usize> for Arena<T> {
    type Output = (Key, T);

    #[inline]
    fn index(&self, number: usize) -> &(Key, T) {
        &self.chunks[number / CHUNK][number % CHUNK]
    }
}

impl<T> IndexMut<usize> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, number: usize) -> &mut (Key, T) {
        &mut self.chunks[number / CHUNK][number % CHUNK]
    }
}
