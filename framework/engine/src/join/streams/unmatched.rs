//! The records of one side of a join that wait for a first partner.
//!
//! Those of one key and millisecond have the ties 0, 1 and so on. They gain a partner together, and each is among the
//! kept records too, so removing the tie of each kept record that is matched removes them all.

use tidemill_api::{Fault, Headers};

use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::state::{Due, Schedule, Slot};
use crate::task::{Held, Scope};
use crate::topology::Outlet;

/// Makes the result of a record with no partner.
pub(super) type Alone<V, T> = Box<dyn Fn(&V) -> T + Send + Sync>;

pub(super) struct Unmatched<K, V, T> {
    pub(super) waiting: Schedule<K, V>,
    /// How many milliseconds after its timestamp a record gives up.
    pub(super) wait: i64,
    pub(super) codecs: Codecs<K, V>,
    pub(super) alone: Alone<V, T>,
}

impl<K: Clone + 'static, V: Clone + 'static, T> Unmatched<K, V, T> {
    /// Adds the record that is kept at this slot.
    #[inline]
    pub(super) fn add(&self, kept: Slot, key: &K, value: V, scope: &mut Scope<'_>) -> Result<(), Fault> {
        // The first free tie is lower than the kept one if earlier records had a partner that has since expired.
        let mut ties = 0..kept.tie;
        while !ties.is_empty() {
            let tie = ties.start.midpoint(ties.end);
            match self.waiting.entry(scope, Slot { tie, ..kept }, key)?.get() {
                Some(_) => ties.start = tie + 1,
                None => ties.end = tie,
            }
        }
        // This asks for a wake, should the input go idle.
        scope.agenda.has_drifted_to(kept.time.plus(self.wait));
        self.waiting.entry(scope, Slot { tie: ties.start, ..kept }, key)?.put(value)
    }

    /// Notes that the record which is kept at this slot has a partner.
    #[inline]
    pub(super) fn remove(&self, kept: Slot, key: &K, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.waiting.entry(scope, kept, key).map(|place| place.delete())
    }

    /// The timestamp of the earliest record, if its wait has ended.
    #[inline]
    pub(super) fn first_due(&self, scope: &mut Scope<'_>) -> Result<Option<RecordTime>, Fault> {
        Ok(self.waiting.first(scope)?.map(|slot| slot.time).filter(|time| {
            let due = time.plus(self.wait);
            due <= self.waiting.clock(scope) || scope.agenda.has_drifted_to(due)
        }))
    }

    /// Gives the results of the earliest record, whose timestamp is `time`, and of the others of its key and time.
    /// Says whether more may be released.
    pub(super) fn release_first(
        &self,
        time: RecordTime,
        outlet: &Outlet<K, T>,
        scope: &mut Scope<'_>,
    ) -> Result<bool, Fault> {
        if !self.waiting.reach(scope, time.plus(self.wait)) {
            return Ok(false);
        }
        let Some(Due { mut slot, key, mut value }) = self.waiting.take_first(scope)? else {
            return Ok(false);
        };
        loop {
            let (store, codecs, headers) = (self.waiting.0.index, &self.codecs, Headers::default());
            let held = Held { store, codecs, key: &key, value: &value, time, headers };
            scope.release(held, |scope| outlet.push(key.clone(), (self.alone)(&value), scope))?;

            slot.tie += 1;
            let Some(next) = self.waiting.entry(scope, slot, &key)?.get().cloned() else { return Ok(true) };
            if !scope.agenda.take_release() {
                return Ok(false);
            }
            self.remove(slot, &key, scope)?;
            value = next;
        }
    }
}
