//! Every value is an attribute, and the reading is a child element.

use sensors_model::{self as model, Duration, Position, SensorId, Timestamp};
use tidemill_api::Fault;
use tidemill_api::codecs::WireForm;
use tidemill_xml::{Scalar, Text, element};

pub(crate) struct SensorState {
    id: Id,
    reading: Reading,
}

pub(crate) struct StateDuration {
    id: Id,
    duration: Duration,
    reading: Reading,
}

struct Reading {
    time: Timestamp,
    position: Switch,
}

element!(SensorState { attributes: [id], children: [reading] });
element!(StateDuration { attributes: [id, duration], children: [reading] });
element!(Reading { attributes: [time, position], children: [] });

impl WireForm for SensorState {
    type Model = model::SensorState;

    fn from_model(state: &model::SensorState) -> Result<Self, Fault> {
        Ok(Self { id: Id(state.id.clone()), reading: state.reading.into() })
    }

    fn into_model(self) -> Result<model::SensorState, Fault> {
        Ok(model::SensorState { id: self.id.0, reading: self.reading.into() })
    }
}

impl WireForm for StateDuration {
    type Model = model::StateDuration;

    fn from_model(lasted: &model::StateDuration) -> Result<Self, Fault> {
        Ok(Self { id: Id(lasted.id.clone()), duration: lasted.duration, reading: lasted.reading.into() })
    }

    fn into_model(self) -> Result<model::StateDuration, Fault> {
        Ok(model::StateDuration { id: self.id.0, reading: self.reading.into(), duration: self.duration })
    }
}

impl From<model::Reading> for Reading {
    fn from(reading: model::Reading) -> Self {
        Self { time: reading.time, position: Switch(reading.position) }
    }
}

impl From<Reading> for model::Reading {
    fn from(reading: Reading) -> Self {
        Self { time: reading.time, position: reading.position.0 }
    }
}

struct Id(SensorId);

impl Scalar for Id {
    fn parse(text: &str) -> Result<Self, Fault> {
        Ok(Self(text.into()))
    }

    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        out.write(self.0.as_str())
    }
}

struct Switch(Position);

impl Scalar for Switch {
    fn parse(text: &str) -> Result<Self, Fault> {
        text.parse().map(Self).map_err(Fault::bad_record)
    }

    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        out.write(self.0.as_str())
    }
}
