//! Decoded values by encoded key, with the changes that can still be taken back.

use std::collections::BTreeSet;
use std::mem;

use super::arena::{Arena, Key};
use super::entry::{Content, Entry};
use super::order::{Order, Queue, Timelines};
use super::replica::Generation;
use crate::log::RecordTime;

/// Fewer deleted entries than this are not worth a pass over the cache.
const LEAST_LITTER: usize = 4096;

/// What it has for a key is the truth. An entry keeps its index until some are dropped, which needs all to be committed.
pub(super) struct Cache<V> {
    entries: Arena<Entry<V>>,
    order: Order,
    /// The entry last looked up: a `put` mostly follows the `get` of its key.
    recent: usize,
    /// Each entry changed since the last commit, once, with its committed content.
    changed: Vec<(usize, Content<V>)>,
    /// Uncommitted content that the current record has replaced.
    replaced: Vec<(usize, Content<V>)>,
    uncommitted_bytes: usize,
    heap_bytes: usize,
    prefetch_hits: usize,
    /// How many values have been deleted since entries were last dropped.
    deletions: usize,
}

/// How far the changes of a record have come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    changed: usize,
    replaced: usize,
}

impl<V> Cache<V> {
    pub(super) fn new(order: Order) -> Self {
        Self {
            entries: Arena::new(),
            order,
            recent: 0,
            changed: Vec::new(),
            replaced: Vec::new(),
            uncommitted_bytes: 0,
            heap_bytes: 0,
            prefetch_hits: 0,
            deletions: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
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

    /// The same for a key that the table has only if the cache has too.
    #[inline]
    pub(super) fn locate_absent(&mut self, key: &[u8]) -> usize {
        let index = self.locate(key);
        if !self.at(index).is_known() {
            self.fill(index, Content::Absent, RecordTime::default(), 0);
        }
        index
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
        self.entries.push(key, Entry::unknown(heap_bytes))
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

    pub(super) fn entries(&self) -> &Arena<Entry<V>> {
        &self.entries
    }

    /// Notes what the table has for an entry. Its record there has this size.
    pub(super) fn fill(&mut self, index: usize, content: Content<V>, time: RecordTime, size: usize) {
        self.weigh(index, size);
        let (key, entry) = &mut self.entries[index];
        (entry.content, entry.time) = (content, time);
        entry.may_be_stored = entry.value().is_some();
        if entry.may_be_stored && !matches!(self.order, Order::Unwritten(..)) {
            self.order.note(index, key, true);
        }
    }

    /// Changes an entry. Its changelog record has about this size.
    #[inline]
    pub(super) fn set(&mut self, index: usize, content: Content<V>, size: usize) {
        self.weigh(index, size);
        self.deletions += usize::from(matches!(content, Content::Absent));
        let before = (index, self.replace(index, content));
        if mem::replace(&mut self.entries[index].1.is_changed, true) {
            self.replaced.push(before);
        } else {
            self.changed.push(before);
            self.uncommitted_bytes += size;
        }
    }

    #[inline]
    fn replace(&mut self, index: usize, content: Content<V>) -> Content<V> {
        let (key, entry) = &mut self.entries[index];
        let before = mem::replace(&mut entry.content, content);
        if matches!(before, Content::Present(_)) != entry.value().is_some() {
            self.order.note(index, key, entry.value().is_some());
        }
        before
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
    }

    #[inline]
    pub(super) fn progress(&self) -> Progress {
        Progress { changed: self.changed.len(), replaced: self.replaced.len() }
    }

    /// Takes back the changes since then. The default is the last commit.
    pub(super) fn undo_to(&mut self, progress: Progress) {
        for (index, content) in self.replaced.split_off(progress.replaced).into_iter().rev() {
            self.replace(index, content);
        }
        for (index, committed) in self.changed.split_off(progress.changed) {
            self.entries[index].1.is_changed = false;
            self.replace(index, committed);
        }
        if self.changed.is_empty() {
            self.uncommitted_bytes = 0;
        }
    }

    /// Forgets the changes of entries that have come and gone since the last commit. No record may be under way.
    pub(super) fn cancel_fleeting(&mut self) {
        self.replaced.clear();
        self.changed.retain(|(index, committed)| {
            let entry = &mut self.entries[*index].1;
            entry.is_changed = !matches!(committed, Content::Absent) || entry.value().is_some();
            entry.is_changed
        });
    }

    pub(super) fn commit(&mut self, time: RecordTime, generation: Generation, writes_done: Generation) {
        for (index, _) in self.changed.drain(..) {
            let entry = &mut self.entries[index].1;
            (entry.is_changed, entry.time, entry.generation) = (false, time, generation);
        }
        self.replaced.clear();
        self.uncommitted_bytes = 0;
        // Windows and timers never use a key twice, and would fill the budget with what they have deleted.
        if self.deletions >= LEAST_LITTER.max(self.entries.len() / 2) {
            self.drop_entries(|entry| entry.value().is_none() && entry.is_written(writes_done));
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

    /// The entries that go with this write. It is taken that they are on their way from now on.
    pub(super) fn hand_to_write(
        &mut self,
        generation: Generation,
    ) -> impl Iterator<Item = (&Key, &Entry<V>)> {
        self.entries.iter_mut().filter_map(move |(key, entry)| {
            let goes = entry.generation == generation && !entry.is_written(generation - 1);
            entry.may_be_stored |= goes;
            goes.then_some((&*key, &*entry))
        })
    }

    /// In order, at least the keys with a value that the table lacks after these writes.
    pub(super) fn unwritten(&mut self, writes_done: Generation) -> &BTreeSet<Key> {
        if !matches!(self.order, Order::Unwritten(known_at, _) if known_at == writes_done) {
            let differing = self.entries.iter().filter(|(_, entry)| {
                entry.value().is_some() && (entry.is_changed || entry.generation > writes_done)
            });
            self.order = Order::Unwritten(writes_done, differing.map(|(key, _)| key.clone()).collect());
        }
        let Order::Unwritten(_, keys) = &self.order else { unreachable!("it has just been set") };
        keys
    }

    #[inline]
    pub(super) fn queue(&self) -> &Queue {
        let Order::Queue(queue) = &self.order else { unreachable!("only a schedule asks") };
        queue
    }

    pub(super) fn queue_mut(&mut self) -> &mut Queue {
        let Order::Queue(queue) = &mut self.order else { unreachable!("only a schedule asks") };
        queue
    }

    #[inline]
    pub(super) fn timelines(&self) -> &Timelines {
        let Order::Timelines(timelines) = &self.order else { unreachable!("only a series asks") };
        timelines
    }

    #[inline]
    pub(super) fn timelines_mut(&mut self) -> &mut Timelines {
        let Order::Timelines(timelines) = &mut self.order else { unreachable!("only a series asks") };
        timelines
    }

    /// Of the entries that the table has, drops all that were used only once. If they are few, the oldest of the
    /// others go too.
    pub(super) fn evict(&mut self, writes_done: Generation) {
        self.changed.shrink_to_fit();
        // A series is read through its own index, so all its entries look cold. The oldest half goes.
        if matches!(self.order, Order::Timelines(_)) {
            let mut left = self.entries.len().div_ceil(2);
            return self.drop_entries(|entry| {
                let goes = left > 0 && entry.is_written(writes_done);
                left -= usize::from(goes);
                goes
            });
        }
        let is_cold = |entry: &Entry<V>| entry.is_written(writes_done) && entry.uses == 1;
        let cold = self.entries.iter().filter(|(_, entry)| is_cold(entry)).count();
        let mut others = self.entries.len().div_ceil(3).saturating_sub(cold);
        self.drop_entries(|entry| {
            let goes = entry.is_written(writes_done) && (entry.uses == 1 || others > 0);
            others -= usize::from(goes && entry.uses != 1);
            entry.uses = entry.uses.min(1);
            goes
        });
    }

    fn drop_entries(&mut self, mut goes: impl FnMut(&mut Entry<V>) -> bool) {
        debug_assert!(self.changed.is_empty(), "the indices of changes would be lost");
        let renumbering = self.entries.retain(|entry| {
            let goes = goes(entry);
            self.heap_bytes -= if goes { entry.heap_bytes as usize } else { 0 };
            !goes
        });
        self.order.renumber(&renumbering);
        self.deletions = 0;
    }

    /// Whether so much is written that an eviction would be worth its cost.
    pub(super) fn is_mostly_written(&self, writes_done: Generation) -> bool {
        self.entries.iter().filter(|(_, entry)| entry.is_written(writes_done)).count()
            > self.entries.len() / 2
    }

    pub(super) fn memory(&self) -> usize {
        self.entries.memory()
            + self.changed.capacity() * size_of::<(usize, Content<V>)>()
            + self.order.memory()
            + self.heap_bytes
            + if mem::needs_drop::<V>() { self.uncommitted_bytes } else { 0 }
    }
}
