//! A codec for Thrift's binary protocol, on [`thrift`].
//!
//! # Limits
//!
//! - Structs nest at most 64 deep, and so does whatever is inside a field that is skipped.
//! - A string or a collection that claims to be longer than the message is refused before
//!   anything is allocated for it.
//! - A message is shorter than 2 GiB.

use std::marker::PhantomData;

pub use thrift;
use thrift::protocol::{TBinaryInputProtocol, TBinaryOutputProtocol, TSerializable};
use thrift::{TConfiguration, TransportErrorKind};
use tidemill_api::{Codec, Decoding, Encoding, Fault};

/// One bare struct in the binary protocol, with no envelope or frame.
///
/// What follows the struct is ignored, because some writers send their whole buffer.
///
/// Every struct that `thrift --gen rs` writes is [`TSerializable`]. Generated code may import
/// `thrift::server`, so depend on `thrift` with its default features.
///
/// ```
/// use tidemill_api::Codec;
/// use tidemill_thrift::Thrift;
/// # mod generated {
/// #     use thrift::protocol::*;
/// #     pub struct Total { pub cents: i64 }
/// #     impl TSerializable for Total {
/// #         fn read_from_in_protocol(input: &mut dyn TInputProtocol) -> thrift::Result<Self> {
/// #             input.read_field_begin()?;
/// #             Ok(Self { cents: input.read_i64()? })
/// #         }
/// #         fn write_to_out_protocol(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
/// #             out.write_field_begin(&TFieldIdentifier::new("cents", TType::I64, 1))?;
/// #             out.write_i64(self.cents)?;
/// #             out.write_field_stop()
/// #         }
/// #     }
/// # }
/// use generated::Total; // struct Total { 1: required i64 cents }
///
/// let codec = Thrift::<Total>::new();
/// let bytes = codec.encode_to_vec(&Total { cents: 150 })?;
/// assert_eq!(bytes, [0x0A, 0, 1, 0, 0, 0, 0, 0, 0, 0, 150, 0]);
/// assert_eq!(codec.decode_bytes(&bytes)?.cents, 150);
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
#[derive(Debug)]
pub struct Thrift<T>(PhantomData<fn() -> T>);

impl<T> Thrift<T> {
    /// The codec for `T`.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Default for Thrift<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// It concerns only the envelope of a call, which a bare struct does not have.
const STRICT: bool = true;

impl<T: TSerializable + 'static> Codec for Thrift<T> {
    type Item = T;

    fn format(&self) -> &str {
        "thrift"
    }

    #[inline]
    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        // The crate allocates a declared length before it reads, by default up to 100 MiB.
        let length = Some(bytes.len());
        let limits = TConfiguration::builder().max_string_size(length).max_container_size(length).build();
        let mut input = TBinaryInputProtocol::with_config(bytes, STRICT, limits.map_err(explain)?);
        T::read_from_in_protocol(&mut input).map_err(explain)
    }

    #[inline]
    fn encode(&self, item: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        let start = out.len();
        item.write_to_out_protocol(&mut TBinaryOutputProtocol::new(&mut *out, STRICT)).map_err(explain)?;
        // The crate lets a longer string's length wrap around.
        i32::try_from(out.len() - start).map(drop).map_err(|_| Fault::bad_record("it takes 2 GiB or more"))
    }
}

/// The crate's `Display` gives only the kind of an error, such as "bad data".
#[cold]
fn explain(error: thrift::Error) -> Fault {
    match error {
        thrift::Error::Transport(error) if error.kind == TransportErrorKind::EndOfFile => {
            Fault::bad_record("it ends before its struct does")
        }
        thrift::Error::Transport(error) => Fault::bad_record(error.message),
        thrift::Error::Protocol(error) => Fault::bad_record(error.message),
        thrift::Error::Application(error) => Fault::bad_record(error.message),
        thrift::Error::User(error) => error.into(),
    }
}
