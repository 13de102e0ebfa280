//! On a repartition topic, each value begins with two bytes: the number of its lane, and whether it is null.

use crate::log::Record;

#[inline]
pub(super) fn seal(lane: u16, record: &Record<'_>) -> [u8; 2] {
    (lane << 1 | u16::from(record.value.is_none())).to_be_bytes()
}

/// The lane of a record, and the record as it was written.
#[inline]
pub(super) fn open(record: Record<'_>) -> (usize, Record<'_>) {
    // One that somebody else has put there is left for its codec to refuse.
    let Some((mark, value)) = record.value.and_then(<[u8]>::split_first_chunk) else { return (0, record) };
    let mark = u16::from_be_bytes(*mark);
    (usize::from(mark >> 1), Record { value: (mark & 1 == 0).then_some(value), ..record })
}
