//! A store of values by time and key, from which they are taken in that order when their time has come.

use std::ops::Bound;

use tidemill_api::{Fault, Role};

use super::arena::Key;
use super::handle::{Keyed, StoreSpec};
use super::place::Place;
use super::slot::Slot;
use super::typed::{Shape, TypedStore, decode_stored};
use crate::Stream;
use crate::log::{Record, RecordTime};
use crate::task::Scope;

/// How many entries are read from the table at a time.
const READ_AHEAD: usize = 512;

pub(crate) struct Schedule<K, V>(pub(crate) Keyed<K, V>);

impl<K, V> Clone for Schedule<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Schedule<K, V> {}

/// An entry that has been taken from a [`Schedule`].
pub(crate) struct Due<K, V> {
    pub(crate) slot: Slot,
    pub(crate) key: K,
    pub(crate) value: V,
}

impl<K: 'static, V: 'static> Schedule<K, V> {
    /// Declares one for the tasks of a stream.
    pub(crate) fn new<SK, SV>(stream: &Stream<'_, SK, SV>, spec: StoreSpec<'_, K, V>) -> Self {
        Self(Keyed::shaped(stream, spec, Shape::Schedule, None))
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

    /// A slot behind all that it has given out for this time.
    pub(crate) fn next_slot(self, scope: &mut Scope<'_>, time: RecordTime) -> Slot {
        let sequence = &mut self.0.open(scope).dial.now.sequence;
        *sequence += 1;
        Slot { time, tie: *sequence }
    }

    /// Notes that entries up to this time, which is not negative, have been let go. It takes the counter behind
    /// [`next_slot`](Self::next_slot), so a schedule uses one or the other.
    #[inline]
    pub(crate) fn mark_passed(self, scope: &mut Scope<'_>, time: RecordTime) {
        let sequence = &mut self.0.open(scope).dial.now.sequence;
        *sequence = (time.0.unsigned_abs() + 1).max(*sequence);
    }

    /// The latest time that has been so marked.
    #[inline]
    pub(crate) fn passed(self, scope: &mut Scope<'_>) -> Option<RecordTime> {
        self.0.open(scope).dial.now.sequence.checked_sub(1).map(|time| RecordTime(time.cast_signed()))
    }

    /// The place of one entry, which may be empty.
    #[inline]
    pub(crate) fn entry<'s>(
        self,
        scope: &'s mut Scope<'_>,
        slot: Slot,
        key: &K,
    ) -> Result<Place<'s, K, V>, Fault> {
        let store = self.0.open(scope);
        store.compose(key, |key, out| slot.write_before(key, out))?;
        let is_read = store.cache.queue().unread.as_ref().is_none_or(|unread| *store.composed < **unread);
        let index = match is_read {
            true => store.cache.locate_absent(&store.composed),
            false => store.cache.locate(&store.composed),
        };
        if !store.cache.at(index).is_known() {
            store.load(index)?;
        }
        if store.cache.at(index).value().is_some() {
            store.busy_slot = Some(slot);
        }
        Ok(Place { store, index })
    }

    /// The slot of the earliest entry.
    #[inline]
    pub(crate) fn first(self, scope: &mut Scope<'_>) -> Result<Option<Slot>, Fault> {
        Ok(self.0.open(scope).front()?.map(|(slot, _)| slot))
    }

    /// Removes the earliest entry.
    pub(crate) fn take_first(self, scope: &mut Scope<'_>) -> Result<Option<Due<K, V>>, Fault>
    where
        V: Clone,
    {
        let store = self.0.open(scope);
        let Some((slot, index)) = store.front()? else { return Ok(None) };
        let record =
            Record { key: Slot::split(store.cache.key(index)).map(|(_, key)| key), ..Record::default() };
        let key = decode_stored(&*store.codecs.key, &store.changelog, Role::Key, &record)?;
        let place = Place { store, index };
        let due = place.get().cloned().map(|value| Due { slot, key, value });
        place.delete();
        Ok(due)
    }

    /// Hands `each` the entries that are at least `delay` milliseconds behind the clock, in order, and removes them.
    ///
    /// Call it after observing a record's time, and from a [wake](Stream::on_wake). The wake takes over when there are
    /// too many for one record, and moves the clock when the input is idle or has ended.
    #[inline]
    pub(crate) fn drain(
        self,
        scope: &mut Scope<'_>,
        delay: i64,
        mut each: impl FnMut(Due<K, V>, &mut Scope<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault>
    where
        V: Clone,
    {
        while let Some(first) = self.first(scope)?
            && self.reach(scope, first.time.plus(delay))
            && let Some(due) = self.take_first(scope)?
        {
            each(due, scope)?;
        }
        Ok(())
    }

    /// Whether what waits for the clock to reach `due` may be released now. If not, it sees to a later wake.
    #[inline]
    pub(crate) fn reach(self, scope: &mut Scope<'_>, due: RecordTime) -> bool {
        let is_due = due <= self.clock(scope) || scope.agenda.has_drifted_to(due);
        if !is_due || !scope.agenda.take_release() {
            return false;
        }
        // What comes after its window has closed on idle input is late.
        let clock = &mut self.0.open(scope).dial.now.time;
        *clock = due.max(*clock);
        true
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// The slot and the index of a schedule's earliest entry.
    #[inline]
    fn front(&mut self) -> Result<Option<(Slot, usize)>, Fault> {
        loop {
            let queue = self.cache.queue();
            let first = queue.entries.first_key_value();
            let Some(unread) =
                queue.unread.as_ref().filter(|unread| first.is_none_or(|(key, _)| key >= unread))
            else {
                return Ok(first.and_then(|(key, &index)| Some((Slot::split(key)?.0, index as usize))));
            };
            let last = self.load_rows((Bound::Included(unread.to_vec()), Bound::Unbounded), READ_AHEAD)?;
            self.cache.queue_mut().unread = last.map(|last| Key::from_vec([last.key(), &[0]].concat()));
        }
    }
}
