//! A store of values by key and time, read a key at a time.
//!
//! The cache knows from which time on it has all entries, of any key and of each key that has been read. So the table
//! is asked only for what was evicted or written before a restart, and only once.

use std::ops::{Bound, RangeInclusive};

use tidemill_api::Fault;

use super::expiry::Lifetime;
use super::handle::{Keyed, StoreSpec};
use super::scan::prefix_end;
use super::slot::{Slot, write_delimited};
use super::timeline::Timeline;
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
        self.since(scope, key, RecordTime::MIN)
    }

    /// The same, to be read and changed from `first` on only.
    #[inline]
    pub(crate) fn since<'s>(
        self,
        scope: &'s mut Scope<'_>,
        key: &K,
        first: RecordTime,
    ) -> Result<Timeline<'s, K, V>, Fault> {
        let store = self.0.open(scope);
        store.compose(key, write_delimited)?;
        let number = store.load_timeline(first.max(store.horizon()))?;
        Ok(Timeline::new(store, number))
    }

    /// The entries of one key at these times, in order.
    #[inline]
    pub(crate) fn range<'s>(
        self,
        scope: &'s mut Scope<'_>,
        key: &K,
        times: RangeInclusive<RecordTime>,
    ) -> Result<impl DoubleEndedIterator<Item = (Slot, &'s V)> + use<'s, K, V>, Fault> {
        let store = self.0.open(scope);
        store.compose(key, write_delimited)?;
        let first = store.horizon().max(*times.start());
        let timelines = store.cache.timelines();
        let number = match covers(timelines.whole_from, first) {
            true => timelines.by_key.find(&store.composed),
            false => Some(store.load_timeline(first)?),
        };
        Ok(number.map(|number| store.entries_of(number, first, *times.end())).into_iter().flatten())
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
        let mut timeline = self.since(scope, key, slot.time)?;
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

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// The number of the timeline of the key in `composed`, with all its entries from `first` on.
    #[inline]
    fn load_timeline(&mut self, first: RecordTime) -> Result<usize, Fault> {
        let timelines = self.cache.timelines_mut();
        let number = timelines.locate(&self.composed);
        let whole_from = timelines.whole_from.min(timelines.by_key[number].1.whole_from);
        if !covers(whole_from, first) {
            let at = |time| {
                let mut key = self.composed.clone();
                Slot::at(time).write(&mut key);
                key
            };
            let end = match whole_from {
                RecordTime::MAX => prefix_end(&self.composed),
                time => Bound::Excluded(at(time)),
            };
            self.load_rows((Bound::Included(at(first)), end), usize::MAX)?;
            self.cache.timelines_mut().by_key[number].1.whole_from = first;
        }
        Ok(number)
    }
}

/// The end of time stands for no time at all, since times saturate there.
#[inline]
fn covers(whole_from: RecordTime, first: RecordTime) -> bool {
    whole_from <= first && whole_from < RecordTime::MAX
}
