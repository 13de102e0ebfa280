//! One flat object. `ISO` chooses how the time is written; both spellings are read.

use std::fmt;

use sensors_model::{Duration, Position, Reading, SensorId, SensorState, StateDuration, Timestamp};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tidemill_api::codecs::WireForm;
use tidemill_api::{Codec, Fault};
use tidemill_json::{Json, time};

#[derive(Serialize, Deserialize)]
pub(crate) struct State<const ISO: bool> {
    id: Id,
    time: Time<ISO>,
    position: Switch,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Lasted<const ISO: bool> {
    id: Id,
    time: Time<ISO>,
    position: Switch,
    #[serde(with = "time::duration")]
    duration: Duration,
}

impl<const ISO: bool> WireForm for State<ISO> {
    type Model = SensorState;

    fn from_model(SensorState { id, reading }: &SensorState) -> Result<Self, Fault> {
        Ok(Self { id: Id(id.clone()), time: Time(reading.time), position: Switch(reading.position) })
    }

    fn into_model(self) -> Result<SensorState, Fault> {
        Ok(SensorState { id: self.id.0, reading: Reading { time: self.time.0, position: self.position.0 } })
    }
}

impl<const ISO: bool> WireForm for Lasted<ISO> {
    type Model = StateDuration;

    fn from_model(StateDuration { id, reading, duration }: &StateDuration) -> Result<Self, Fault> {
        let (time, position) = (Time(reading.time), Switch(reading.position));
        Ok(Self { id: Id(id.clone()), time, position, duration: *duration })
    }

    fn into_model(self) -> Result<StateDuration, Fault> {
        let reading = Reading { time: self.time.0, position: self.position.0 };
        Ok(StateDuration { id: self.id.0, reading, duration: self.duration })
    }
}

pub(crate) fn has_iso_time(bytes: &[u8]) -> bool {
    #[derive(Serialize, Deserialize)]
    struct TextualTime {
        time: String,
    }
    Json::<TextualTime>::new().decode_bytes(bytes).is_ok()
}

#[derive(Deserialize)]
struct Time<const ISO: bool>(#[serde(with = "time::seconds")] Timestamp);

impl<const ISO: bool> Serialize for Time<ISO> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if ISO {
            time::iso::serialize(&self.0, serializer)
        } else {
            time::seconds::serialize(&self.0, serializer)
        }
    }
}

struct Id(SensorId);

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrNumber;

        impl Visitor<'_> for TextOrNumber {
            type Value = Id;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a sensor id")
            }

            fn visit_str<E: de::Error>(self, id: &str) -> Result<Id, E> {
                Ok(Id(id.into()))
            }

            fn visit_u64<E: de::Error>(self, id: u64) -> Result<Id, E> {
                self.visit_str(&id.to_string())
            }
        }

        deserializer.deserialize_any(TextOrNumber)
    }
}

struct Switch(Position);

impl Serialize for Switch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OnOrOff;

        impl Visitor<'_> for OnOrOff {
            type Value = Switch;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the position \"on\" or \"off\"")
            }

            fn visit_str<E: de::Error>(self, position: &str) -> Result<Switch, E> {
                position.parse().map(Switch).map_err(E::custom)
            }
        }

        deserializer.deserialize_str(OnOrOff)
    }
}
