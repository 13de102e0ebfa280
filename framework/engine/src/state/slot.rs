//! Times as parts of keys, in bytes that order as they do.

use crate::log::RecordTime;

/// A place in time. `tie` tells apart, and orders, what shares a millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub(crate) time: RecordTime,
    pub(crate) tie: u64,
}

/// A key this long or longer has its length in four more bytes.
const LONG_KEY: u8 = u8::MAX;

impl Slot {
    /// The first slot of a millisecond.
    pub(crate) fn at(time: RecordTime) -> Self {
        Self { time, tie: 0 }
    }

    /// The last slot of a millisecond.
    pub(crate) fn end_of(time: RecordTime) -> Self {
        Self { time, tie: u64::MAX }
    }

    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.time.0 ^ i64::MIN).to_be_bytes());
        let tie = &self.tie.to_be_bytes()[self.tie.leading_zeros() as usize / 8..];
        out.push(tie.len() as u8);
        out.extend_from_slice(tie);
    }

    /// Writes the key of an entry of a schedule.
    #[inline]
    pub(super) fn write_before(self, key: &[u8], out: &mut Vec<u8>) {
        self.write(out);
        out.extend_from_slice(key);
    }

    /// The slot that some bytes begin with, and the rest of them.
    #[inline]
    pub(super) fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (time, rest) = bytes.split_first_chunk()?;
        let (&len, rest) = rest.split_first()?;
        let (tie, rest) = rest.split_at_checked(len.into())?;
        let tie = tie.iter().fold(0, |tie, &byte| tie << 8 | u64::from(byte));
        Some((Self { time: RecordTime(i64::from_be_bytes(*time) ^ i64::MIN), tie }, rest))
    }
}

/// Writes a key behind its length, so that no other key's slots come between its own.
#[inline]
pub(crate) fn write_delimited(key: &[u8], out: &mut Vec<u8>) {
    match u8::try_from(key.len()) {
        Ok(len) if len < LONG_KEY => out.push(len),
        _ => {
            out.push(LONG_KEY);
            out.extend_from_slice(&(key.len() as u32).to_be_bytes());
        }
    }
    out.extend_from_slice(key);
}

/// The delimited key that some bytes begin with, and the rest of them.
#[inline]
pub(crate) fn read_delimited(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes.split_first()? {
        (&LONG_KEY, rest) => {
            let (len, rest) = rest.split_first_chunk()?;
            rest.split_at_checked(u32::from_be_bytes(*len) as usize)
        }
        (&len, rest) => rest.split_at_checked(len.into()),
    }
}

/// Takes apart the key of an entry of a series: the delimited key, and the slot.
#[inline]
pub(super) fn split_delimited(bytes: &[u8]) -> Option<(&[u8], Slot)> {
    let (_, slot) = read_delimited(bytes)?;
    Some((&bytes[..bytes.len() - slot.len()], Slot::split(slot)?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_order_as_their_bytes_and_come_back_behind_keys_of_any_length() {
        let times = [i64::MIN, -1, 0, 255, 256, i64::MAX].map(RecordTime);
        let slots = times.iter().flat_map(|&time| [0, 1, 255, 256, u64::MAX].map(|tie| Slot { time, tie }));
        for len in [0, 1, 254, 255, 70_000] {
            let mut key = Vec::new();
            write_delimited(&vec![7; len], &mut key);
            let written = slots.clone().map(|slot| {
                let mut bytes = key.clone();
                slot.write(&mut bytes);
                assert_eq!(split_delimited(&bytes), Some((&*key, slot)));
                bytes
            });
            assert!(written.is_sorted_by(|a, b| a < b));
        }
    }
}
