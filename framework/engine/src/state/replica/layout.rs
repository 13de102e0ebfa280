//! How a changelog's records, and how far they go, are kept in a table.

use std::ops::Bound;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tidemill_api::Headers;

use crate::log::{Offset, Record, RecordTime};
use crate::state::table::{Bounds, Slice, Table, TableError};

const VERSION: u32 = 1;

/// Keeps the empty key legal, and every record in front of the stamp.
const RECORD_TAG: u8 = 1;
pub(super) const STAMP_KEY: &[u8] = &[2];

/// The rest of a longer key is replaced by its hash, and the whole key goes with the value.
const KEY_BYTES: usize = 4096;
const HASH_BYTES: usize = 32;

const HAS_HEADERS: u8 = 1;
const HAS_KEY: u8 = 2;

/// How much of its changelog a copy of some state reflects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Every committed record in front of this. It may reflect later ones too: replaying those does no harm.
    pub(crate) offset: Offset,
    /// Every deletion committed before this time.
    pub(crate) time: RecordTime,
}

#[derive(Serialize, Deserialize)]
struct StoredStamp {
    version: u32,
    source: String,
    offset: u64,
    time: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    positions: Vec<u64>,
}

impl Stamp {
    pub(crate) fn age(self, now: RecordTime) -> Duration {
        now.since(self.time)
    }

    pub(super) fn encode(self, source: &str, positions: &[Offset]) -> Vec<u8> {
        let (offset, time, positions) =
            (self.offset.0, self.time.0, positions.iter().map(|at| at.0).collect());
        let stored = StoredStamp { version: VERSION, source: source.into(), offset, time, positions };
        serde_json::json!(stored).to_string().into_bytes()
    }

    /// Reads a stamp and its positions, or says why the table is of no use for `source`.
    pub(super) fn decode(json: &[u8], source: &str) -> Result<(Self, Vec<Offset>), &'static str> {
        match serde_json::from_slice::<StoredStamp>(json).ok().filter(|stored| stored.version == VERSION) {
            None => Err("another release wrote it"),
            Some(stored) if stored.source != source => {
                Err("it is a copy of another cluster's or an earlier topic")
            }
            Some(StoredStamp { offset, time, positions, .. }) => Ok((
                Self { offset: Offset(offset), time: RecordTime(time) },
                positions.into_iter().map(Offset).collect(),
            )),
        }
    }
}

/// No less than [`push_key`] and [`push_value`] add.
pub(super) fn most_bytes(key: &[u8], record: &Record<'_>) -> usize {
    const FRAMING_BYTES: usize = 18;
    FRAMING_BYTES + KEY_BYTES.min(key.len()) + HASH_BYTES + record.size()
}

pub(super) fn push_key(key: &[u8], out: &mut Vec<u8>) {
    out.push(RECORD_TAG);
    out.extend_from_slice(&key[..key.len().min(KEY_BYTES)]);
    if key.len() > KEY_BYTES {
        out.extend_from_slice(&Sha256::digest(key));
    }
}

pub(super) fn push_value(key: &[u8], value: &[u8], record: &Record<'_>, out: &mut Vec<u8>) {
    let headers = Some(record.headers.packed()).filter(|packed| !packed.is_empty());
    let key = Some(key).filter(|key| key.len() > KEY_BYTES);
    out.extend_from_slice(&record.time.0.to_le_bytes());
    out.push(headers.map_or(0, |_| HAS_HEADERS) | key.map_or(0, |_| HAS_KEY));
    for field in headers.into_iter().chain(key) {
        out.extend_from_slice(&(field.len() as u32).to_le_bytes());
        out.extend_from_slice(field);
    }
    out.extend_from_slice(value);
}

/// The stored record of a key, which is needed only if it is not long.
fn record<'a>(key: &'a [u8], stored: &'a [u8]) -> Option<Record<'a>> {
    let (time, rest) = stored.split_first_chunk()?;
    let (flags, mut rest) = rest.split_first()?;
    let mut field = |flag: u8, otherwise| {
        if flags & flag == 0 {
            return Some(otherwise);
        }
        let len = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        rest.split_off(..len as usize)
    };
    let (headers, key) = (Headers::from_packed(field(HAS_HEADERS, &[][..])?), field(HAS_KEY, key)?);
    let time = RecordTime(i64::from_le_bytes(*time));
    Some(Record { time, key: Some(key), value: Some(rest), headers, ..Record::default() })
}

/// Calls `read` with the key's record in a table.
pub(super) fn look_up<T>(
    table: &dyn Table,
    key: &[u8],
    buffer: &mut Vec<u8>,
    read: impl FnOnce(&Record<'_>) -> T,
) -> Result<Option<T>, TableError> {
    buffer.clear();
    push_key(key, buffer);
    let Some(stored) = table.get(buffer)? else { return Ok(None) };
    Ok(Some(read(&record(key, &stored).ok_or_else(cut_short)?)))
}

fn cut_short() -> TableError {
    TableError::Damaged("a row is cut short".into())
}

/// A record as a table holds it.
pub(crate) struct Row {
    key: Slice,
    stored: Slice,
}

impl Row {
    pub(super) fn new(key: Slice, stored: Slice) -> Result<Self, TableError> {
        let row = Self { key, stored };
        if row.parse().is_some() { Ok(row) } else { Err(cut_short()) }
    }

    pub(crate) fn record(&self) -> Record<'_> {
        self.parse().unwrap_or_default()
    }

    pub(crate) fn key(&self) -> &[u8] {
        self.record().key.unwrap_or_default()
    }

    /// What is kept of a long key. Rows that share it lie side by side, but not in order.
    pub(super) fn cut_key(&self) -> Option<&[u8]> {
        self.key[1..].split_at_checked(KEY_BYTES).filter(|(_, hash)| !hash.is_empty()).map(|(kept, _)| kept)
    }

    fn parse(&self) -> Option<Record<'_>> {
        record(self.key.get(1..)?, &self.stored)
    }
}

/// Bounds in a table that hold all keys within these, and a few more.
pub(super) fn table_bounds((start, end): &Bounds) -> Bounds {
    let cut = |key: &[u8]| [&[RECORD_TAG], &key[..key.len().min(KEY_BYTES)]].concat();
    let start = match start {
        Bound::Included(key) | Bound::Excluded(key) => cut(key),
        Bound::Unbounded => cut(&[]),
    };
    let end = match end {
        Bound::Included(key) | Bound::Excluded(key) if key.len() > KEY_BYTES => {
            Bound::Included([cut(key), vec![u8::MAX; HASH_BYTES]].concat())
        }
        Bound::Included(key) | Bound::Excluded(key) => Bound::Included(cut(key)),
        Bound::Unbounded => Bound::Excluded(STAMP_KEY.to_vec()),
    };
    (Bound::Included(start), end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_a_later_one_is_not() {
        let json =
            |version| format!(r#"{{"version":{version},"source":"s","offset":7,"time":9}}"#).into_bytes();
        assert_eq!(
            Stamp::decode(&json(1), "s"),
            Ok((Stamp { offset: Offset(7), time: RecordTime(9) }, vec![]))
        );
        assert_eq!(Stamp::decode(&json(2), "s"), Err("another release wrote it"));

        let row = Row::new(b"\x01key".into(), b"\x09\0\0\0\0\0\0\0\0value".into()).unwrap();
        let expected =
            Record { time: RecordTime(9), key: Some(b"key"), value: Some(b"value"), ..Record::default() };
        assert_eq!(row.record(), expected);
    }
}
