//! Timers by key: how they are declared, set and stored.
//!
//! Most timers are put off again and again, and never fire. So putting one off changes only its key's entry. Its
//! place in the queue stays, and is corrected when it comes to the front.

use std::sync::Arc;

use tidemill_api::codecs::Int64;
use tidemill_api::{Codec, Fault, KeyValueStore};

use super::{Context, TimeBase};
use crate::coding::{Codecs, Nothing};
use crate::log::RecordTime;
use crate::state::{Keyed, Schedule, Shape, Slot, Stamped, StampedCodec, StoreSpec};
use crate::task::Scope;
use crate::{StoreId, Topology};

/// A handle to named timers, of which each key has at most one. See [`Topology::timers`].
pub struct Timers<K> {
    pub(super) ids: [StoreId; 2],
    pub(super) base: TimeBase,
    /// When each fires, and the time under which it is queued, which is no later.
    deadlines: Keyed<K, Stamped<i64>>,
    pub(super) queue: Schedule<K, ()>,
}

impl<K> Clone for Timers<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Timers<K> {}

/// The timer whose handler is running.
#[derive(Clone, Copy)]
pub(super) struct Firing {
    pub(super) base: TimeBase,
    pub(super) time: RecordTime,
}

impl Topology {
    /// Declares timers for one [processor](crate::Stream::processor). They are state, as a store is: each fires exactly
    /// once, through crashes and hand-overs, in the task that set it.
    ///
    /// By stream time, a timer fires before the first record that is later than it. It also fires on
    /// [idle input](Self::close_when_idle), and at the end of a one-off run. A key may not be null, and a record whose
    /// timestamp is negative or [far ahead](Self::tolerate_future) becomes a dead letter.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, TimeBase, Topic, Topology, log::RecordTime};
    /// # let (readings, alarms) = (Topic::new("r", Utf8, Int64), Topic::new("a", Utf8, Utf8));
    /// # let app = Topology::new();
    /// let silence = app.timers("silence", Utf8, TimeBase::Stream);
    /// app.stream(&readings)
    ///     .processor([])
    ///     .on_timer(silence, |context, sensor| {
    ///         context.forward(sensor, "silent for a minute".into());
    ///         Ok(())
    ///     })
    ///     .process(move |context, sensor, _| {
    ///         let deadline = context.time().after(Duration::from_secs(60));
    ///         Ok(context.timers(silence)?.set(&sensor, deadline)?)
    ///     })
    ///     .to(&alarms);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&readings, "door", 1, RecordTime(0))?;
    /// driver.restart()?;
    /// driver.pipe_at(&readings, "pump", 1, RecordTime(61_000))?;
    /// assert_eq!(driver.read(&alarms)?, [("door".into(), "silent for a minute".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn timers<K: 'static>(&self, name: &str, key: impl Codec<Item = K>, base: TimeBase) -> Timers<K> {
        let (key, queue_name) = (Arc::new(key), format!("{name}-queue"));
        let kind = match base {
            TimeBase::Stream => "timers on stream time",
            TimeBase::Wall => "timers on the wall clock",
        };
        let codecs = Codecs::new(key.clone(), StampedCodec(Arc::new(Int64)));
        let deadlines = self.declare(StoreSpec { name, kind: kind.into(), codecs }, Shape::Keyed, None);
        let (kind, codecs) = (format!("a queue of {kind}"), Codecs::new(key, Nothing));
        let queue = self.declare(StoreSpec { name: &queue_name, kind, codecs }, Shape::Schedule, None);
        let ids = [deadlines.0, queue.0];
        Timers { ids, base, deadlines: Keyed::at(deadlines.1), queue: Schedule(Keyed::at(queue.1)) }
    }
}

impl<'r, K, V, FixedKey> Context<'_, 'r, K, V, FixedKey> {
    /// This task's timers. It is a fatal fault if this processor has no [handler](super::Processor::on_timer) for them.
    #[inline]
    pub fn timers<T: 'static>(&mut self, timers: Timers<T>) -> Result<TimerAccess<'_, 'r, T>, Fault> {
        self.connected::<T, ()>(timers.ids[1])?;
        Ok(TimerAccess { timers, scope: self.scope, firing: self.firing })
    }
}

/// One task's part of some [`Timers`].
pub struct TimerAccess<'a, 'r, K> {
    timers: Timers<K>,
    scope: &'a mut Scope<'r>,
    firing: Option<Firing>,
}

impl<K: 'static> TimerAccess<'_, '_, K> {
    /// Sets the key's timer, in place of any that it has. One that is set to the past fires before the next record.
    ///
    /// So that firing comes to an end, a timer's handler may set timers only to a later time than its own, and at the
    /// end of a one-off run it sets none by stream time beyond the input.
    #[inline]
    pub fn set(&mut self, key: &K, time: RecordTime) -> Result<(), Fault> {
        let (base, Self { timers, scope, firing }) = (self.timers.base, self);
        let earliest = firing.filter(|firing| firing.base == base).map_or(0, |firing| firing.time.plus(1).0);
        if time.0 < earliest {
            return Err(Fault::bad_record(format!("a timer is set to {}, before {earliest}", time.0)));
        }
        let is_beyond_input = scope.agenda.has_input_ended() && time > scope.agenda.times.stream;
        if is_beyond_input && firing.is_some() && base == TimeBase::Stream {
            return Ok(());
        }
        let deadlines = timers.deadlines.open(scope);
        match deadlines.get(key)?.map(|deadline| deadline.value) {
            Some(queued) if queued <= time.0 => deadlines.put(key, Stamped { time, value: queued }),
            _ => timers.remove(scope, key).and_then(|_| timers.enqueue(scope, key, time)),
        }
    }

    /// Removes the key's timer, if it has one.
    pub fn cancel(&mut self, key: &K) -> Result<(), Fault> {
        self.timers.remove(self.scope, key).map(drop)
    }

    /// The time that the key's timer is set to. In its own handler it is gone.
    pub fn get(&mut self, key: &K) -> Result<Option<RecordTime>, Fault> {
        Ok(self.timers.deadlines.open(self.scope).get(key)?.map(|deadline| deadline.time))
    }
}

impl<K: 'static> Timers<K> {
    /// Adds a timer for a key that has none.
    pub(super) fn enqueue(self, scope: &mut Scope<'_>, key: &K, time: RecordTime) -> Result<(), Fault> {
        self.deadlines.open(scope).put(key, Stamped { time, value: time.0 })?;
        self.queue.entry(scope, Slot::at(time), key)?.put(())?;
        self.base.await_timer(scope.agenda, time);
        Ok(())
    }

    /// Removes the key's timer, and says when it was to fire.
    pub(super) fn remove(self, scope: &mut Scope<'_>, key: &K) -> Result<Option<RecordTime>, Fault> {
        let deadlines = self.deadlines.open(scope);
        let Some(&Stamped { time, value: queued }) = deadlines.get(key)? else { return Ok(None) };
        deadlines.delete(key)?;
        self.queue.entry(scope, Slot::at(RecordTime(queued)), key)?.delete();
        Ok(Some(time))
    }
}
