//! Codecs for the formats of the Confluent Schema Registry: a schema's id, then JSON, Avro or protobuf.
//!
//! ```
//! use tidemill_api::Codec;
//! use tidemill_confluent::{Confluent, Registry, RegistrySettings};
//! # let mock = tidemill_confluent::mock::MockRegistry::start()?;
//! # let url = mock.url();
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Order {
//!     cents: u64,
//! }
//!
//! let registry = Registry::new(RegistrySettings::new(url))?;
//! let codec = Confluent::json(&registry, tidemill_json::Json::<Order>::new(), r#"{"title": "Order"}"#);
//! assert_eq!(codec.encode_to_vec(&Order { cents: 5 })?, b"\0\0\0\0\x01{\"cents\":5}");
//! # Ok::<(), tidemill_api::BoxError>(())
//! ```
//!
//! The registry is asked once per schema that is read and once per topic that is written.
//!
//! | The registry | Fault |
//! |---|---|
//! | Is away, overloaded, or failing | Passing: the job waits |
//! | Does not know a record's schema id | A bad record |
//! | Refuses the login or our schema, or is no registry | Fatal |

#[cfg(feature = "avro")]
mod avro;
mod codec;
mod framing;
mod http;
mod json;
#[cfg(feature = "mock")]
pub mod mock;
#[cfg(feature = "protobuf")]
mod protobuf;
mod registry;
mod settings;

pub use codec::Confluent;
pub use registry::Registry;
pub use settings::{Auth, RegistrySettings, SubjectStrategy};
