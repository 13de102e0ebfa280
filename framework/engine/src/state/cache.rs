//! Decoded values by encoded key, with the changes that can still be taken back.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::mem;

use super::arena::{Arena, Key};
use super::replica::Generation;
use crate::log::RecordTime;

/// What it has for a key is the truth. An entry keeps its index until an eviction, which needs all to be committed.
pub(super) struct Cache<V> {
    entries: Arena<Entry<V>>,
    /// The entry last looked up: a `put` mostly follows the `get` of its key.
    recent: usize,
    /// Each entry changed since the last commit, once, with its committed content.
    changed: Vec<(usize, Content<V>)>,
    /// How many of those had been changed before the current record.
    changed_before_record: usize,
    /// Uncommitted content that the current record has replaced.
    replaced: Vec<(usize, Content<V>)>,
    uncommitted_bytes: usize,
    heap_bytes: usize,
    prefetch_hits: usize,
    /// The keys that the table lacks after so many writes. Only a store that is scanned pays for this.
    unwritten: Option<(Generation, BTreeSet<Key>)>,
}

pub(super) struct Entry<V> {
    pub(super) content: Content<V>,
    /// When the value was committed.
    pub(super) time: RecordTime,
    /// The write that takes the committed content to the table.
    generation: Generation,
    /// About the most that the key and any of its values have owned.
    heap_bytes: u32,
    pub(super) is_changed: bool,
    /// How often it has been asked for since the last eviction. It is zero for one that is only expected.
    uses: u8,
}

pub(super) enum Content<V> {
    /// The table has not been asked.
    Unknown,
    Absent,
    Present(V),
}

impl<V> Entry<V> {
    #[inline]
    pub(super) fn value(&self) -> Option<&V> {
        if let Content::Present(value) = &self.content { Some(value) } else { None }
    }

    #[inline]
    pub(super) fn is_known(&self) -> bool {
        !matches!(self.content, Content::Unknown)
    }
}

impl<V> Cache<V> {
    pub(super) fn new() -> Self {
        Self {
            entries: Arena::new(),
            recent: 0,
            changed: Vec::new(),
            changed_before_record: 0,
            replaced: Vec::new(),
            uncommitted_bytes: 0,
            heap_bytes: 0,
            prefetch_hits: 0,
            unwritten: None,
        }
    }

    /// The index of the key's entry, which is added if need be.
    #[inline]
    pub(super) fn locate(&mut self, key: &[u8]) -> usize {
        if self.entries.get(self.recent).is_none_or(|(recent, _)| **recent != *key) {
            self.recent = self.entries.find(key).unwrap_or_else(|| self.add(key.into()));
            let entry = &mut self.entries[self.recent].1;
            self.prefetch_hits += usize::from(entry.uses == 0 && entry.is_known());
            entry.uses = entry.uses.saturating_add(1);
        }
        self.recent
    }

    /// The same for a key that is about to be asked for.
    pub(super) fn expect(&mut self, key: &[u8]) -> usize {
        self.entries.find(key).unwrap_or_else(|| self.add(key.into()))
    }

    /// How many of the expected keys have been asked for since the last call.
    pub(super) fn take_prefetch_hits(&mut self) -> usize {
        mem::take(&mut self.prefetch_hits)
    }

    fn add(&mut self, key: Key) -> usize {
        let heap_bytes = if key.spilled() { key.len() } else { 0 };
        self.heap_bytes += heap_bytes;
        let entry = Entry {
            content: Content::Unknown,
            time: RecordTime::default(),
            generation: 0,
            heap_bytes: heap_bytes as u32,
            is_changed: false,
            uses: 0,
        };
        self.entries.push(key, entry)
    }

    #[inline]
    pub(super) fn at(&self, index: usize) -> &Entry<V> {
        &self.entries[index].1
    }

    pub(super) fn key(&self, index: usize) -> &[u8] {
        &self.entries[index].0
    }

    /// The key's entry, if that says anything.
    pub(super) fn peek(&self, key: &[u8]) -> Option<&Entry<V>> {
        self.entries.find(key).map(|index| self.at(index)).filter(|entry| entry.is_known())
    }

