//! The sensor model in each wire format, chosen by name.
//!
//! ```
//! use sensors_formats::Format;
//!
//! let line = br#"{"id":"7331","time":"1984-01-22T15:45:00Z","position":"off"}"#;
//! let state = Format::JsonIso.sensor_state().decode_bytes(line)?;
//! let numeric = "json".parse::<Format>()?.sensor_state().encode_to_vec(&state)?;
//! assert_eq!(numeric, br#"{"id":"7331","time":443634300.000000000,"position":"off"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod json;
mod protobuf;
mod recognize;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use sensors_model::{SensorState, StateDuration};
use tidemill_api::SharedCodec;
use tidemill_api::codecs::Via;
use tidemill_json::Json;
use tidemill_protobuf::Protobuf;

pub use recognize::{Likeness, recognize};

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Protocol Buffers.
    Protobuf,
    /// JSON with times in seconds.
    Json,
    /// JSON with times in ISO 8601.
    JsonIso,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 3] = [Self::Protobuf, Self::Json, Self::JsonIso];

    /// The name that users choose it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Protobuf => "protobuf",
            Self::Json => "json",
            Self::JsonIso => "json-iso",
        }
    }

    /// Whether a message is one line of text.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Json | Self::JsonIso)
    }

    /// The codec for readings.
    pub fn sensor_state(self) -> SharedCodec<SensorState> {
        match self {
            Self::Protobuf => Arc::new(Via(Protobuf::<protobuf::SensorState>::new())),
            Self::Json => Arc::new(Via(Json::<json::State<false>>::flavour(self.name()))),
            Self::JsonIso => Arc::new(Via(Json::<json::State<true>>::flavour(self.name()))),
        }
    }

    /// The codec for results and for the store.
    pub fn state_duration(self) -> SharedCodec<StateDuration> {
        match self {
            Self::Protobuf => Arc::new(Via(Protobuf::<protobuf::StateDuration>::new())),
            Self::Json => Arc::new(Via(Json::<json::Lasted<false>>::flavour(self.name()))),
            Self::JsonIso => Arc::new(Via(Json::<json::Lasted<true>>::flavour(self.name()))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no format has.
#[derive(Debug, thiserror::Error)]
#[error("there is no format {0:?}; choose from {names}", names = Format::ALL.map(Format::name).join(", "))]
pub struct UnknownFormat(String);

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        let named = |format: &Self| name.eq_ignore_ascii_case(format.name());
        Self::ALL.into_iter().find(named).ok_or_else(|| UnknownFormat(name.to_owned()))
    }
}
