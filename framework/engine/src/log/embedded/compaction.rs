//! Keeps the last record of each key, at its offset.
//!
//! A pass notes the keys of as many new records as memory allows, and sweeps the partition up to there.

use std::mem;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::storage::{Change, SEGMENT_RECORDS, Segment, Slot, Storage, is_full};
use super::topics::Topics;
use super::trimming::earlier_by;
use crate::log::{Batch, LogError, Offset, Record, RecordTime};

/// A smaller partition is not worth compacting.
const MIN_BYTES: u64 = 64 << 10;

/// An entry of 25 bytes, in a table that may be under half full and is copied as it grows.
const BYTES_PER_KEY: usize = 64;

/// The last offset of each key. A digest stands for the key, so that long keys take no more room.
struct Latest {
    offsets: HashMap<(u64, u64), Offset>,
    /// Unknown to writers, who could otherwise make up two keys with one digest.
    seed: u64,
    /// Tombstones from before this time go too.
    horizon: RecordTime,
}

impl Latest {
    fn digest(&self, key: &[u8]) -> (u64, u64) {
        let digest = xxh3_128_with_seed(key, self.seed);
        ((digest >> 64) as u64, digest as u64)
    }

    fn note(&mut self, record: &Record<'_>) {
        if let Some(key) = record.key {
            self.offsets.insert(self.digest(key), record.offset);
        }
    }

    fn keeps(&self, record: &Record<'_>) -> bool {
        let latest = record.key.and_then(|key| self.offsets.get(&self.digest(key)));
        latest.is_none_or(|latest| *latest == record.offset)
            && (record.value.is_some() || record.time >= self.horizon)
    }
}

/// Neighbouring segments that become one.
#[derive(Default)]
struct Merger {
    sources: Vec<Segment>,
    survivors: Batch,
}

impl<S: Storage> Topics<S> {
    /// Waiting until the partition has doubled keeps the cost per record constant.
    pub(super) fn is_due_for_compaction(&self, slot: Slot) -> bool {
        let ledger = self.ledger(slot);
        self.info_of(slot).compacted && ledger.bytes > 2 * ledger.compacted_bytes + MIN_BYTES
    }

    /// `now` is the time of the partition's last record: tombstones age by their writer's clock.
    pub(super) fn compact(&mut self, slot: Slot, now: RecordTime) -> Result<(), LogError> {
        let horizon = earlier_by(now, self.info_of(slot).tombstone_retention);
        let mut latest =
            Latest { offsets: HashMap::default(), seed: uuid::Uuid::new_v4().as_u64_pair().1, horizon };
        while self.ledger(slot).compacted_to < self.ledger(slot).end {
            latest.offsets.clear();
            let end = self.note_new_keys(slot, &mut latest)?;
            self.sweep(slot, end, &latest)?;
        }
        Ok(())
    }

    /// Returns the offset that it got to.
    fn note_new_keys(&self, slot: Slot, latest: &mut Latest) -> Result<Offset, LogError> {
        let (ledger, room) = (self.ledger(slot), self.storage.compaction_memory() / BYTES_PER_KEY);
        let mut from = ledger.compacted_to.max(ledger.start);
        while latest.offsets.len() <= room {
            let Some(segment) = self.storage.find(slot, from)? else { return Ok(ledger.end) };
            self.storage.load(&segment)?.iter().for_each(|record| latest.note(&record));
            from = segment.last.next();
        }
        Ok(from)
    }

    /// Goes from the front, so that wherever it is cut short, no tombstone has gone before a value that it hides.
    fn sweep(&mut self, slot: Slot, end: Offset, latest: &Latest) -> Result<(), LogError> {
        let (mut change, mut merger) = (Change::default(), Merger::default());
        let mut from = self.ledger(slot).start;
        while let Some(segment) = self.storage.find(slot, from)?.filter(|segment| segment.last < end) {
            from = segment.last.next();
            let records = self.storage.load(&segment)?;
            if records.len() >= SEGMENT_RECORDS / 2 && records.iter().all(|record| latest.keeps(&record)) {
                self.merge(&mut change, slot, mem::take(&mut merger));
            } else {
                merger.sources.push(segment);
                records
                    .iter()
                    .filter(|record| latest.keeps(record))
                    .for_each(|kept| merger.survivors.push(&kept));
            }
            if is_full(&merger.survivors) || merger.sources.len() >= SEGMENT_RECORDS {
                self.merge(&mut change, slot, mem::take(&mut merger));
            }
            if change.is_large() {
                self.apply(mem::take(&mut change))?;
            }
        }
        self.merge(&mut change, slot, merger);
        let ledger = self.revise(&mut change, slot);
        (ledger.compacted_to, ledger.compacted_bytes) = (end, ledger.bytes);
        self.apply(change)
    }

    fn merge(&self, change: &mut Change, slot: Slot, Merger { mut sources, survivors }: Merger) {
        // If the result is one of its sources over again, that one stays.
        let merged = Segment::of(slot, &survivors);
        match sources.iter().position(|source| Some(*source) == merged) {
            Some(same) => _ = sources.remove(same),
            None => self.add(change, slot, survivors),
        }
        sources.into_iter().for_each(|source| self.remove(change, source));
    }
}
