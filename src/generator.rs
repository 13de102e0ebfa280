//! Makes up the readings of a building's sensors.

use std::fmt::Write;
use std::num::NonZeroU32;

use sensors_model::{Duration, Position, Reading, SensorState, Timestamp};

/// How a kind of sensor behaves: how often it reports, relative to the others, and how likely a report
/// is to be a switch and not a repeat.
struct Kind {
    name: &'static str,
    activity: f32,
    switches_on: f32,
    switches_off: f32,
}

const KINDS: [Kind; 5] = [
    Kind { name: "door", activity: 0.8, switches_on: 0.3, switches_off: 0.9 },
    Kind { name: "light", activity: 0.5, switches_on: 0.15, switches_off: 0.1 },
    Kind { name: "motion", activity: 1.0, switches_on: 0.5, switches_off: 0.7 },
    Kind { name: "pump", activity: 0.6, switches_on: 0.2, switches_off: 0.25 },
    Kind { name: "window", activity: 0.3, switches_on: 0.02, switches_off: 0.2 },
];

/// How often a sensor reports, on average over all of them.
const MEAN_PERIOD: Duration = Duration::from_secs(60);

/// Readings in time order, at random moments. The same seed gives the same readings.
pub struct Generator {
    random: fastrand::Rng,
    is_on: Vec<bool>,
    time: Timestamp,
    id: String,
}

impl Generator {
    /// Readings of this many sensors, from `start` until the year 9999.
    pub fn new(seed: u64, sensors: NonZeroU32, start: Timestamp) -> Self {
        let is_on = vec![false; sensors.get() as usize];
        Self { random: fastrand::Rng::with_seed(seed), is_on, time: start, id: String::new() }
    }
}

impl Iterator for Generator {
    type Item = SensorState;

    fn next(&mut self) -> Option<SensorState> {
        let sensors = self.is_on.len() as u64;
        let gap = self.random.u64(..=2 * MEAN_PERIOD.as_nanos() as u64 / sensors);
        self.time = self.time.checked_add(Duration::from_nanos(gap)).ok()?;

        let (sensor, kind) = loop {
            let sensor = self.random.u64(..sensors) as usize;
            let kind = &KINDS[sensor % KINDS.len()];
            if self.random.f32() < kind.activity {
                break (sensor, kind);
            }
        };
        let is_on = &mut self.is_on[sensor];
        *is_on ^= self.random.f32() < if *is_on { kind.switches_off } else { kind.switches_on };

        self.id.clear();
        write!(self.id, "{}-{}", kind.name, sensor / KINDS.len() + 1).ok()?;
        let position = if *is_on { Position::On } else { Position::Off };
        Some(SensorState { id: self.id.as_str().into(), reading: Reading { time: self.time, position } })
    }
}
