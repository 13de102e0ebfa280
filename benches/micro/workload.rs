//! The data that every benchmark runs on.

use std::collections::HashMap;
use std::num::NonZeroU32;

use sensors::generator::Generator;
use sensors_logic::{Report, observe};
use sensors_model::{StateDuration, Timestamp};

const SEED: u64 = 1;
const SENSORS: NonZeroU32 = NonZeroU32::new(1000).unwrap();
const START: Timestamp = Timestamp::constant(1_700_000_000, 0);

/// The same readings on every run.
pub(crate) fn readings() -> Generator {
    Generator::new(SEED, SENSORS, START)
}

/// What the job makes of [`readings`].
pub(crate) fn results() -> impl Iterator<Item = StateDuration> {
    let mut runs = HashMap::new();
    readings().filter_map(move |state| {
        observe(&mut runs, &state, Report::EveryReading).expect("the readings are in time order")
    })
}
