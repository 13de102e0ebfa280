//! Time, lateness and closing, for every kind of window.

use std::sync::Arc;

use tidemill_api::{Fault, Headers};

use super::{Window, Windowed};
use crate::aggregate::{Aggregator, Step, Update, Updates};
use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::state::{Due, Schedule, Stamped};
use crate::task::{Held, Scope};
use crate::topology::Outlet;

/// Assigns records to the windows of one kind, and keeps those that are open.
pub(super) trait Panes<K, A>: Clone + Send + Sync + 'static {
    type Filed: Clone + 'static;

    /// Has an entry for each open window, at or before its end less [`Timing::lead`]. Its clock is the operator's.
    fn closings(&self) -> Schedule<K, Self::Filed>;

    fn timing(&self) -> Timing;

    /// Folds a record into those of its windows that are open. Gives the one that closes first, open or not.
    fn add(&self, arrival: &Arrival<'_, K, A>, scope: &mut Scope<'_>) -> Result<Window, Fault>;

    /// Deals with an entry of the closings whose time has come, and gives the window that has closed, if one has.
    fn close(&self, due: Due<K, Self::Filed>, scope: &mut Scope<'_>) -> Result<Option<Closed<K, A>>, Fault>;

    fn get(&self, key: &Windowed<K>, scope: &mut Scope<'_>) -> Result<Option<Stamped<A>>, Fault>;
}

pub(super) type Closed<K, A> = (Windowed<K>, Stamped<A>);

/// In milliseconds.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// The size of all windows, if they have one.
    pub(super) size: Option<i64>,
    /// A window is closed once the clock is this far past its end.
    pub(super) patience: i64,
}

impl Timing {
    /// Windows of one size are filed by their start, which tells them apart even where their ends would overflow.
    fn lead(self) -> i64 {
        self.size.unwrap_or(0)
    }

    /// The latest end of a window that is closed by this clock. At the end of time all are.
    #[inline]
    fn closed_at(self, clock: RecordTime) -> RecordTime {
        if clock == RecordTime::MAX { clock } else { clock.minus(self.patience) }
    }
}

/// A record at the operator.
pub(super) struct Arrival<'a, K, A> {
    pub(super) key: &'a K,
    pub(super) time: RecordTime,
    pub(super) updates: &'a Updates<Windowed<K>, A>,
    step: Step<'a, K, A>,
    /// The latest end of a closed window.
    closed: RecordTime,
}

impl<K: Clone + 'static, A: Clone + 'static> Arrival<'_, K, A> {
    /// This alone decides. A closed window may still be in the store, waiting for its turn to be released.
    #[inline]
    pub(super) fn is_open(&self, window: Window) -> bool {
        window.end > self.closed
    }

    #[inline]
    pub(super) fn add_to(&self, aggregate: Option<A>) -> Result<Option<A>, Fault> {
        (self.step)(self.key, aggregate)
    }

    #[inline]
    pub(super) fn send(&self, window: Window, update: Update<A>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.updates.send(|| Windowed { key: self.key.clone(), window }, update, scope)
    }
}

/// A record that has missed a window.
pub(crate) struct Late<K> {
    pub(crate) key: K,
    time: RecordTime,
    window: Window,
    clock: RecordTime,
}

impl<K> Late<K> {
    #[cold]
    pub(crate) fn cause(&self, name: &str) -> Fault {
        let Self { time: RecordTime(time), window, clock: RecordTime(clock), .. } = self;
        Fault::bad_record(format!(
            "it is late for {name}: its time is {time}, and with the clock at {clock} its window {window} has closed"
        ))
        .with_help("give the windows more grace, or take late records with on_late")
    }
}

pub(super) struct Operator<K, A, P> {
    pub(super) panes: P,
    pub(super) updates: Updates<Windowed<K>, A>,
    pub(super) finals: Arc<Outlet<Windowed<K>, A>>,
    pub(super) codecs: Codecs<Windowed<K>, A>,
}

impl<K: Clone + 'static, A: Clone + 'static, P: Panes<K, A>> Operator<K, A, P> {
    /// Removes the windows that have closed, and sends their results on.
    #[inline]
    pub(super) fn close_due(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (closings, timing) = (self.panes.closings(), self.panes.timing());
        closings.drain(scope, timing.lead().saturating_add(timing.patience), |due, scope| {
            closings.mark_passed(scope, due.slot.time);
            let closed = self.panes.close(due, scope)?.filter(|_| self.finals.is_used());
            let Some((key, Stamped { time, value })) = &closed else { return Ok(()) };
            let (store, headers) = (closings.0.index, Headers::default());
            let held = Held { store, codecs: &self.codecs, key, value, time: *time, headers };
            scope.release(held, |scope| self.finals.push(key.clone(), value.clone(), scope))
        })
    }
}

impl<K: Clone + 'static, A: Clone + 'static, P: Panes<K, A>> Aggregator<K, A> for Operator<K, A, P> {
    fn add(&self, key: K, step: Step<'_, K, A>, scope: &mut Scope<'_>) -> Result<Option<Late<K>>, Fault> {
        let (time, closings, timing) = (scope.time, self.panes.closings(), self.panes.timing());
        let clock = closings.observe(scope, time)?;
        // What has closed stays closed when a later run has more grace.
        let released = closings.passed(scope).map_or(RecordTime::MIN, |filed| filed.plus(timing.lead()));
        let closed = timing.closed_at(clock).max(released);
        let arrival = Arrival { key: &key, time, updates: &self.updates, step, closed };
        let window = self.panes.add(&arrival, scope)?;
        let is_late = !arrival.is_open(window);
        self.close_due(scope)?;
        Ok(is_late.then_some(Late { key, time, window, clock }))
    }
}
