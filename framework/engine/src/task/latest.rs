//! Coalesces a table's updates. It works on encoded records, so that one which its topic cannot hold has already
//! made its own input a dead letter.

use std::collections::HashMap;

use tidemill_api::Headers;

use crate::log::{Batch, Partition, Record, RecordTime};
use crate::state::Key;

/// With more keys than fit in this, few updates meet anyway.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Latest {
    /// Updates that can still be taken back, and whether each is an insert.
    fresh: Batch,
    are_inserts: Vec<bool>,
    by_key: HashMap<Key, Update, foldhash::fast::RandomState>,
    absorbed: u64,
    bytes: usize,
}

#[derive(Default)]
struct Update {
    /// The value, then the headers.
    bytes: Key,
    value_len: Option<u32>,
    partition: Partition,
    time: RecordTime,
    /// Whether readers of the topic have never seen the row.
    is_insert: bool,
    number: u64,
}

impl Latest {
    #[inline]
    pub(super) fn push(&mut self, record: &Record<'_>, is_insert: bool) {
        self.fresh.push(record);
        self.are_inserts.push(is_insert);
    }

    pub(super) fn pop(&mut self) {
        self.fresh.pop();
        self.are_inserts.pop();
    }

    /// Lets the fresh updates replace earlier ones.
    pub(super) fn absorb(&mut self) {
        for (record, is_insert) in self.fresh.iter().zip(self.are_inserts.drain(..)) {
            let key = record.key.unwrap_or_default();
            let update = match self.by_key.get_mut(key) {
                Some(update) => update,
                None => {
                    self.bytes += key.len() + size_of::<(Key, Update)>();
                    self.by_key.entry(key.into()).or_insert(Update { is_insert, ..Update::default() })
                }
            };
            self.absorbed += 1;
            self.bytes -= update.bytes.len();
            update.bytes.clear();
            update.bytes.extend_from_slice(record.value.unwrap_or_default());
            update.bytes.extend_from_slice(record.headers.packed());
            self.bytes += update.bytes.len();
            update.value_len = record.value.map(|value| value.len() as u32);
            (update.partition, update.time, update.number) = (record.partition, record.time, self.absorbed);
            if update.is_insert && record.value.is_none() {
                self.bytes -= key.len() + size_of::<(Key, Update)>() + update.bytes.len();
                self.by_key.remove(key);
            }
        }
        self.fresh.clear();
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    /// Moves the absorbed updates to a batch, in the order in which they were made.
    pub(super) fn drain(&mut self, into: &mut Batch) {
        let mut updates: Vec<_> =
            self.by_key.iter().map(|(key, update)| (update.number, key, update)).collect();
        updates.sort_unstable_by_key(|&(number, ..)| number);
        for (_, key, Update { bytes, value_len, partition, time, .. }) in updates {
            let (value, headers) = bytes.split_at(value_len.unwrap_or(0) as usize);
            into.push(&Record {
                partition: *partition,
                time: *time,
                key: Some(key),
                value: value_len.map(|_| value),
                headers: Headers::from_packed(headers),
                ..Record::default()
            });
        }
        let held = self.by_key.len();
        self.by_key.clear();
        // Clearing takes as long as the table is large.
        self.by_key.shrink_to(4 * held);
        self.bytes = 0;
    }
}
