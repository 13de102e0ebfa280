//! The messages of `schemas/`, and the checks that proto3 cannot express.

use jiff::SignedDuration;
use sensors_model as model;
use tidemill_api::Fault;
use tidemill_api::codecs::WireForm;

#[allow(unreachable_pub)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/fillmore_labs.kafka.sensors.proto.v1.rs"));
}

use generated::Reading;
use generated::reading::Position;
pub(crate) use generated::{SensorState, StateDuration};

macro_rules! schema_file {
    ($name:literal) => {
        ($name, include_str!(concat!("../schemas/", $name)))
    };
}

/// The name and text of each `.proto` file.
pub(crate) const FILES: [(&str, &str); 2] = [
    schema_file!("fillmore_labs/kafka/sensors/proto/v1/sensor_state.proto"),
    schema_file!("fillmore_labs/kafka/sensors/proto/v1/state_duration.proto"),
];

const NANOS_PER_SECOND: i32 = 1_000_000_000;

/// More than all of a `StateDuration` apart from its id can take: 6 + 23 + 19 bytes.
const BYTES_BESIDE_ID: usize = 64;

impl WireForm for SensorState {
    type Model = model::SensorState;

    #[inline]
    fn from_model(state: &model::SensorState) -> Result<Self, Fault> {
        Ok(Self { id: state.id.as_str().into(), reading: Some(write_reading(state.reading)) })
    }

    #[inline]
    fn into_model(self) -> Result<model::SensorState, Fault> {
        Ok(model::SensorState { id: self.id.as_str().into(), reading: read_reading(self.reading)? })
    }
}

impl WireForm for StateDuration {
    type Model = model::StateDuration;

    #[inline]
    fn from_model(lasted: &model::StateDuration) -> Result<Self, Fault> {
        let duration = lasted.duration.try_into().map_err(Fault::bad_record)?;
        let reading = write_reading(lasted.reading);
        Ok(Self { id: lasted.id.as_str().into(), reading: Some(reading), duration: Some(duration) })
    }

    #[inline]
    fn into_model(self) -> Result<model::StateDuration, Fault> {
        let duration = required(self.duration, "duration")?;
        let duration = sum(duration.seconds, duration.nanos)
            .and_then(|duration| duration.try_into().ok())
            .ok_or_else(|| Fault::bad_record("the duration is negative or too long"))?;
        Ok(model::StateDuration {
            id: self.id.as_str().into(),
            reading: read_reading(self.reading)?,
            duration,
        })
    }

    #[inline]
    fn size_bound(lasted: &model::StateDuration) -> Option<usize> {
        i64::try_from(lasted.duration.as_secs()).is_ok().then(|| lasted.id.as_str().len() + BYTES_BESIDE_ID)
    }
}

#[inline]
fn write_reading(reading: model::Reading) -> Reading {
    // Before 1970 jiff's nanoseconds are negative, whereas protobuf rounds the seconds down.
    let nanos = reading.time.subsec_nanosecond();
    let seconds = reading.time.as_second() + i64::from(nanos.div_euclid(NANOS_PER_SECOND));
    let time = prost_types::Timestamp { seconds, nanos: nanos.rem_euclid(NANOS_PER_SECOND) };
    let position = match reading.position {
        model::Position::Off => Position::Off,
        model::Position::On => Position::On,
    };
    Reading { time: Some(time), position: position.into() }
}

#[inline]
fn read_reading(reading: Option<Reading>) -> Result<model::Reading, Fault> {
    let reading = required(reading, "reading")?;
    let time = required(reading.time, "time")?;
    let time = sum(time.seconds, time.nanos)
        .and_then(|since_1970| model::Timestamp::from_duration(since_1970).ok())
        .ok_or_else(|| Fault::bad_record("the time lies outside the years -9999 to 9999"))?;
    let position = match reading.position.try_into() {
        Ok(Position::Off) => model::Position::Off,
        Ok(Position::On) => model::Position::On,
        _ => {
            return Err(Fault::bad_record(format!(
                "the position {} is neither on nor off",
                reading.position
            )));
        }
    };
    Ok(model::Reading { time, position })
}

#[inline]
fn sum(seconds: i64, nanos: i32) -> Option<SignedDuration> {
    SignedDuration::from_secs(seconds).checked_add(SignedDuration::from_nanos(nanos.into()))
}

#[inline]
fn required<T>(field: Option<T>, name: &str) -> Result<T, Fault> {
    field.ok_or_else(|| Fault::bad_record(format!("the {name} is missing")))
}
