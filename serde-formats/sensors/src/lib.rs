//! The sensor model in each wire format, chosen by name.
//!
//! ```
//! use sensors_formats::{Codecs, Format};
//!
//! let codecs = Codecs::default();
//! let line = br#"{"id":"7331","time":"1984-01-22T15:45:00Z","position":"off"}"#;
//! let state = codecs.sensor_state(Format::JsonIso)?.decode_bytes(line)?;
//! let numeric = codecs.sensor_state("json".parse()?)?.encode_to_vec(&state)?;
//! assert_eq!(numeric, br#"{"id":"7331","time":443634300.000000000,"position":"off"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod avro;
mod codecs;
mod format;
mod json;
mod nanos;
mod protobuf;
mod recognize;

pub use codecs::Codecs;
pub use format::{Format, UnknownFormat};
pub use recognize::recognize;
