//! Kafka Streams for Rust: typed topologies with state, exactly-once, on Kafka or with no broker at all.
//!
//! ```no_run
//! use tidemill::codecs::{Int64, Utf8};
//! use tidemill::{KeyValueStore, Topic, Topology};
//!
//! fn main() -> std::process::ExitCode {
//!     let app = Topology::new();
//!     let accounts = app.store("accounts", Utf8, Int64);
//!     app.stream(&Topic::new("payments", Utf8, Int64))
//!         .process([accounts.id()], move |context, owner, cents| {
//!             let accounts = context.store(accounts)?;
//!             let balance = accounts.get(&owner)?.unwrap_or(&0) + cents;
//!             accounts.put(&owner, balance)?;
//!             context.forward(owner, balance);
//!             Ok(())
//!         })
//!         .to(&Topic::new("balances", Utf8, Int64));
//!     tidemill::main("bank", app)
//! }
//! ```
//!
//! | Feature | Gives | Default |
//! |---|---|---|
//! | `shell` | `main` and the `shell` module: flags, environment, YAML, signals. Implies `kafka` | yes |
//! | `kafka` | `KafkaLog` | yes |
//! | `mimalloc` | A faster allocator, for librdkafka too | yes |
//! | `json`, `protobuf`, `avro`, `confluent`, `xml`, `thrift`, `ion` | Those codecs, in [`codecs`] | no |

#[cfg(feature = "shell")]
pub mod shell;

#[cfg(feature = "shell")]
pub use shell::main;
pub use tidemill_api::{
    BoxError, Codec, Decoding, Encoding, Fault, FaultKind, Header, Headers, HeadersBuf, KeyValueStore,
    OrderedStore, Role, SharedCodec,
};
pub use tidemill_engine::*;
#[cfg(feature = "kafka")]
pub use tidemill_kafka::{KafkaLog, KafkaSettings};

/// The codecs that come with Tidemill.
pub mod codecs {
    pub use tidemill_api::codecs::*;
    #[cfg(feature = "avro")]
    pub use tidemill_avro::{Avro, AvroSchema};
    #[cfg(feature = "confluent")]
    pub use tidemill_confluent::{self as confluent, Confluent};
    #[cfg(feature = "ion")]
    pub use tidemill_ion::{self as ion, Ion};
    #[cfg(feature = "json")]
    pub use tidemill_json::{Json, time as json_time};
    #[cfg(feature = "protobuf")]
    pub use tidemill_protobuf::Protobuf;
    #[cfg(feature = "thrift")]
    pub use tidemill_thrift::Thrift;
    #[cfg(feature = "xml")]
    pub use tidemill_xml::{self as xml, Xml};
}

// librdkafka allocates each record on one thread and frees it on another, which glibc does slowly.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
