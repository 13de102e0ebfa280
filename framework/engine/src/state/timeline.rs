use std::ops::RangeInclusive;

use tidemill_api::Fault;

use super::entry::Content;
use super::order;
use super::slot::Slot;
use super::typed::TypedStore;
use crate::log::RecordTime;

/// The entries of one key of a [`Series`](super::Series).
pub(crate) struct Timeline<'s, K, V> {
    store: &'s mut TypedStore<K, V>,
    number: usize,
    /// The store's `composed` begins with the delimited key, which is this long.
    key_len: usize,
    /// The first time that has not expired.
    horizon: RecordTime,
}

impl<'s, K: 'static, V: 'static> Timeline<'s, K, V> {
    /// The timeline with this number, whose key the store has just composed.
    #[inline]
    pub(super) fn new(store: &'s mut TypedStore<K, V>, number: usize) -> Self {
        Self { key_len: store.composed.len(), horizon: store.horizon(), store, number }
    }

    /// The entries at these times, in order.
    #[inline]
    pub(crate) fn range(
        &self,
        times: RangeInclusive<RecordTime>,
    ) -> impl DoubleEndedIterator<Item = (Slot, &V)> {
        self.store.entries_of(self.number, self.horizon.max(*times.start()), *times.end())
    }

    #[inline]
    pub(crate) fn get(&self, slot: Slot) -> Option<&V> {
        self.store.cache.at(self.find(slot).filter(|_| !self.has_expired(slot.time))?).value()
    }

    /// The same, for as long as the store is borrowed.
    #[inline]
    pub(crate) fn into_value(self, slot: Slot) -> Option<&'s V> {
        let entry = self.find(slot).filter(|_| !self.has_expired(slot.time))?;
        self.store.cache.at(entry).value()
    }

    #[inline]
    pub(crate) fn has_expired(&self, time: RecordTime) -> bool {
        time < self.horizon
    }

    /// Sets an entry, unless its time has expired.
    #[inline]
    pub(crate) fn put(&mut self, slot: Slot, value: V) -> Result<(), Fault> {
        // A key that is in use needs no sweep, and what ends before its commit never reaches the changelog.
        while let Some(&(oldest, _)) = self.index().slots.front().filter(|(at, _)| at.time < self.horizon) {
            self.delete(oldest);
        }
        if slot.time < self.horizon {
            return Ok(());
        }
        let entry = self.find(slot).unwrap_or_else(|| {
            self.store.composed.truncate(self.key_len);
            slot.write(&mut self.store.composed);
            self.store.cache.locate_absent(&self.store.composed)
        });
        let end = &mut self.store.dial.now.sequence;
        *end = slot.time.plus(1).0.max(1).cast_unsigned().max(*end);
        self.store.put_at(entry, value)
    }

    /// Adds an entry behind all others of its time, and says where.
    #[inline]
    pub(crate) fn append(&mut self, time: RecordTime, value: V) -> Result<Slot, Fault> {
        let index = self.index();
        let last = index.count_before(Slot::end_of(time)).checked_sub(1).map(|place| index.slots[place].0);
        let slot = Slot { time, tie: last.filter(|last| last.time == time).map_or(0, |last| last.tie + 1) };
        self.put(slot, value).map(|()| slot)
    }

    #[inline]
    pub(crate) fn delete(&mut self, slot: Slot) {
        if let Some(entry) = self.find(slot) {
            self.store.cache.set(entry, Content::Absent, self.key_len);
        }
    }

    #[inline]
    fn index(&self) -> &order::Timeline {
        &self.store.cache.timelines().by_key[self.number].1
    }

    #[inline]
    fn find(&self, slot: Slot) -> Option<usize> {
        let index = self.index();
        let &(found, entry) = index.slots.get(index.count_before(slot))?;
        (found == slot).then_some(entry as usize)
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// The entries of a timeline from `first` to `last`.
    #[inline]
    pub(super) fn entries_of(
        &self,
        timeline: usize,
        first: RecordTime,
        last: RecordTime,
    ) -> impl DoubleEndedIterator<Item = (Slot, &V)> {
        let index = &self.cache.timelines().by_key[timeline].1;
        let start = index.count_before(Slot::at(first));
        let end = match last {
            RecordTime::MAX => index.slots.len(),
            last => index.count_before(Slot::at(last.plus(1))),
        };
        let slots = index.slots.range(start..end.max(start));
        slots.filter_map(|&(slot, entry)| Some((slot, self.cache.at(entry as usize).value()?)))
    }
}
