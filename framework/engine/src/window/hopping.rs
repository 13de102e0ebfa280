//! Tumbling and hopping windows. One schedule gives the look-ups, the order of closing and the expiry.

use tidemill_api::Fault;

use super::operator::{Arrival, Closed, Panes, Timing};
use super::site::Site;
use super::{Hopping, Window, Windowed};
use crate::log::RecordTime;
use crate::state::{Due, Schedule, Slot, Stamped};
use crate::task::Scope;

#[derive(Clone)]
pub(super) struct HoppingPanes<K, A> {
    by_start: Schedule<K, Stamped<A>>,
    windows: Hopping,
}

impl<K: 'static, A: 'static> HoppingPanes<K, A> {
    pub(super) fn new(site: &Site<'_, K, A>, windows: Hopping) -> Self {
        let Hopping { size, advance, .. } = windows;
        Self { by_start: site.by_time(format!("windows of {size} ms, every {advance} ms")), windows }
    }
}

impl<K: Clone + 'static, A: Clone + 'static> Panes<K, A> for HoppingPanes<K, A> {
    type Filed = Stamped<A>;

    fn closings(&self) -> Schedule<K, Stamped<A>> {
        self.by_start
    }

    fn timing(&self) -> Timing {
        Timing { size: Some(self.windows.size), patience: self.windows.grace }
    }

    #[inline]
    fn add(&self, arrival: &Arrival<'_, K, A>, scope: &mut Scope<'_>) -> Result<Window, Fault> {
        let (Hopping { size, advance, .. }, RecordTime(time)) = (self.windows, arrival.time);
        let first = (time - (size - advance)).max(0) / advance * advance;
        let starts = std::iter::successors(Some(first), |start| start.checked_add(advance));
        for start in starts.take_while(|&start| start <= time) {
            let window = Window::starting(RecordTime(start), size);
            if arrival.is_open(window) {
                let place = self.by_start.entry(scope, Slot::at(window.start), arrival.key)?;
                let (row, update) =
                    arrival.updates.fold(place.get(), arrival.time, |last| arrival.add_to(last))?;
                place.set(row)?;
                arrival.send(window, update, scope)?;
            }
        }
        Ok(Window::starting(RecordTime(first), size))
    }

    fn close(&self, due: Due<K, Stamped<A>>, _: &mut Scope<'_>) -> Result<Option<Closed<K, A>>, Fault> {
        Ok(Some((
            Windowed { key: due.key, window: Window::starting(due.slot.time, self.windows.size) },
            due.value,
        )))
    }

    fn get(&self, key: &Windowed<K>, scope: &mut Scope<'_>) -> Result<Option<Stamped<A>>, Fault> {
        let place = self.by_start.entry(scope, Slot::at(key.window.start), &key.key)?;
        Ok(place
            .get()
            .filter(|_| key.window == Window::starting(key.window.start, self.windows.size))
            .cloned())
    }
}
