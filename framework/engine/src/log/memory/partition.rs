use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;

use crate::log::{Batch, Offset, Record};

const SEGMENT_RECORDS: usize = 1024;
const SEGMENT_BYTES: usize = 1 << 20;

/// The records of one partition, in segments that are read and dropped whole.
#[derive(Debug, Default)]
pub(super) struct MemoryPartition {
    segments: VecDeque<Batch>,
    start: Offset,
    end: Offset,
    segments_after_compaction: usize,
}

impl MemoryPartition {
    pub(super) fn offsets(&self) -> Range<Offset> {
        self.start..self.end
    }

    pub(super) fn append(&mut self, record: Record<'_>) {
        push(&mut self.segments, &Record { offset: self.end, ..record });
        self.end = self.end.next();
    }

    /// Reads from `from` to the end of its segment, and returns the position after that.
    pub(super) fn read(&self, from: Offset, into: &mut Batch) -> Offset {
        let Some(segment) = self.segments.get(self.segments_before(from)) else { return self.end };
        segment.iter().skip_while(|record| record.offset < from).for_each(|record| into.push(&record));
        end_of(segment)
    }

    pub(super) fn trim(&mut self, before: Offset) {
        self.start = before.clamp(self.start, self.end);
        self.segments.drain(..self.segments_before(self.start));
    }

    /// Keeps the last record of each key. Waiting until the partition has doubled keeps the cost per record constant.
    pub(super) fn compact_if_grown(&mut self) {
        if self.segments.len() <= 2 * self.segments_after_compaction + 1 {
            return;
        }
        let old = std::mem::take(&mut self.segments);
        let records = || old.iter().flat_map(Batch::iter);
        let latest: HashMap<_, _> = records().map(|record| (record.key, record.offset)).collect();
        // A tombstone can go at once: only a changelog's owner writes to it, after it has read to the end.
        let live = |record: &Record<'_>| record.value.is_some() && latest[&record.key] == record.offset;
        records().filter(live).for_each(|record| push(&mut self.segments, &record));
        self.segments_after_compaction = self.segments.len();
    }

    fn segments_before(&self, offset: Offset) -> usize {
        self.segments.partition_point(|segment| end_of(segment) <= offset)
    }
}

fn push(segments: &mut VecDeque<Batch>, record: &Record<'_>) {
    match segments.back_mut() {
        Some(open) if open.len() < SEGMENT_RECORDS && open.size() < SEGMENT_BYTES => open.push(record),
        _ => {
            let mut fresh = Batch::default();
            fresh.push(record);
            segments.push_back(fresh);
        }
    }
}

fn end_of(segment: &Batch) -> Offset {
    segment.iter().next_back().map_or(Offset(0), |last| last.offset.next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_bounds_the_records_and_keeps_the_latest_of_each_key() {
        let mut partition = MemoryPartition::default();
        for round in 0..100_000_u32 {
            let key = [(round % 10) as u8];
            let value = round.to_be_bytes();
            partition.append(Record {
                key: Some(&key),
                value: (key != [0]).then_some(&value),
                ..Record::default()
            });
            partition.compact_if_grown();
        }
        let (mut records, mut position) = (Batch::default(), Offset(0));
        while position < partition.end {
            position = partition.read(position, &mut records);
        }
        assert!(records.len() <= 4 * SEGMENT_RECORDS);
        let state: HashMap<_, _> =
            records.iter().map(|record| (record.key.unwrap()[0], record.value)).collect();
        assert_eq!(state[&0], None);
        assert!((1..10).all(|key| state[&key] == Some(&(99_990 + u32::from(key)).to_be_bytes())));
    }
}
