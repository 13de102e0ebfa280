//! A store's own clock and counter. They change, are undone and are restored with its entries, so what was late
//! before a restart is late after it.

use tidemill_api::Fault;

use super::typed::{Shape, TypedStore};
use crate::Error;
use crate::log::{Record, RecordTime};

/// No entry of a schedule or a series has this key.
pub(super) const DIAL_KEY: &[u8] = &[];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reading {
    pub(super) time: RecordTime,
    /// The last tie that a schedule has given out, or the time from which a series has never had an entry.
    pub(super) sequence: u64,
}

pub(super) struct Dial {
    pub(super) now: Reading,
    pub(super) committed: Reading,
    /// Whether the table is yet to be asked.
    is_unread: bool,
    bytes: [u8; 16],
}

const START: Reading = Reading { time: RecordTime::MIN, sequence: 0 };

impl Dial {
    /// One that is not `in_use` stays at the start, and so takes no key.
    pub(super) fn new(in_use: bool) -> Self {
        Self { now: START, committed: START, is_unread: in_use, bytes: [0; 16] }
    }

    pub(super) fn has_moved(&self) -> bool {
        self.now != self.committed
    }

    /// Its record in the changelog, unless it has never moved.
    pub(super) fn record(&mut self) -> Option<Record<'_>> {
        self.bytes[..8].copy_from_slice(&self.now.time.0.to_be_bytes());
        self.bytes[8..].copy_from_slice(&self.now.sequence.to_be_bytes());
        (self.now != START).then(|| Record {
            key: Some(DIAL_KEY),
            value: Some(&self.bytes),
            ..Record::default()
        })
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    pub(super) fn read_dial(&mut self) -> Result<(), Error> {
        if !self.dial.is_unread {
            return Ok(());
        }
        let parse = |record: &Record<'_>| {
            let (time, sequence) = record.value?.split_first_chunk()?;
            let sequence = u64::from_be_bytes(sequence.try_into().ok()?);
            Some(Reading { time: RecordTime(i64::from_be_bytes(*time)), sequence })
        };
        let reading = self.replica.get(DIAL_KEY, parse)?.unwrap_or(Some(START));
        let reading =
            reading.ok_or_else(|| Error::of_store(&self.name, Fault::fatal("its clock cannot be read")))?;
        (self.dial.now, self.dial.committed, self.dial.is_unread) = (reading, reading, false);
        if self.shape == Shape::Series {
            self.cache.timelines_mut().whole_from = match reading.sequence {
                0 => RecordTime::MIN,
                end => RecordTime(end.cast_signed()),
            };
        }
        Ok(())
    }
}
