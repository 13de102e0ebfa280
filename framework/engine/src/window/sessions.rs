//! Sessions are kept by key and start, stamped with their end, so a record in order updates one entry in place.
//!
//! A session's closing is filed under the end that it had at first. If it has grown by then, the closing is filed anew.

use std::sync::Arc;

use smallvec::SmallVec;
use tidemill_api::{Fault, Headers};

use super::operator::{Arrival, Closed, Panes, Timing};
use super::site::Site;
use super::{Sessions, Window, Windowed};
use crate::log::RecordTime;
use crate::state::{Due, Schedule, Series, Slot, Stamped};
use crate::task::Scope;

/// Adds the aggregate of a session to that of the earlier sessions which it joins, if there are any.
pub(super) type Merge<A> = Arc<dyn Fn(Option<A>, A) -> A + Send + Sync>;

/// Merges into an initial value.
pub(super) fn merging<A>(
    init: impl Fn() -> A + Send + Sync + 'static,
    merge: impl Fn(&mut A, A) + Send + Sync + 'static,
) -> Merge<A> {
    Arc::new(move |earlier, session| {
        let mut merged = earlier.unwrap_or_else(&init);
        merge(&mut merged, session);
        merged
    })
}

#[derive(Clone)]
pub(super) struct SessionPanes<K, A> {
    by_key: Series<K, Stamped<A>>,
    /// The slots have the end and the start.
    closings: Schedule<K, ()>,
    sessions: Sessions,
    merge: Merge<A>,
}

impl<K: 'static, A: 'static> SessionPanes<K, A> {
    pub(super) fn new(site: &Site<'_, K, A>, sessions: Sessions, merge: Merge<A>) -> Self {
        let (by_key, closings) = site.by_key(format!("sessions with a gap of {} ms", sessions.gap));
        Self { by_key, closings, sessions, merge }
    }

    fn file_closing(&self, key: &K, session: Window, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.closings
            .entry(scope, Slot { time: session.end, tie: session.start.0.cast_unsigned() }, key)?
            .put(())
    }
}

fn bounds<A>(slot: Slot, session: &Stamped<A>) -> Window {
    Window { start: slot.time, end: session.time }
}

impl<K: Clone + 'static, A: Clone + 'static> Panes<K, A> for SessionPanes<K, A> {
    type Filed = ();

    fn closings(&self) -> Schedule<K, ()> {
        self.closings
    }

    fn timing(&self) -> Timing {
        Timing {
            size: None,
            patience: self.sessions.gap.saturating_add(self.sessions.grace).saturating_add(1),
        }
    }

    #[inline]
    fn add(&self, arrival: &Arrival<'_, K, A>, scope: &mut Scope<'_>) -> Result<Window, Fault> {
        let (time, gap, updates) = (arrival.time, self.sessions.gap, arrival.updates);
        let mut timeline = self.by_key.of(scope, arrival.key)?;
        // Open sessions are more than the gap apart, so a record reaches at most two. The later comes first.
        let reached: SmallVec<[_; 2]> = (timeline.range(RecordTime::MIN..=time.plus(gap)).rev())
            .filter(|&(slot, session)| arrival.is_open(bounds(slot, session)))
            .take_while(|(_, session)| session.time >= time.minus(gap))
            .collect();
        let merged = Window {
            start: reached.last().map_or(time, |(first, _)| time.min(first.time)),
            end: reached.first().map_or(time, |(_, last)| time.max(last.time)),
        };
        if !arrival.is_open(merged) {
            return Ok(merged);
        }

        // A session of one millisecond that stays so is updated. Any other is deleted, and comes back.
        let updated = reached.first().filter(|_| merged.start == merged.end).map(|&(_, session)| session);
        let (mut earlier, mut replaced) = (None, SmallVec::<[_; 2]>::new());
        for &(slot, session) in reached.iter().rev() {
            earlier = Some((self.merge)(earlier, session.value.clone()));
            let tombstone =
                updated.map_or_else(|| updates.describe(Some(&session.value), None, session.time), |_| None);
            replaced.push((slot, bounds(slot, session), tombstone));
        }
        let (row, update) = updates.replace(updated, arrival.add_to(earlier)?, merged.end);
        drop(reached);

        let kept = replaced
            .first()
            .map(|&(slot, ..)| slot)
            .filter(|slot| row.is_some() && slot.time == merged.start);
        for &(slot, ..) in replaced.iter().filter(|&&(slot, ..)| Some(slot) != kept) {
            timeline.delete(slot);
        }
        match (row, kept) {
            (Some(row), Some(slot)) => timeline.put(slot, row)?,
            (Some(row), None) => {
                // A closed session that waits to be released may have the same start.
                timeline.append(merged.start, row)?;
                self.file_closing(arrival.key, merged, scope)?;
            }
            (None, _) => {}
        }

        let scope = &mut scope.with(time, Headers::default());
        replaced
            .into_iter()
            .try_for_each(|(_, session, tombstone)| arrival.send(session, tombstone, scope))?;
        arrival.send(merged, update, scope).map(|()| merged)
    }

    fn close(&self, due: Due<K, ()>, scope: &mut Scope<'_>) -> Result<Option<Closed<K, A>>, Fault> {
        let start = RecordTime(due.slot.tie.cast_signed());
        let mut timeline = self.by_key.of(scope, &due.key)?;
        // If there is none, it has been deleted or has got an earlier start.
        let Some((slot, session)) = timeline.range(start..=start).next() else { return Ok(None) };
        let window = bounds(slot, session);
        if window.end > due.slot.time {
            return self.file_closing(&due.key, window, scope).map(|()| None);
        }
        let session = session.clone();
        timeline.delete(slot);
        Ok(Some((Windowed { key: due.key, window }, session)))
    }

    fn get(&self, key: &Windowed<K>, scope: &mut Scope<'_>) -> Result<Option<Stamped<A>>, Fault> {
        let (timeline, Window { start, end }) = (self.by_key.of(scope, &key.key)?, key.window);
        Ok(timeline
            .range(start..=start)
            .map(|(_, session)| session)
            .find(|session| session.time == end)
            .cloned())
    }
}
