//! Works out how long each sensor has been on or off. It knows the model and an abstract store.

use sensors_model::{Duration, SensorId, SensorState, StateDuration, Timestamp};
use tidemill_api::{Fault, KeyValueStore};

/// A sensor's current position, when that began, and how long it had lasted at the latest reading.
pub type Run = StateDuration;

/// Which readings give a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Report {
    /// Every reading after a sensor's first. A repeated position gives an intermediate result.
    #[default]
    EveryReading,
    /// Only a reading that changes the position.
    Switches,
}

/// Why a reading was not taken. The state is as it was.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The reading is earlier than one that its sensor has already reported.
    #[error("the reading of {:?} at {time} is delayed: the sensor has already reported {late_by:?} later", id.as_str())]
    Delayed {
        /// The sensor.
        id: SensorId,
        /// The time of the reading.
        time: Timestamp,
        /// How far it lies before the sensor's latest reading.
        late_by: Duration,
    },
    /// The record's key names another sensor than its value.
    #[error("the key {:?} differs from the id {:?}", key.as_str(), id.as_str())]
    KeyMismatch {
        /// The sensor in the key.
        key: SensorId,
        /// The sensor in the value.
        id: SensorId,
    },
    /// A tombstone without a key names no sensor.
    #[error("the record has neither a key nor a value")]
    Anonymous,
    /// The store failed.
    #[error("{0}")]
    Store(#[from] Fault),
}

/// Returns the sensor that a record is about. Its key is optional, and a tombstone has no state.
pub fn sensor_of(key: Option<SensorId>, state: Option<&SensorState>) -> Result<SensorId, Error> {
    match (key, state) {
        (Some(key), Some(state)) if key != state.id => Err(Error::KeyMismatch { key, id: state.id.clone() }),
        (Some(key), _) => Ok(key),
        (None, Some(state)) => Ok(state.id.clone()),
        (None, None) => Err(Error::Anonymous),
    }
}

/// Returns how long the sensor has been in its previous position, or nothing for its first reading.
pub fn observe(
    runs: &mut impl KeyValueStore<SensorId, Run>,
    state: &SensorState,
    report: Report,
) -> Result<Option<StateDuration>, Error> {
    let new_run = || Run { id: state.id.clone(), reading: state.reading, duration: Duration::ZERO };
    let Some(run) = runs.get(&state.id)? else {
        runs.put(&state.id, new_run())?;
        return Ok(None);
    };

    let lasted = extend(run, state.reading.time)?;
    let switched = state.reading.position != lasted.reading.position;
    runs.put(&state.id, if switched { new_run() } else { lasted.clone() })?;
    Ok((switched || report == Report::EveryReading).then_some(lasted))
}

/// Forgets the sensor, so that its next reading counts as its first.
pub fn forget(runs: &mut impl KeyValueStore<SensorId, Run>, id: &SensorId) -> Result<(), Error> {
    Ok(runs.delete(id)?)
}

fn extend(run: &Run, time: Timestamp) -> Result<Run, Error> {
    let since_start = time.duration_since(run.reading.time);
    let duration = since_start.unsigned_abs();
    let delayed = |late_by| Err(Error::Delayed { id: run.id.clone(), time, late_by });
    if since_start.is_negative() {
        delayed(run.duration.saturating_add(duration))
    } else if duration < run.duration {
        delayed(run.duration - duration)
    } else {
        Ok(Run { id: run.id.clone(), reading: run.reading, duration })
    }
}

#[cfg(test)]
mod tests;
