//! Nested structs, with times and durations as integers and the position as a symbol.

use sensors_model::{self as model, Position, SensorId};
use tidemill_api::Fault;
use tidemill_api::codecs::WireForm;
use tidemill_ion::ion_rs::{Decoder, IonResult, ValueWriter, WriteAsIon};
use tidemill_ion::{FromIon, Value, structure};

use crate::nanos;

pub(crate) struct SensorState {
    id: Id,
    reading: Reading,
}

pub(crate) struct StateDuration {
    id: Id,
    reading: Reading,
    duration: i64,
}

struct Reading {
    time: i64,
    position: Switch,
}

structure!(SensorState { id, reading });
structure!(StateDuration { id, reading, duration });
structure!(Reading { time, position });

impl WireForm for SensorState {
    type Model = model::SensorState;

    fn from_model(state: &model::SensorState) -> Result<Self, Fault> {
        Ok(Self { id: Id(state.id.clone()), reading: state.reading.try_into()? })
    }

    fn into_model(self) -> Result<model::SensorState, Fault> {
        Ok(model::SensorState { id: self.id.0, reading: self.reading.into() })
    }
}

impl WireForm for StateDuration {
    type Model = model::StateDuration;

    fn from_model(lasted: &model::StateDuration) -> Result<Self, Fault> {
        let duration = nanos::from_duration(lasted.duration)?;
        Ok(Self { id: Id(lasted.id.clone()), reading: lasted.reading.try_into()?, duration })
    }

    fn into_model(self) -> Result<model::StateDuration, Fault> {
        let duration = nanos::to_duration(self.duration)?;
        Ok(model::StateDuration { id: self.id.0, reading: self.reading.into(), duration })
    }
}

impl TryFrom<model::Reading> for Reading {
    type Error = Fault;

    fn try_from(reading: model::Reading) -> Result<Self, Fault> {
        Ok(Self { time: nanos::from_time(reading.time)?, position: Switch(reading.position) })
    }
}

impl From<Reading> for model::Reading {
    fn from(reading: Reading) -> Self {
        Self { time: nanos::to_time(reading.time), position: reading.position.0 }
    }
}

struct Id(SensorId);

impl FromIon for Id {
    fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
        Ok(Self(value.text()?.into()))
    }
}

impl WriteAsIon for Id {
    fn write_as_ion<V: ValueWriter>(&self, out: V) -> IonResult<()> {
        out.write_string(&self.0)
    }
}

struct Switch(Position);

impl FromIon for Switch {
    fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
        value.symbol()?.parse().map(Self).map_err(Fault::bad_record)
    }
}

impl WriteAsIon for Switch {
    fn write_as_ion<V: ValueWriter>(&self, out: V) -> IonResult<()> {
        out.write_symbol(match self.0 {
            Position::Off => "OFF",
            Position::On => "ON",
        })
    }
}
