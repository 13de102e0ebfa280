use std::fmt;
use std::str::FromStr;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Protocol Buffers.
    Protobuf,
    /// JSON with times in seconds.
    Json,
    /// JSON with times in ISO 8601.
    JsonIso,
    /// Avro's single-object encoding.
    Avro,
    /// A schema id, then Protocol Buffers.
    ConfluentProtobuf,
    /// A schema id, then JSON with times in seconds.
    ConfluentJson,
    /// A schema id, then an Avro datum.
    ConfluentAvro,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 7] = [
        Self::Protobuf,
        Self::Json,
        Self::JsonIso,
        Self::Avro,
        Self::ConfluentProtobuf,
        Self::ConfluentJson,
        Self::ConfluentAvro,
    ];

    /// The name that users choose it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Protobuf => "protobuf",
            Self::Json => "json",
            Self::JsonIso => "json-iso",
            Self::Avro => "avro",
            Self::ConfluentProtobuf => "confluent-protobuf",
            Self::ConfluentJson => "confluent-json",
            Self::ConfluentAvro => "confluent-avro",
        }
    }

    /// Whether a message is written as one line of text.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Json | Self::JsonIso)
    }

    /// Whether it needs a schema registry.
    pub fn is_confluent(self) -> bool {
        matches!(self, Self::ConfluentProtobuf | Self::ConfluentJson | Self::ConfluentAvro)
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
