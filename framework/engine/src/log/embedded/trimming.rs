//! Deleting the front of a partition, on request or by its topic's retention.

use std::mem;
use std::time::Duration;

use super::storage::{Change, Slot, Storage};
use super::topics::Topics;
use crate::log::{LogError, Offset, Partition, RecordTime, Retention};

impl<S: Storage> Topics<S> {
    pub(super) fn trim(&mut self, slot: Slot, before: Offset) -> Result<(), LogError> {
        let held = self.ledger(slot).offsets();
        let (mut from, before) = (held.start, before.min(held.end));
        if before <= from {
            return Ok(());
        }
        let mut change = Change::default();
        while let Some(segment) = self.storage.find(slot, from)?.filter(|segment| segment.last < before) {
            self.remove(&mut change, segment);
            from = segment.last.next();
            if change.is_large() {
                self.revise(&mut change, slot).start = from;
                self.apply(mem::take(&mut change))?;
            }
        }
        self.revise(&mut change, slot).start = before;
        self.apply(change)
    }

    /// Deletes whole segments, so a partition keeps a little more than its limits say, and never less.
    pub(super) fn enforce_retention(&mut self, slot: Slot) -> Result<(), LogError> {
        let Retention::Limited { age, bytes } = self.info_of(slot).retention else { return Ok(()) };
        let horizon = age.map(|age| earlier_by(self.clock.wall(), age));
        let (mut start, mut left) = (self.ledger(slot).start, self.ledger(slot).bytes);
        while let Some(oldest) = self.storage.find(slot, start)? {
            left -= oldest.bytes;
            let is_expired = horizon.is_some_and(|horizon| oldest.newest < horizon);
            if !is_expired && bytes.is_none_or(|bytes| left < bytes) {
                break;
            }
            start = oldest.last.next();
        }
        self.trim(slot, start)
    }

    pub(super) fn enforce_all_retention(&mut self) -> Result<(), LogError> {
        for topic in 0..self.by_number.len() as u32 {
            for partition in (0..self.by_number[topic as usize].info.partitions).map(Partition) {
                self.enforce_retention(Slot { topic, partition })?;
            }
        }
        Ok(())
    }
}

pub(super) fn earlier_by(time: RecordTime, by: Duration) -> RecordTime {
    RecordTime(time.0.saturating_sub_unsigned(by.as_millis().try_into().unwrap_or(u64::MAX)))
}
