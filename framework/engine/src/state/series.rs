//! A store of values by key and time, read a key at a time.
//!
//! The first use of a key reads all its entries into the cache. From then on a range of them costs no more than
//! a look-up and the entries in it.

use std::ops::{Bound, RangeInclusive};

use tidemill_api::Fault;

use super::entry::Content;
use super::expiry::Lifetime;
use super::handle::{Keyed, StoreSpec};
use super::order;
use super::scan::prefix_end;
use super::slot::{Slot, write_delimited};
use super::typed::{Shape, TypedStore};
use crate::Stream;
use crate::log::RecordTime;
use crate::task::Scope;

pub(crate) struct Series<K, V>(pub(crate) Keyed<K, V>);

impl<K, V> Clone for Series<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Series<K, V> {}

impl<K: 'static, V: 'static> Series<K, V> {
    /// Declares one for the tasks of a stream. With a `retention` in milliseconds, entries that are more than that
    /// behind its clock are not seen, and in time they leave the disk.
    pub(crate) fn new<SK, SV>(
        stream: &Stream<'_, SK, SV>,
        spec: StoreSpec<'_, K, V>,
        retention: Option<i64>,
    ) -> Self {
        Self(Keyed::shaped(stream, spec, Shape::Series, retention.map(Lifetime::BehindClock)))
    }

    /// Moves the clock up to a record's time, and reads it. A time that is negative or far ahead is a bad record.
    #[inline]
    pub(crate) fn observe(self, scope: &mut Scope<'_>, time: RecordTime) -> Result<RecordTime, Fault> {
        self.0.observe(scope, time)
    }

    /// The latest time that it has observed, or [`RecordTime::MIN`].
    #[inline]
    pub(crate) fn clock(self, scope: &mut Scope<'_>) -> RecordTime {
        self.0.open(scope).dial.now.time
    }

    /// The entries of one key.
    #[inline]
    pub(crate) fn of<'s>(self, scope: &'s mut Scope<'_>, key: &K) -> Result<Timeline<'s, K, V>, Fault> {
        let store = self.0.open(scope);
        store.compose(key, write_delimited)?;
        let number = store.cache.timelines_mut().locate(&store.composed);
        let mut timeline =
            Timeline { key_len: store.composed.len(), horizon: store.horizon(), store, number };
        if !timeline.index().is_whole {
            timeline.load()?;
        }
        Ok(timeline)
    }

    /// Observes the slot's time and sets the entry. If that time has expired, the input is set aside.
    pub(crate) fn put_or_set_aside(
        self,
        scope: &mut Scope<'_>,
        key: &K,
        slot: Slot,
        value: V,
    ) -> Result<(), Fault> {
        self.observe(scope, slot.time)?;
        let mut timeline = self.of(scope, key)?;
        if !timeline.has_expired(slot.time) {
            return timeline.put(slot, value);
        }
        self.set_aside(scope, slot.time);
        Ok(())
    }

    /// Sets the input aside, because this time is too far behind the clock.
    #[cold]
    pub(crate) fn set_aside(self, scope: &mut Scope<'_>, time: RecordTime) {
        let TypedStore { name, dial, .. } = self.0.open(scope);
        let behind = dial.now.time.since(time).as_millis();
        let why = format!("it is late: its time, {}, is {behind} ms behind the latest in {name}", time.0);
        scope.set_aside(Fault::bad_record(why));
    }
}

/// The entries of one key of a [`Series`].
pub(crate) struct Timeline<'s, K, V> {
    store: &'s mut TypedStore<K, V>,
    number: usize,
    /// The store's `composed` begins with the delimited key, which is this long.
    key_len: usize,
    /// The first time that has not expired.
    horizon: RecordTime,
}

impl<'s, K: 'static, V: 'static> Timeline<'s, K, V> {
    /// The entries at these times, in order.
    #[inline]
    pub(crate) fn range(
        &self,
        times: RangeInclusive<RecordTime>,
    ) -> impl DoubleEndedIterator<Item = (Slot, &V)> {
        self.store.entries_of(self.number, self.horizon.max(*times.start()), *times.end())
    }

    /// The same, for as long as the store is borrowed.
    #[inline]
    pub(crate) fn into_range(
        self,
        times: RangeInclusive<RecordTime>,
    ) -> impl DoubleEndedIterator<Item = (Slot, &'s V)> {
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

    fn load(&mut self) -> Result<(), Fault> {
        if self.store.replica.has_table() {
            let key = &self.store.composed;
            self.store.load_rows((Bound::Included(key.clone()), prefix_end(key)), usize::MAX)?;
        }
        self.store.cache.timelines_mut().by_key[self.number].1.is_whole = true;
        Ok(())
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// The entries of a timeline from `first` to `last`.
    #[inline]
    fn entries_of(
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
