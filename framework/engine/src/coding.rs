//! Between typed keys and values and the bytes of records.

use std::sync::Arc;

use tidemill_api::codecs::VERSION_HEADER;
use tidemill_api::{Codec, Decoding, Encoding, Fault, Header, Headers, HeadersBuf, Role, SharedCodec};

use crate::log::Record;

pub(crate) struct Codecs<K, V> {
    pub(crate) key: SharedCodec<K>,
    pub(crate) value: SharedCodec<V>,
}

impl<K, V> Clone for Codecs<K, V> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), value: self.value.clone() }
    }
}

/// What the manifest needs to know of a pair of codecs.
#[derive(Clone)]
pub(crate) struct Formats {
    pub(crate) key: String,
    pub(crate) value: String,
    /// The other formats in which values can be read.
    pub(crate) earlier: Vec<String>,
}

impl<K: 'static, V: 'static> Codecs<K, V> {
    pub(crate) fn formats(&self) -> Formats {
        let (key, value) = (self.key.format().to_owned(), self.value.format().to_owned());
        Formats { key, value, earlier: self.value.earlier_formats() }
    }

    pub(crate) fn new(key: impl Codec<Item = K>, value: impl Codec<Item = V>) -> Self {
        Self { key: Arc::new(key), value: Arc::new(value) }
    }

    #[inline]
    pub(crate) fn decode(&self, topic: &str, record: &Record<'_>) -> Result<(K, V), Fault> {
        Ok((decode(&*self.key, topic, Role::Key, record)?, decode(&*self.value, topic, Role::Value, record)?))
    }
}

#[inline]
pub(crate) fn decode<T: 'static>(
    codec: &dyn Codec<Item = T>,
    topic: &str,
    role: Role,
    record: &Record<'_>,
) -> Result<T, Fault> {
    let bytes = if role == Role::Key { record.key } else { record.value };
    let Some(bytes) = bytes else {
        let refusal = || Fault::bad_record(format!("the {role} is null"));
        return codec.null().ok_or_else(|| refusal().with_help(format!("make the {role}'s codec Nullable")));
    };
    codec
        .decode(bytes, &Decoding { topic, role, headers: record.headers })
        .map_err(|fault| fault.at(format!("cannot read the {role} as {}", codec.format())))
}

/// These say how the input was encoded, and would mislabel the output.
const FORMAT_HEADERS: [&[u8]; 3] = [b"__key_schema_id", b"__value_schema_id", VERSION_HEADER.as_bytes()];

pub(crate) fn without_format_headers(headers: Headers<'_>) -> impl Iterator<Item = Header<'_>> {
    headers.filter(|header| !FORMAT_HEADERS.contains(&header.name))
}

/// Buffers in which one record after another is encoded.
#[derive(Default)]
pub(crate) struct Encoder {
    key: Vec<u8>,
    value: Vec<u8>,
    headers: HeadersBuf,
}

impl Encoder {
    /// Encodes a record, whose partition and time the caller fills in.
    #[inline]
    pub(crate) fn record<K: 'static, V: 'static>(
        &mut self,
        codecs: &Codecs<K, V>,
        topic: &str,
        (key, value): (&K, &V),
        inherited: Headers<'_>,
    ) -> Result<Record<'_>, Fault> {
        self.headers.clear();
        if !inherited.packed().is_empty() {
            self.headers.extend(without_format_headers(inherited));
        }
        let at = &mut Encoding { topic, role: Role::Key, headers: &mut self.headers };
        let key = encode(&*codecs.key, key, &mut self.key, at)?;
        at.role = Role::Value;
        let value = encode(&*codecs.value, value, &mut self.value, at)?;
        Ok(Record { key, value, headers: self.headers.view(), ..Record::default() })
    }

    /// Encodes a key alone.
    #[inline]
    pub(crate) fn key<K: 'static>(
        &mut self,
        codec: &dyn Codec<Item = K>,
        topic: &str,
        key: &K,
    ) -> Result<Option<&[u8]>, Fault> {
        self.headers.clear();
        encode(
            codec,
            key,
            &mut self.key,
            &mut Encoding { topic, role: Role::Key, headers: &mut self.headers },
        )
    }

    /// Encodes a value alone, as a record with no key.
    pub(crate) fn value<V: 'static>(
        &mut self,
        codec: &dyn Codec<Item = V>,
        topic: &str,
        value: &V,
    ) -> Result<Record<'_>, Fault> {
        self.headers.clear();
        let at = &mut Encoding { topic, role: Role::Value, headers: &mut self.headers };
        let value = encode(codec, value, &mut self.value, at)?;
        Ok(Record { value, headers: self.headers.view(), ..Record::default() })
    }
}

#[inline]
fn encode<'a, T: 'static>(
    codec: &dyn Codec<Item = T>,
    item: &T,
    out: &'a mut Vec<u8>,
    at: &mut Encoding<'_>,
) -> Result<Option<&'a [u8]>, Fault> {
    if codec.is_null(item) {
        return Ok(None);
    }
    out.clear();
    match codec.encode(item, out, at) {
        Ok(()) => Ok(Some(out)),
        Err(fault) => {
            Err(fault.at(format!("cannot write the {} as {} for {}", at.role, codec.format(), at.topic)))
        }
    }
}

/// No bytes, for a record or an entry that is all in its key.
pub(crate) struct Nothing;

impl Codec for Nothing {
    type Item = ();

    fn format(&self) -> &str {
        "nothing"
    }

    fn decode(&self, _: &[u8], _: &Decoding<'_>) -> Result<(), Fault> {
        Ok(())
    }

    fn encode(&self, (): &(), _: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        Ok(())
    }

    fn size_bound(&self, (): &()) -> Option<usize> {
        Some(0)
    }
}
