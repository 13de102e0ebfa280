//! Readings that put an exact number of keys into the state.

use std::num::NonZeroU32;
use std::vec;

use sensors_model::{Duration, Position, Reading, SensorState, Timestamp};

/// When the readings of every scenario begin.
pub(crate) const START: Timestamp = Timestamp::constant(1_704_067_200, 0);

/// A reading of each sensor in a shuffled order, and from then on readings of uniformly random sensors.
/// So the first round gives no result, and every later reading gives one.
pub(crate) struct Population {
    sensors: NonZeroU32,
    unseen: vec::IntoIter<u32>,
    random: fastrand::Rng,
    time: Timestamp,
}

impl Population {
    /// How many readings fall into a second of their own time, on average.
    pub(crate) const RATE: u64 = 10_000;

    pub(crate) fn new(sensors: NonZeroU32) -> Self {
        let (mut random, mut order) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..sensors.get()));
        random.shuffle(&mut order);
        Self { sensors, unseen: order.into_iter(), random, time: START }
    }

    /// The readings of the sensors that have had none yet.
    pub(crate) fn first_round(&mut self) -> impl Iterator<Item = SensorState> {
        let unseen = self.unseen.len();
        self.take(unseen)
    }
}

impl Iterator for Population {
    type Item = SensorState;

    fn next(&mut self) -> Option<SensorState> {
        let gap = self.random.u64(..=2_000_000_000 / Self::RATE);
        self.time = self.time.checked_add(Duration::from_nanos(gap)).ok()?;
        let sensor = self.unseen.next().unwrap_or_else(|| self.random.u32(..self.sensors.get()));
        let position = if self.random.bool() { Position::On } else { Position::Off };
        let reading = Reading { time: self.time, position };
        Some(SensorState { id: format!("sensor-{sensor}").as_str().into(), reading })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_first_round_has_every_sensor_once_and_later_readings_add_none() {
        let mut population = Population::new(NonZeroU32::new(500).unwrap());
        let first: Vec<_> = population.first_round().map(|state| state.id).collect();
        let known: HashSet<_> = first.iter().collect();
        assert_eq!((first.len(), known.len()), (500, 500));
        assert!(population.take(2000).all(|state| known.contains(&state.id)));
    }
}
