//! Sliding windows. A record's left window ends at it, and its right window starts just after it.
//!
//! No record is kept, so a new window starts from a neighbour that holds the same records. That may be a closed one,
//! which therefore stays for one more length. The updates come in the order that Kafka Streams gives them.

use tidemill_api::Fault;

use super::operator::{Arrival, Closed, Panes, Timing};
use super::site::Site;
use super::{Sliding, Window, Windowed};
use crate::aggregate::Update;
use crate::log::RecordTime;
use crate::state::{Due, Schedule, Series, Slot, Stamped};
use crate::task::Scope;

/// An entry of the closings with no tie closes a window. One whose tie is this plus a start removes it.
const REMOVAL: u64 = 1;

#[derive(Clone)]
pub(super) struct SlidingPanes<K, A> {
    by_key: Series<K, Stamped<A>>,
    closings: Schedule<K, ()>,
    windows: Sliding,
}

/// What a record finds among the windows of its key.
struct Neighbours<A> {
    /// The starts of the windows that it falls into, in order, but for its left window.
    around: Vec<RecordTime>,
    has_left: bool,
    /// What a new left window holds besides the record.
    left_seed: Option<A>,
    /// The start of the previous record's right window, if this record is the first in that.
    after_previous: Option<RecordTime>,
    /// The record's own right window, if that is new and holds later records.
    right: Option<Stamped<A>>,
}

impl<K: Clone + 'static, A: Clone + 'static> SlidingPanes<K, A> {
    pub(super) fn new(site: &Site<'_, K, A>, windows: Sliding) -> Self {
        let (by_key, closings) = site.by_key(format!("sliding windows of {} ms", windows.difference));
        Self { by_key, closings, windows }
    }

    fn window(&self, start: RecordTime) -> Window {
        Window::starting(start, self.windows.difference)
    }

    fn survey(
        &self,
        arrival: &Arrival<'_, K, A>,
        left: Window,
        scope: &mut Scope<'_>,
    ) -> Result<Neighbours<A>, Fault> {
        let (time, size, timeline) =
            (arrival.time, self.windows.difference, self.by_key.of(scope, arrival.key)?);
        let is_new = |start| timeline.get(Slot::at(start)).is_none();
        let own = timeline.get(Slot::at(left.start));
        // With a record at this very time in the left window, all the windows that this one defines exist.
        let is_repeat = left.end == time && own.is_some_and(|own| own.time >= time);
        let before =
            timeline.range(left.start.minus(size)..=left.start.minus(1)).next_back().map(|(_, row)| row);
        let previous = before.or(own).filter(|row| row.time < time && !is_repeat);
        let latest = timeline.range(left.start..=time).next_back().map(|(_, row)| row);
        Ok(Neighbours {
            around: timeline.range(left.start.plus(1)..=time).map(|(slot, _)| slot.time).collect(),
            has_left: own.is_some(),
            left_seed: previous
                .filter(|row| own.is_none() && row.time >= left.start)
                .map(|row| row.value.clone()),
            after_previous: (previous.map(|row| row.time.plus(1)))
                .filter(|&start| self.window(start).end >= time && is_new(start)),
            right: latest.filter(|row| row.time > time && !is_repeat && is_new(time.plus(1))).cloned(),
        })
    }

    /// Adds the record to a window, if that is open.
    fn fold(
        &self,
        start: RecordTime,
        arrival: &Arrival<'_, K, A>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        if !arrival.is_open(self.window(start)) {
            return Ok(());
        }
        self.write(start, arrival, scope, |row| {
            arrival.updates.fold(row, arrival.time, |last| arrival.add_to(last))
        })
    }

    fn write(
        &self,
        start: RecordTime,
        arrival: &Arrival<'_, K, A>,
        scope: &mut Scope<'_>,
        revise: impl FnOnce(Option<&Stamped<A>>) -> Result<(Option<Stamped<A>>, Update<A>), Fault>,
    ) -> Result<(), Fault> {
        let (slot, mut timeline) = (Slot::at(start), self.by_key.of(scope, arrival.key)?);
        let old = timeline.get(slot);
        let (is_new, (row, update)) = (old.is_none(), revise(old)?);
        match row {
            Some(row) => timeline.put(slot, row)?,
            None => timeline.delete(slot),
        }
        if is_new {
            self.closings.entry(scope, slot, arrival.key)?.put(())?;
        }
        arrival.send(self.window(start), update, scope)
    }
}

impl<K: Clone + 'static, A: Clone + 'static> Panes<K, A> for SlidingPanes<K, A> {
    type Filed = ();

    fn closings(&self) -> Schedule<K, ()> {
        self.closings
    }

    fn timing(&self) -> Timing {
        Timing { size: Some(self.windows.difference), patience: self.windows.grace.saturating_add(1) }
    }

    fn add(&self, arrival: &Arrival<'_, K, A>, scope: &mut Scope<'_>) -> Result<Window, Fault> {
        let time = arrival.time;
        // No window starts before 1970, so the earliest records share their left window.
        let left = self.window(time.minus(self.windows.difference).max(RecordTime(0)));
        if !arrival.is_open(self.window(time)) {
            return Ok(left);
        }
        let Neighbours { around, has_left, left_seed, after_previous, right } =
            self.survey(arrival, left, scope)?;
        let fold = |start, scope: &mut Scope<'_>| self.fold(start, arrival, scope);
        let open_right = |scope: &mut Scope<'_>| {
            let Some(Stamped { time: latest, value }) = right else { return Ok(()) };
            self.write(time.plus(1), arrival, scope, |row| {
                Ok(arrival.updates.replace(row, Some(value), latest))
            })
        };
        if left.end > time {
            around.into_iter().try_for_each(|start| fold(start, scope))?;
            open_right(scope)?;
            after_previous.into_iter().chain([left.start]).try_for_each(|start| fold(start, scope))?;
        } else {
            let mut starts =
                around.into_iter().rev().chain(has_left.then_some(left.start)).chain(after_previous);
            starts.try_for_each(|start| fold(start, scope))?;
            if !has_left && arrival.is_open(left) {
                // It may have just been made as the previous record's right window, with this record in it.
                self.write(left.start, arrival, scope, |row| {
                    Ok(arrival.updates.replace(row, arrival.add_to(left_seed)?, time))
                })?;
            }
            open_right(scope)?;
        }
        Ok(left)
    }

    fn close(&self, due: Due<K, ()>, scope: &mut Scope<'_>) -> Result<Option<Closed<K, A>>, Fault> {
        let (Due { slot, key, .. }, stay) = (due, self.windows.difference.saturating_add(1));
        let mut timeline = self.by_key.of(scope, &key)?;
        if slot.tie != 0 {
            timeline.delete(Slot::at(RecordTime((slot.tie - REMOVAL).cast_signed())));
            return Ok(None);
        }
        let Some(row) = timeline.get(slot).cloned() else { return Ok(None) };
        let removal = Slot { time: slot.time.plus(stay), tie: REMOVAL + slot.time.0.cast_unsigned() };
        self.closings.entry(scope, removal, &key)?.put(())?;
        Ok(Some((Windowed { key, window: self.window(slot.time) }, row)))
    }

    fn get(&self, key: &Windowed<K>, scope: &mut Scope<'_>) -> Result<Option<Stamped<A>>, Fault> {
        let timeline = self.by_key.of(scope, &key.key)?;
        Ok(timeline
            .get(Slot::at(key.window.start))
            .filter(|_| key.window == self.window(key.window.start))
            .cloned())
    }
}
