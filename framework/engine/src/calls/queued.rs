use tidemill_api::{Codec, Decoding, Encoding, Fault, HeadersBuf, Role};

use crate::coding::{Codecs, without_format_headers};
use crate::log::RecordTime;

/// A record that waits for its call.
#[derive(Clone)]
pub(super) struct Queued<K, V> {
    pub(super) sequence: u64,
    pub(super) time: RecordTime,
    pub(super) headers: HeadersBuf,
    pub(super) key: K,
    pub(super) value: V,
}

/// The sequence number, the time, and the key and the value behind their lengths.
/// The headers become those of the stored record.
pub(super) struct QueuedCodec<K, V> {
    codecs: Codecs<K, V>,
    format: String,
}

const NULL_LENGTH: u32 = u32::MAX;

impl<K: 'static, V: 'static> QueuedCodec<K, V> {
    pub(super) fn new(codecs: Codecs<K, V>) -> Self {
        Self { format: name_format(codecs.key.format(), codecs.value.format()), codecs }
    }
}

fn name_format(key: &str, value: &str) -> String {
    format!("{value} with {key} keys")
}

impl<K: 'static, V: 'static> Codec for QueuedCodec<K, V> {
    type Item = Queued<K, V>;

    fn format(&self) -> &str {
        &self.format
    }

    fn earlier_formats(&self) -> Vec<String> {
        let Codecs { key, value } = &self.codecs;
        value.earlier_formats().iter().map(|value| name_format(key.format(), value)).collect()
    }

    fn decode(&self, mut bytes: &[u8], at: &Decoding<'_>) -> Result<Queued<K, V>, Fault> {
        Ok(Queued {
            sequence: u64::from_be_bytes(take(&mut bytes)?),
            time: RecordTime(i64::from_be_bytes(take(&mut bytes)?)),
            key: read(&*self.codecs.key, &mut bytes, &Decoding { role: Role::Key, ..*at })?,
            value: read(&*self.codecs.value, &mut bytes, at)?,
            headers: at.headers.into(),
        })
    }

    fn encode(&self, item: &Queued<K, V>, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        at.headers.extend(without_format_headers(item.headers.view()));
        out.extend_from_slice(&item.sequence.to_be_bytes());
        out.extend_from_slice(&item.time.0.to_be_bytes());
        let as_key = &mut Encoding { topic: at.topic, role: Role::Key, headers: at.headers };
        write(&*self.codecs.key, &item.key, out, as_key)?;
        write(&*self.codecs.value, &item.value, out, at)
    }
}

fn write<T: 'static>(
    codec: &dyn Codec<Item = T>,
    item: &T,
    out: &mut Vec<u8>,
    at: &mut Encoding<'_>,
) -> Result<(), Fault> {
    out.extend_from_slice(&NULL_LENGTH.to_be_bytes());
    if !codec.is_null(item) {
        let start = out.len();
        codec.encode(item, out, at)?;
        let len = (out.len() - start) as u32;
        out[start - size_of::<u32>()..start].copy_from_slice(&len.to_be_bytes());
    }
    Ok(())
}

fn read<T: 'static>(codec: &dyn Codec<Item = T>, bytes: &mut &[u8], at: &Decoding<'_>) -> Result<T, Fault> {
    match u32::from_be_bytes(take(bytes)?) {
        NULL_LENGTH => codec.null().ok_or_else(|| Fault::bad_record(format!("its {} is null", at.role))),
        len => codec.decode(bytes.split_off(..len as usize).ok_or_else(cut_short)?, at),
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Fault> {
    bytes.split_off(..N).and_then(|taken| taken.try_into().ok()).ok_or_else(cut_short)
}

fn cut_short() -> Fault {
    Fault::bad_record("it is cut short")
}
