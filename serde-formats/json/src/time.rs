//! Times and durations for `#[serde(with = "…")]`, exact to the nanosecond.
//!
//! They differ in what they write. Each reads both a number of seconds and ISO 8601 text.
//! They work with `serde_json` alone, and not under `flatten` or `untagged`.
//!
//! ```
//! use tidemill_json::time;
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Call {
//!     #[serde(with = "time::iso")]
//!     start: jiff::Timestamp,
//!     #[serde(with = "time::duration")]
//!     length: std::time::Duration,
//! }
//!
//! let call: Call = serde_json::from_str(r#"{"start": 0.5, "length": "PT1M"}"#)?;
//! assert_eq!(serde_json::to_string(&call)?, r#"{"start":"1970-01-01T00:00:00.500Z","length":60.000000000}"#);
//! # Ok::<(), serde_json::Error>(())
//! ```

use std::borrow::Cow;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;
use tidemill_iso8601 as iso8601;

use crate::decimal;

/// Room on the stack for any time or duration.
pub(crate) type Text = smallvec::SmallVec<[u8; 64]>;

/// A time as ISO 8601 text in UTC, with 0, 3, 6 or 9 decimals.
pub mod iso {
    use super::*;

    /// Writes the text.
    pub fn serialize<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = Text::new();
        iso8601::print_time(*time, &mut text).map_err(ser::Error::custom)?;
        serializer.serialize_str(str::from_utf8(&text).map_err(ser::Error::custom)?)
    }

    pub use super::seconds::deserialize;
}

/// A time as seconds since 1970, with nine decimals.
pub mod seconds {
    use super::*;

    /// Writes the number.
    pub fn serialize<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
        write_seconds(time.as_duration(), serializer)
    }

    /// Reads seconds since 1970, or ISO 8601 text with `Z` or an offset.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
        read(deserializer, "time", |spelling| match spelling {
            Spelling::Seconds(seconds) => Timestamp::from_duration(seconds)
                .map_err(|_| "as seconds since 1970 it lies outside the years -9999 to 9999".into()),
            Spelling::Iso(text) => iso8601::parse_time(text).map_err(|why| why.to_string()),
        })
    }
}

/// A duration as seconds, with nine decimals.
pub mod duration {
    use super::*;

    /// Writes the number.
    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        write_seconds((*duration).try_into().map_err(ser::Error::custom)?, serializer)
    }

    /// Reads seconds, or ISO 8601 text in which a day has 24 hours. It must not be negative.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        read(deserializer, "duration", |spelling| {
            match spelling {
                Spelling::Seconds(seconds) => seconds.try_into().map_err(|_| iso8601::Error::Negative),
                Spelling::Iso(text) => iso8601::parse_duration(text),
            }
            .map_err(|why| why.to_string())
        })
    }
}

enum Spelling<'a> {
    Seconds(SignedDuration),
    Iso(&'a str),
}

fn read<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    what: &str,
    convert: impl FnOnce(Spelling<'_>) -> Result<T, String>,
) -> Result<T, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    let converted = match json.as_bytes() {
        [b'"', ..] => unquote(json).and_then(|text| convert(Spelling::Iso(&text))),
        [b'-' | b'0'..=b'9', ..] => decimal::parse(json)
            .map(Spelling::Seconds)
            .ok_or_else(|| "it is too large".into())
            .and_then(convert),
        _ => Err("it is neither a number nor text".into()),
    };
    converted.map_err(|why| de::Error::custom(format_args!("cannot read the {what} {json:.60}: {why}")))
}

fn unquote(json: &str) -> Result<Cow<'_, str>, String> {
    if json.contains('\\') {
        return serde_json::from_str(json).map(Cow::Owned).map_err(|error| error.to_string());
    }
    Ok(Cow::Borrowed(&json[1..json.len() - 1]))
}

fn write_seconds<S: Serializer>(seconds: SignedDuration, serializer: S) -> Result<S::Ok, S::Error> {
    let mut text = Text::new();
    decimal::print(seconds, &mut text);
    serde_json::from_slice::<&RawValue>(&text).map_err(ser::Error::custom)?.serialize(serializer)
}
