//! Sensors, their readings, and how long a state lasted. Nothing here knows a wire format.

use std::fmt;
use std::str::FromStr;
pub use std::time::Duration;

use compact_str::CompactString;
pub use jiff::Timestamp;

/// The name of a sensor: any text. Up to 24 bytes are held without an allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SensorId(CompactString);

impl SensorId {
    /// The id as text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for SensorId {
    #[inline]
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl AsRef<str> for SensorId {
    #[inline]
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for SensorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The position of a sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// Off.
    Off,
    /// On.
    On,
}

impl Position {
    /// `off` or `on`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::On => "on",
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Text that is neither `on` nor `off`, in any letter case.
#[derive(Debug, thiserror::Error)]
#[error("the position {0:?} is neither on nor off")]
pub struct UnknownPosition(String);

impl FromStr for Position {
    type Err = UnknownPosition;

    #[inline]
    fn from_str(text: &str) -> Result<Self, UnknownPosition> {
        [Self::Off, Self::On]
            .into_iter()
            .find(|position| text.eq_ignore_ascii_case(position.as_str()))
            .ok_or_else(|| UnknownPosition(text.chars().take(40).collect()))
    }
}

/// A position at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reading {
    /// When, to the nanosecond.
    pub time: Timestamp,
    /// On or off.
    pub position: Position,
}

/// What a sensor reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SensorState {
    /// The sensor.
    pub id: SensorId,
    /// What it read.
    pub reading: Reading,
}

/// How long a sensor has been in a position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StateDuration {
    /// The sensor.
    pub id: SensorId,
    /// The position, and when it began.
    pub reading: Reading,
    /// How long it has lasted.
    pub duration: Duration,
}
