//! The structs of `schemas/sensors.thrift`. Generated code would need the Thrift compiler, and
//! would allocate the name of every field that it writes.

use sensors_model::{self as model, Position, SensorId};
use tidemill_api::Fault;
use tidemill_api::codecs::WireForm;
use tidemill_thrift::thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TOutputProtocol, TSerializable, TStructIdentifier, TType,
};
use tidemill_thrift::thrift::{Error, Result as ThriftResult};

use crate::nanos;

/// A field's number and type. One that differs in either is unknown, as in Java.
type Field = (i16, TType);

const ID: Field = (1, TType::String);
const READING: Field = (2, TType::Struct);
const DURATION: Field = (3, TType::I64);

const TIME: Field = (1, TType::I64);
const POSITION: Field = (2, TType::I32);

const OFF: i32 = 0;
const ON: i32 = 1;

/// All of a `StateDuration` apart from the text of its id: 7 + 22 + 11 + 1 bytes.
const BYTES_BESIDE_ID: usize = 41;

pub(crate) struct SensorState {
    id: SensorId,
    reading: Reading,
}

pub(crate) struct StateDuration {
    id: SensorId,
    reading: Reading,
    duration: i64,
}

struct Reading {
    time: i64,
    position: i32,
}

impl WireForm for SensorState {
    type Model = model::SensorState;

    #[inline]
    fn from_model(state: &model::SensorState) -> Result<Self, Fault> {
        Ok(Self { id: state.id.clone(), reading: Reading::from_model(&state.reading)? })
    }

    #[inline]
    fn into_model(self) -> Result<model::SensorState, Fault> {
        Ok(model::SensorState { id: self.id, reading: self.reading.into_model()? })
    }
}

impl WireForm for StateDuration {
    type Model = model::StateDuration;

    #[inline]
    fn from_model(lasted: &model::StateDuration) -> Result<Self, Fault> {
        let (reading, duration) =
            (Reading::from_model(&lasted.reading)?, nanos::from_duration(lasted.duration)?);
        Ok(Self { id: lasted.id.clone(), reading, duration })
    }

    #[inline]
    fn into_model(self) -> Result<model::StateDuration, Fault> {
        let (reading, duration) = (self.reading.into_model()?, nanos::to_duration(self.duration)?);
        Ok(model::StateDuration { id: self.id, reading, duration })
    }

    #[inline]
    fn size_bound(lasted: &model::StateDuration) -> Option<usize> {
        let size = lasted.id.as_str().len() + BYTES_BESIDE_ID;
        let fits =
            nanos::from_time(lasted.reading.time).is_ok() && nanos::from_duration(lasted.duration).is_ok();
        (fits && i32::try_from(size).is_ok()).then_some(size)
    }
}

impl WireForm for Reading {
    type Model = model::Reading;

    #[inline]
    fn from_model(reading: &model::Reading) -> Result<Self, Fault> {
        let position = match reading.position {
            Position::Off => OFF,
            Position::On => ON,
        };
        Ok(Self { time: nanos::from_time(reading.time)?, position })
    }

    #[inline]
    fn into_model(self) -> Result<model::Reading, Fault> {
        let position = match self.position {
            OFF => Position::Off,
            ON => Position::On,
            other => return Err(Fault::bad_record(format!("the position {other} is neither on nor off"))),
        };
        Ok(model::Reading { time: nanos::to_time(self.time), position })
    }
}

/// Implements `TSerializable` for a struct whose fields are all required.
macro_rules! serializable {
    ($type:ty { $($field:ident: $tag:path),* }) => {
        impl TSerializable for $type {
            #[inline]
            fn read_from_in_protocol(input: &mut dyn TInputProtocol) -> ThriftResult<Self> {
                $(let mut $field = None;)*
                input.read_struct_begin()?;
                loop {
                    let TFieldIdentifier { id, field_type, .. } = input.read_field_begin()?;
                    match (id.unwrap_or_default(), field_type) {
                        (_, TType::Stop) => break,
                        $($tag => $field = Some(Value::read(input)?),)*
                        _ => input.skip(field_type)?,
                    }
                    input.read_field_end()?;
                }
                input.read_struct_end()?;
                Ok(Self { $($field: $field.ok_or_else(|| missing(stringify!($field)))?),* })
            }

            #[inline]
            fn write_to_out_protocol(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()> {
                // The binary protocol writes no names.
                out.write_struct_begin(&TStructIdentifier { name: String::new() })?;
                $(
                    let (id, field_type) = $tag;
                    out.write_field_begin(&TFieldIdentifier { name: None, field_type, id: Some(id) })?;
                    self.$field.write(out)?;
                    out.write_field_end()?;
                )*
                out.write_field_stop()?;
                out.write_struct_end()
            }
        }
    };
}

serializable!(SensorState { id: ID, reading: READING });
serializable!(StateDuration { id: ID, reading: READING, duration: DURATION });
serializable!(Reading { time: TIME, position: POSITION });

#[cold]
fn missing(field: &str) -> Error {
    format!("the {field} is missing").into()
}

/// What a field holds.
trait Value: Sized {
    fn read(input: &mut dyn TInputProtocol) -> ThriftResult<Self>;
    fn write(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()>;
}

impl Value for i32 {
    fn read(input: &mut dyn TInputProtocol) -> ThriftResult<Self> {
        input.read_i32()
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()> {
        out.write_i32(*self)
    }
}

impl Value for i64 {
    fn read(input: &mut dyn TInputProtocol) -> ThriftResult<Self> {
        input.read_i64()
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()> {
        out.write_i64(*self)
    }
}

impl Value for SensorId {
    fn read(input: &mut dyn TInputProtocol) -> ThriftResult<Self> {
        Ok(input.read_string()?.as_str().into())
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()> {
        out.write_string(self.as_str())
    }
}

impl Value for Reading {
    fn read(input: &mut dyn TInputProtocol) -> ThriftResult<Self> {
        Self::read_from_in_protocol(input)
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> ThriftResult<()> {
        self.write_to_out_protocol(out)
    }
}
