//! What the embedded log needs of the place that holds it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use crate::log::{Batch, Checkpoint, LogError, Offset, Partition, RecordTime, TopicInfo};

/// A segment takes no more records once it has this many, or [`SEGMENT_BYTES`].
pub(super) const SEGMENT_RECORDS: usize = 1024;
const SEGMENT_BYTES: usize = 1 << 20;

/// What a record takes besides its key, value and headers.
const RECORD_OVERHEAD: usize = 28;

/// An ordered map of segments.
pub(super) trait Storage: Send + 'static {
    /// How much a writer gathers before it makes a change.
    const WRITE_BEHIND_BYTES: usize;

    /// The segment that holds the first record at or after `from`.
    fn find(&self, slot: Slot, from: Offset) -> Result<Option<Segment>, LogError>;

    /// The records of a segment that [`Storage::find`] gave.
    fn load(&self, segment: &Segment) -> Result<Cow<'_, Batch>, LogError>;

    /// Makes all of the change, or none of it.
    fn apply(&mut self, change: Change) -> Result<(), LogError>;

    /// How much memory compaction may take for its keys.
    fn compaction_memory(&self) -> usize;
}

/// A partition, by the number of its topic. Topics are numbered as they are created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub(super) topic: u32,
    pub(super) partition: Partition,
}

/// Names a run of one partition's records, and says enough of it that trimming need not load it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Segment {
    pub(super) slot: Slot,
    pub(super) last: Offset,
    /// With this in the name, segments of one name have the same records.
    pub(super) first: Offset,
    pub(super) bytes: u64,
    pub(super) newest: RecordTime,
}

impl Segment {
    /// Nothing if there are no records.
    pub(super) fn of(slot: Slot, records: &Batch) -> Option<Self> {
        let (first, last) = (records.get(0)?.offset, records.iter().next_back()?.offset);
        let newest = (0..records.len()).filter_map(|index| records.time(index)).max()?;
        Some(Self { slot, last, first, bytes: stored_size(records) as u64, newest })
    }

    /// Covers the segments of a partition that have a record at or after `from`.
    pub(super) fn reaching(slot: Slot, from: Offset) -> RangeInclusive<Self> {
        let least = Self { slot, last: from, first: Offset(0), bytes: 0, newest: RecordTime(0) };
        least..=Self { last: Offset(u64::MAX), ..least }
    }
}

pub(super) fn stored_size(records: &Batch) -> usize {
    records.size() + records.len() * RECORD_OVERHEAD
}

#[inline]
pub(super) fn is_full(records: &Batch) -> bool {
    records.len() >= SEGMENT_RECORDS || records.size() >= SEGMENT_BYTES
}

/// All that is known of a partition besides its records.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    pub(super) start: Offset,
    pub(super) end: Offset,
    /// The sum over its segments.
    pub(super) bytes: u64,
    /// In front of this offset, no key occurs twice.
    pub(super) compacted_to: Offset,
    /// What the last compaction left.
    pub(super) compacted_bytes: u64,
    pub(super) checkpoint: Option<Checkpoint>,
}

impl Ledger {
    pub(super) fn offsets(&self) -> Range<Offset> {
        self.start..self.end
    }
}

/// A topic, and the ledger of each partition.
pub(super) struct Topic {
    pub(super) info: TopicInfo,
    pub(super) ledgers: Vec<Ledger>,
}

impl Topic {
    pub(super) fn empty(info: TopicInfo) -> Self {
        Self { ledgers: vec![Ledger::default(); info.partitions as usize], info }
    }
}

/// One atomic step. No segment is both added and removed.
#[derive(Default)]
pub(super) struct Change {
    pub(super) created: Option<(u32, TopicInfo)>,
    pub(super) ledgers: BTreeMap<Slot, Ledger>,
    pub(super) added: Vec<(Segment, Batch)>,
    pub(super) removed: Vec<Segment>,
}

impl Change {
    /// Whether work that can go in several steps should take one now.
    pub(super) fn is_large(&self) -> bool {
        const BYTES: u64 = 2 << 20;
        const REMOVALS: usize = 4096;
        self.removed.len() >= REMOVALS
            || self.added.iter().map(|(added, _)| added.bytes).sum::<u64>() >= BYTES
    }
}
