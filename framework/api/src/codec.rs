use std::fmt;
use std::sync::Arc;

use crate::{Fault, Headers, HeadersBuf};

/// Turns the keys or the values of a topic or a store into bytes and back.
///
/// ```
/// use tidemill_api::{Codec, Decoding, Encoding, Fault};
///
/// struct Flag;
///
/// impl Codec for Flag {
///     type Item = bool;
///
///     fn format(&self) -> &str {
///         "flag"
///     }
///
///     fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<bool, Fault> {
///         match bytes {
///             [byte @ (0 | 1)] => Ok(*byte == 1),
///             _ => Err(Fault::bad_record("expected one byte, 0 or 1")),
///         }
///     }
///
///     fn encode(&self, item: &bool, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
///         out.push(u8::from(*item));
///         Ok(())
///     }
/// }
///
/// assert!(Flag.decode_bytes(&Flag.encode_to_vec(&true)?)?);
/// # Ok::<(), Fault>(())
/// ```
pub trait Codec: Send + Sync + 'static {
    /// The decoded type.
    type Item;

    /// The name of the wire format. A job records it, and refuses to read its state in another.
    fn format(&self) -> &str;

    /// The other formats that it reads, so that state in those need not be refused.
    /// See [`Versioned`](crate::codecs::Versioned). A codec that wraps another passes this on.
    fn earlier_formats(&self) -> Vec<String> {
        Vec::new()
    }

    /// Reads one item from all of `bytes`.
    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Self::Item, Fault>;

    /// Appends one item to `out`.
    fn encode(&self, item: &Self::Item, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault>;

    /// The item that a null key or value stands for. See [`Nullable`](crate::codecs::Nullable).
    fn null(&self) -> Option<Self::Item> {
        None
    }

    /// Whether to write null in place of this item.
    fn is_null(&self, _item: &Self::Item) -> bool {
        false
    }

    /// A promise that encoding `item` succeeds and takes at most this many bytes.
    ///
    /// Without it, a store encodes each value as it is put, to find out whether it can hold it.
    fn size_bound(&self, _item: &Self::Item) -> Option<usize> {
        None
    }

    /// The part of an encoded key that decides its partition. For a windowed key it is the key without the window.
    fn partitioned_part<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        key
    }

    /// Decodes a value that belongs to no topic.
    fn decode_bytes(&self, bytes: &[u8]) -> Result<Self::Item, Fault> {
        self.decode(bytes, &Decoding { topic: "", role: Role::Value, headers: Headers::default() })
    }

    /// Encodes a value that belongs to no topic.
    fn encode_to_vec(&self, item: &Self::Item) -> Result<Vec<u8>, Fault> {
        let (mut out, headers) = (Vec::new(), &mut HeadersBuf::default());
        self.encode(item, &mut out, &mut Encoding { topic: "", role: Role::Value, headers })?;
        Ok(out)
    }
}

/// A codec that is chosen at run time.
pub type SharedCodec<T> = Arc<dyn Codec<Item = T>>;

impl<C: Codec + ?Sized> Codec for Arc<C> {
    type Item = C::Item;

    fn format(&self) -> &str {
        C::format(self)
    }

    fn earlier_formats(&self) -> Vec<String> {
        C::earlier_formats(self)
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<C::Item, Fault> {
        C::decode(self, bytes, at)
    }

    fn encode(&self, item: &C::Item, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        C::encode(self, item, out, at)
    }

    fn null(&self) -> Option<C::Item> {
        C::null(self)
    }

    fn is_null(&self, item: &C::Item) -> bool {
        C::is_null(self, item)
    }

    fn size_bound(&self, item: &C::Item) -> Option<usize> {
        C::size_bound(self, item)
    }

    fn partitioned_part<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        C::partitioned_part(self, key)
    }
}

/// The half of a record that a codec is working on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The key.
    Key,
    /// The value.
    Value,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Key => "key",
            Self::Value => "value",
        })
    }
}

/// Where the bytes being decoded come from.
#[derive(Clone, Copy, Debug)]
pub struct Decoding<'a> {
    /// The topic; for a store, its changelog.
    pub topic: &'a str,
    /// Key or value.
    pub role: Role,
    /// The record's headers.
    pub headers: Headers<'a>,
}

/// Where the bytes being encoded go.
#[derive(Debug)]
pub struct Encoding<'a> {
    /// The topic; for a store, its changelog.
    pub topic: &'a str,
    /// Key or value.
    pub role: Role,
    /// The record's headers, to which the codec may add.
    pub headers: &'a mut HeadersBuf,
}