    /// Back to back, the cache misses of many look-ups overlap. Spread among the records, each would be waited for.
    pub(super) fn warm<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) {
        for key in keys {
            black_box(self.peek(key).map(|entry| entry.is_changed));
        }
    }

    /// Notes what the table has for an entry. Its record there has this size.
    pub(super) fn fill(&mut self, index: usize, content: Content<V>, time: RecordTime, size: usize) {
        self.weigh(index, size);
        let entry = &mut self.entries[index].1;
        (entry.content, entry.time) = (content, time);
    }

    /// Changes an entry. Its changelog record has about this size.
    #[inline]
    pub(super) fn set(&mut self, index: usize, content: Content<V>, size: usize) {
        self.weigh(index, size);
        let (key, entry) = &mut self.entries[index];
        let before = (index, mem::replace(&mut entry.content, content));
        note_unwritten(&mut self.unwritten, key, entry);
        if mem::replace(&mut entry.is_changed, true) {
            self.replaced.push(before);
        } else {
            self.changed.push(before);
            self.uncommitted_bytes += size;
        }
    }

    /// A value is taken to own as much memory as its record has bytes.
    #[inline]
    fn weigh(&mut self, index: usize, size: usize) {
        let known = &mut self.entries[index].1.heap_bytes;
        if mem::needs_drop::<V>() && size > *known as usize {
            self.heap_bytes += size - *known as usize;
            *known = size as u32;
        }
    }

    #[inline]
    pub(super) fn begin_record(&mut self) {
        self.replaced.clear();
        self.changed_before_record = self.changed.len();
    }

    pub(super) fn undo_record(&mut self) {
        for (index, content) in self.replaced.drain(..).rev() {
            let (key, entry) = &mut self.entries[index];
            entry.content = content;
            note_unwritten(&mut self.unwritten, key, entry);
        }
        self.end_changes(self.changed_before_record, |entry, committed| entry.content = committed);
    }

    pub(super) fn commit(&mut self, time: RecordTime, generation: Generation) {
        self.end_changes(0, |entry, _| (entry.time, entry.generation) = (time, generation));
    }

    pub(super) fn roll_back(&mut self) {
        self.end_changes(0, |entry, committed| entry.content = committed);
    }

    /// Ends the changes from the `first` on. `settle` is given each entry and its committed content.
    fn end_changes(&mut self, first: usize, settle: impl Fn(&mut Entry<V>, Content<V>)) {
        for (index, committed) in self.changed.drain(first..) {
            let (key, entry) = &mut self.entries[index];
            entry.is_changed = false;
            let had_value = entry.value().is_some();
            settle(entry, committed);
            if entry.value().is_some() != had_value {
                note_unwritten(&mut self.unwritten, key, entry);
            }
        }
        self.begin_record();
        if first == 0 {
            self.uncommitted_bytes = 0;
        }
    }

    /// The `number`th entry changed since the last commit.
    #[inline]
    pub(super) fn change(&self, number: usize) -> Option<&(Key, Entry<V>)> {
        self.entries.get(self.changed.get(number)?.0)
    }

    /// How many entries have changed since the last commit, and about the size of their records.
    pub(super) fn uncommitted(&self) -> (usize, usize) {
        (self.changed.len(), self.uncommitted_bytes)
    }

    /// The entries that go with this write.
    pub(super) fn of_generation(&self, generation: Generation) -> impl Iterator<Item = &(Key, Entry<V>)> {
        self.entries.iter().filter(move |(_, entry)| entry.generation == generation)
    }

    /// In order, at least the keys with a value that the table lacks after these writes.
    pub(super) fn unwritten(&mut self, writes_done: Generation) -> &BTreeSet<Key> {
        self.unwritten.take_if(|(known_at, _)| *known_at != writes_done);
        let differing = self.entries.iter().filter(|(_, entry)| {
            entry.value().is_some() && (entry.is_changed || entry.generation > writes_done)
        });
        &self
            .unwritten
            .get_or_insert_with(|| (writes_done, differing.map(|(key, _)| key.clone()).collect()))
            .1
    }

    /// Of the entries that the table has, drops all that were used only once. If they are few, the oldest of the
    /// others go too.
    pub(super) fn evict(&mut self, writes_done: Generation) {
        debug_assert!(self.changed.is_empty(), "the indices of changes would be lost");
        let is_written = |entry: &Entry<V>| entry.generation <= writes_done;
        let cold = self.entries.iter().filter(|(_, entry)| is_written(entry) && entry.uses == 1).count();
        let mut others = self.entries.len().div_ceil(3).saturating_sub(cold);
        self.entries.retain(|entry| {
            let goes = is_written(entry) && (entry.uses == 1 || others > 0);
            if goes {
                others -= usize::from(entry.uses != 1);
                self.heap_bytes -= entry.heap_bytes as usize;
            }
            entry.uses = entry.uses.min(1);
            !goes
        });
        self.changed = Vec::new();
    }

    /// Whether so much is written that an eviction would be worth its cost.
    pub(super) fn is_mostly_written(&self, writes_done: Generation) -> bool {
        self.entries.iter().filter(|(_, entry)| entry.generation <= writes_done).count()
            > self.entries.len() / 2
    }

    pub(super) fn memory(&self) -> usize {
        let ordered = self.unwritten.as_ref().map_or(0, |(_, keys)| keys.len());
        self.entries.memory()
            + self.changed.capacity() * size_of::<(usize, Content<V>)>()
            + ordered * 2 * size_of::<Key>()
            + self.heap_bytes
            + if mem::needs_drop::<V>() { self.uncommitted_bytes } else { 0 }
    }
}

/// Deleted keys are left out, or a store that is used as a queue would step over more of them with each scan.
#[inline]
fn note_unwritten<V>(unwritten: &mut Option<(Generation, BTreeSet<Key>)>, key: &Key, entry: &Entry<V>) {
    if let Some((_, keys)) = unwritten {
        _ = if entry.value().is_some() { keys.insert(key.clone()) } else { keys.remove(key) };
    }
}
