//! A codec for Protocol Buffers, on [`prost`].

use std::marker::PhantomData;

use prost::Message;
use tidemill_api::{Codec, Decoding, Encoding, Fault};

/// One bare message, with no length prefix. Unknown fields are skipped.
///
/// ```
/// use tidemill_api::Codec;
/// use tidemill_protobuf::Protobuf;
///
/// #[derive(Clone, PartialEq, prost::Message)]
/// struct Total {
///     #[prost(int64, tag = "1")]
///     cents: i64,
/// }
///
/// let codec = Protobuf::<Total>::new();
/// assert_eq!(codec.encode_to_vec(&Total { cents: 150 })?, [0x08, 0x96, 0x01]);
/// assert_eq!(codec.decode_bytes(&[0x08, 0x96, 0x01])?.cents, 150);
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
#[derive(Debug)]
pub struct Protobuf<T>(PhantomData<fn() -> T>);

impl<T> Protobuf<T> {
    /// The codec for `T`.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Default for Protobuf<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Message + Default + 'static> Codec for Protobuf<T> {
    type Item = T;

    fn format(&self) -> &str {
        "protobuf"
    }

    #[inline]
    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        T::decode(bytes).map_err(Fault::bad_record)
    }

    #[inline]
    fn encode(&self, message: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        message.encode(out).map_err(Fault::bad_record)
    }

    fn size_bound(&self, message: &T) -> Option<usize> {
        Some(message.encoded_len())
    }
}
