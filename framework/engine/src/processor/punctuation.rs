//! Calls at intervals. They need no state: one is due if its clock has passed a step since the task's last wake.

use tidemill_api::{BoxError, Fault};

use super::{Context, TimeBase, Wiring};
use crate::log::{Record, RecordTime};
use crate::task::Scope;

pub(super) struct Punctuation<K, V> {
    /// In milliseconds, and at least one.
    pub(super) interval: i64,
    pub(super) base: TimeBase,
    pub(super) handler: Box<Handler<K, V>>,
}

type Handler<K, V> = dyn Fn(&mut Context<'_, '_, K, V>) -> Result<(), BoxError> + Send + Sync;

impl<K, V> Punctuation<K, V> {
    pub(super) fn wake(&self, wiring: &Wiring<K, V>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let agenda = &mut *scope.agenda;
        let (start, last_wake, now) = match self.base {
            TimeBase::Stream => (RecordTime(0), agenda.times.woken, agenda.times.stream),
            TimeBase::Wall => (agenda.wall_started, agenda.wall_woken, agenda.wall),
        };
        self.base.wake_at(agenda, self.step_after(start, now));
        if now < self.step_after(start, last_wake) {
            return Ok(());
        }
        let call = |scope: &mut Scope<'_>| wiring.run(scope, (), |context| (self.handler)(context));
        let Some(fault) = scope.at(now, |scope| scope.attempt(call))? else { return Ok(()) };
        let record = Record { time: now, ..scope.record };
        scope.outbox.dead_letter(scope.job, &record, scope.origin, &fault.at("a punctuation"))
    }

    /// The first time after `time` that is a whole number of intervals from `start`, and not before it.
    fn step_after(&self, start: RecordTime, time: RecordTime) -> RecordTime {
        match time.minus(start.0).0 {
            ..0 => start,
            elapsed => time.minus(elapsed % self.interval).plus(self.interval),
        }
    }
}
