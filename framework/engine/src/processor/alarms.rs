//! Fires the timers of a processor, in the order of their times.

use tidemill_api::{BoxError, Fault, Headers};

use super::timers::Firing;
use super::{Context, TimeBase, Timers, Wiring};
use crate::log::RecordTime;
use crate::state::Due;
use crate::task::{Held, Scope};

/// A processor's timers with their handlers, by the clock that they go by.
pub(super) struct Alarms<K, V> {
    on_stream: Vec<Box<dyn Alarm<K, V>>>,
    on_wall: Vec<Box<dyn Alarm<K, V>>>,
}

/// Timers and their handler, without the type of their keys.
trait Alarm<K, V>: Send + Sync {
    /// The time at the front of the queue.
    fn first(&self, scope: &mut Scope<'_>) -> Result<Option<RecordTime>, Fault>;

    /// Fires the timer at the front, or queues it anew if it has been put off.
    fn take_first(&self, wiring: &Wiring<K, V>, scope: &mut Scope<'_>) -> Result<(), Fault>;
}

impl<K, V> Default for Alarms<K, V> {
    fn default() -> Self {
        Self { on_stream: Vec::new(), on_wall: Vec::new() }
    }
}

impl<K, V> Alarms<K, V> {
    pub(super) fn add<T: Clone + 'static>(
        &mut self,
        timers: Timers<T>,
        handler: impl Fn(&mut Context<'_, '_, K, V>, T) -> Result<(), BoxError> + Send + Sync + 'static,
    ) {
        match timers.base {
            TimeBase::Stream => self.on_stream.push(Box::new((timers, handler))),
            TimeBase::Wall => self.on_wall.push(Box::new((timers, handler))),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.on_stream.is_empty() && self.on_wall.is_empty()
    }

    pub(super) fn wake(&self, wiring: &Wiring<K, V>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        fire(&self.on_wall, TimeBase::Wall, RecordTime::MAX, wiring, scope)?;
        fire(&self.on_stream, TimeBase::Stream, RecordTime::MAX, wiring, scope).map(drop)
    }

    /// Fires the timers that are earlier than the scope's record, which could otherwise replace one whose time is up.
    #[inline]
    pub(super) fn precede_record(&self, wiring: &Wiring<K, V>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        if self.on_stream.is_empty() {
            return Ok(());
        }
        scope.agenda.admit(scope.time)?;
        if !fire(&self.on_stream, TimeBase::Stream, scope.time, wiring, scope)? {
            scope.agenda.postpones_record = true;
        }
        Ok(())
    }
}

/// Fires those that are due and set to before `end`. Says whether it was allowed to get through them.
#[inline]
fn fire<K, V>(
    alarms: &[Box<dyn Alarm<K, V>>],
    base: TimeBase,
    end: RecordTime,
    wiring: &Wiring<K, V>,
    scope: &mut Scope<'_>,
) -> Result<bool, Fault> {
    loop {
        let mut next = None;
        for alarm in alarms {
            if let Some(time) = alarm.first(scope)?
                && next.is_none_or(|(earliest, _)| time < earliest)
            {
                next = Some((time, alarm));
            }
        }
        let Some((time, alarm)) = next else { return Ok(true) };
        if !base.has_reached(scope.agenda, time) || time >= end {
            base.wake_at(scope.agenda, time);
            return Ok(true);
        }
        if !scope.agenda.take_release() {
            return Ok(false);
        }
        alarm.take_first(wiring, scope)?;
    }
}

impl<K, V, T: Clone + 'static, F> Alarm<K, V> for (Timers<T>, F)
where
    F: Fn(&mut Context<'_, '_, K, V>, T) -> Result<(), BoxError> + Send + Sync,
{
    fn first(&self, scope: &mut Scope<'_>) -> Result<Option<RecordTime>, Fault> {
        Ok(self.0.queue.first(scope)?.map(|slot| slot.time))
    }

    fn take_first(&self, wiring: &Wiring<K, V>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (timers, handler) = self;
        let Some(Due { slot, key, .. }) = timers.queue.take_first(scope)? else { return Ok(()) };
        let Some(time) = timers.remove(scope, &key)? else { return Ok(()) };
        if time > slot.time {
            return timers.enqueue(scope, &key, time);
        }
        let (store, codecs) = (timers.queue.0.index, &timers.queue.0.codecs(scope));
        let held = Held { store, codecs, key: &key, value: &(), time, headers: Headers::default() };
        scope.release(held, |scope| {
            wiring.run(scope, (), |context| {
                context.firing = Some(Firing { base: timers.base, time });
                handler(context, key.clone())
            })
        })
    }
}
