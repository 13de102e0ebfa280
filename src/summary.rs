//! Adds the job's results up to each sensor's time on and off.

use foldhash::HashMap;
use sensors_model::{Duration, Position, SensorId, SensorState, StateDuration};

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) on: Duration,
    pub(crate) off: Duration,
    pub(crate) switches: u64,
}

#[derive(Default)]
struct Tally {
    totals: Totals,
    /// How much of the current run is in the totals: each of its results counts from the run's start.
    counted: Duration,
}

#[derive(Default)]
pub(crate) struct Summary(HashMap<SensorId, Tally>);

impl Summary {
    /// Takes a reading with the result that it gave, which a first or a delayed one has not.
    /// The job must give intermediate results, or the time since a sensor's last switch is missed.
    pub(crate) fn add(&mut self, state: &SensorState, result: Option<&StateDuration>) {
        let Tally { totals, counted } = self.0.entry(state.id.clone()).or_default();
        let Some(lasted) = result else { return };
        let total = match lasted.reading.position {
            Position::On => &mut totals.on,
            Position::Off => &mut totals.off,
        };
        *total = total.saturating_add(lasted.duration.saturating_sub(*counted));
        let switched = state.reading.position != lasted.reading.position;
        totals.switches += u64::from(switched);
        *counted = if switched { Duration::ZERO } else { lasted.duration };
    }

    /// Ends the sensor's run at its latest reading. Its totals stay.
    pub(crate) fn forget(&mut self, id: &SensorId) {
        if let Some(tally) = self.0.get_mut(id) {
            tally.counted = Duration::ZERO;
        }
    }

    /// The totals in the order of the ids.
    pub(crate) fn into_totals(self) -> Vec<(SensorId, Totals)> {
        let mut totals: Vec<_> = self.0.into_iter().map(|(id, tally)| (id, tally.totals)).collect();
        totals.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        totals
    }
}
