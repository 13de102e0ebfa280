//! Codecs for plain types, and codecs that wrap others.

use std::marker::PhantomData;

pub use crate::versioned::{VERSION_HEADER, Versioned};
use crate::{Codec, Decoding, Encoding, Fault};

/// A `String` as UTF-8, like Java's `StringSerde`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Utf8;

impl Utf8 {
    /// The same bytes for a text type of your own, such as an id.
    pub fn of<T>() -> Utf8Of<T> {
        Utf8Of(PhantomData)
    }
}

impl Codec for Utf8 {
    type Item = String;

    fn format(&self) -> &str {
        "utf8"
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<String, Fault> {
        Self::of().decode(bytes, at)
    }

    fn encode(&self, text: &String, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        Self::of().encode(text, out, at)
    }

    fn size_bound(&self, text: &String) -> Option<usize> {
        Some(text.len())
    }
}

/// See [`Utf8::of`].
#[derive(Debug)]
pub struct Utf8Of<T>(PhantomData<fn() -> T>);

impl<T: for<'a> From<&'a str> + AsRef<str> + 'static> Codec for Utf8Of<T> {
    type Item = T;

    fn format(&self) -> &str {
        Utf8.format()
    }

    #[inline]
    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        str::from_utf8(bytes).map(T::from).map_err(Fault::bad_record)
    }

    #[inline]
    fn encode(&self, text: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.extend_from_slice(text.as_ref().as_bytes());
        Ok(())
    }

    fn size_bound(&self, text: &T) -> Option<usize> {
        Some(text.as_ref().len())
    }
}

/// Bytes as they are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bytes;

impl Codec for Bytes {
    type Item = Vec<u8>;

    fn format(&self) -> &str {
        "bytes"
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<Vec<u8>, Fault> {
        Ok(bytes.to_vec())
    }

    fn encode(&self, bytes: &Vec<u8>, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.extend_from_slice(bytes);
        Ok(())
    }

    fn size_bound(&self, bytes: &Vec<u8>) -> Option<usize> {
        Some(bytes.len())
    }
}

/// An `i64` as eight big-endian bytes, like Java's `LongSerde`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Int64;

impl Codec for Int64 {
    type Item = i64;

    fn format(&self) -> &str {
        "int64"
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<i64, Fault> {
        let wrong_length = |_| Fault::bad_record(format!("it has {} bytes instead of 8", bytes.len()));
        bytes.try_into().map(i64::from_be_bytes).map_err(wrong_length)
    }

    fn encode(&self, number: &i64, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.extend(number.to_be_bytes());
        Ok(())
    }

    fn size_bound(&self, _: &i64) -> Option<usize> {
        Some(size_of::<i64>())
    }
}

/// Lets a key be absent or a value be a tombstone: null is `None`.
///
/// To a codec that is not wrapped in this, null is a bad record.
#[derive(Clone, Copy, Debug)]
pub struct Nullable<C> {
    codec: C,
    empty_is_null: bool,
}

impl<C> Nullable<C> {
    /// Reads null as `None`. Zero bytes go to `codec`.
    pub fn new(codec: C) -> Self {
        Self { codec, empty_is_null: false }
    }

    /// Reads zero bytes as `None` too, for formats in which no item is empty.
    pub fn or_empty(codec: C) -> Self {
        Self { codec, empty_is_null: true }
    }
}

impl<C: Codec> Codec for Nullable<C> {
    type Item = Option<C::Item>;

    fn format(&self) -> &str {
        self.codec.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.codec.earlier_formats()
    }

    #[inline]
    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Self::Item, Fault> {
        if self.empty_is_null && bytes.is_empty() {
            return Ok(None);
        }
        self.codec.decode(bytes, at).map(Some)
    }

    #[inline]
    fn encode(&self, item: &Self::Item, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        item.as_ref().map_or(Ok(()), |item| self.codec.encode(item, out, at))
    }

    fn null(&self) -> Option<Self::Item> {
        Some(None)
    }

    #[inline]
    fn is_null(&self, item: &Self::Item) -> bool {
        item.is_none()
    }

    fn size_bound(&self, item: &Self::Item) -> Option<usize> {
        item.as_ref().map_or(Some(0), |item| self.codec.size_bound(item))
    }

    fn partitioned_part<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        self.codec.partitioned_part(key)
    }
}

/// The form that a model type takes on the wire. See [`Via`].
pub trait WireForm: Sized + 'static {
    /// The model type.
    type Model;

    /// Converts for writing. A value that the format cannot hold is an error.
    fn from_model(model: &Self::Model) -> Result<Self, Fault>;

    /// Converts after reading, checking what the format itself does not.
    fn into_model(self) -> Result<Self::Model, Fault>;

    /// See [`Codec::size_bound`].
    fn size_bound(_model: &Self::Model) -> Option<usize> {
        None
    }
}

/// A codec for a model type, from a codec for its [`WireForm`]. The model needs no derives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Via<C>(pub C);

impl<C: Codec<Item: WireForm>> Codec for Via<C> {
    type Item = <C::Item as WireForm>::Model;

    fn format(&self) -> &str {
        self.0.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.0.earlier_formats()
    }

    #[inline]
    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Self::Item, Fault> {
        self.0.decode(bytes, at)?.into_model()
    }

    #[inline]
    fn encode(&self, model: &Self::Item, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        self.0.encode(&C::Item::from_model(model)?, out, at)
    }

    #[inline]
    fn size_bound(&self, model: &Self::Item) -> Option<usize> {
        C::Item::size_bound(model)
    }
}
