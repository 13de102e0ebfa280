//! The traits that business logic and plug-ins implement: [`Codec`] and [`KeyValueStore`].
//!
//! This crate does no I/O and has no dependencies, so logic written against it knows nothing of
//! Kafka, of wire formats or of the engine.

mod codec;
pub mod codecs;
mod fault;
mod headers;
mod store;
mod versioned;

pub use codec::{Codec, Decoding, Encoding, Role, SharedCodec};
pub use fault::{BoxError, Fault, FaultKind};
pub use headers::{Header, Headers, HeadersBuf};
pub use store::{KeyValueStore, OrderedStore};
