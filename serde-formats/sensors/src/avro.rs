//! The records of the `.avsc` files in `schemas/`.

use std::sync::LazyLock;

use sensors_model as model;
use serde::{Deserialize, Serialize};
use tidemill_api::Fault;
use tidemill_api::codecs::WireForm;
use tidemill_avro::AvroSchema;

use crate::nanos;

pub(crate) static SENSOR_STATE: LazyLock<AvroSchema> =
    LazyLock::new(|| own(include_str!("../schemas/sensor_state.avsc")));
pub(crate) static STATE_DURATION: LazyLock<AvroSchema> =
    LazyLock::new(|| own(include_str!("../schemas/state_duration.avsc")));

fn own(text: &str) -> AvroSchema {
    AvroSchema::parse(text).expect("the tests parse every schema that is built in")
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SensorState {
    id: String,
    reading: Reading,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StateDuration {
    id: String,
    reading: Reading,
    duration: i64,
}

#[derive(Serialize, Deserialize)]
struct Reading {
    time: i64,
    #[serde(with = "Position")]
    position: model::Position,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "model::Position", rename = "Position", rename_all = "UPPERCASE")]
enum Position {
    Off,
    On,
}

impl WireForm for Reading {
    type Model = model::Reading;

    fn from_model(reading: &model::Reading) -> Result<Self, Fault> {
        Ok(Self { time: nanos::from_time(reading.time)?, position: reading.position })
    }

    fn into_model(self) -> Result<model::Reading, Fault> {
        Ok(model::Reading { time: nanos::to_time(self.time), position: self.position })
    }
}

impl WireForm for SensorState {
    type Model = model::SensorState;

    fn from_model(state: &model::SensorState) -> Result<Self, Fault> {
        Ok(Self { id: state.id.as_str().into(), reading: Reading::from_model(&state.reading)? })
    }

    fn into_model(self) -> Result<model::SensorState, Fault> {
        Ok(model::SensorState { id: self.id.as_str().into(), reading: self.reading.into_model()? })
    }
}

impl WireForm for StateDuration {
    type Model = model::StateDuration;

    fn from_model(lasted: &model::StateDuration) -> Result<Self, Fault> {
        let (reading, duration) =
            (Reading::from_model(&lasted.reading)?, nanos::from_duration(lasted.duration)?);
        Ok(Self { id: lasted.id.as_str().into(), reading, duration })
    }

    fn into_model(self) -> Result<model::StateDuration, Fault> {
        let (reading, duration) = (self.reading.into_model()?, nanos::to_duration(self.duration)?);
        Ok(model::StateDuration { id: self.id.as_str().into(), reading, duration })
    }
}
