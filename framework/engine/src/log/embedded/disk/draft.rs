use std::collections::BTreeMap;

use super::database::Database;
use super::error::Problem;
use super::format::{self, Entry};
use crate::log::embedded::storage::{Change, Segment, Slot};
use crate::log::{Batch, Offset};

/// Changes that need not outlast a crash. They wait in memory, so a record that is soon trimmed is never written.
#[derive(Default)]
pub(super) struct Draft {
    /// Topics and ledgers, as they are stored.
    catalog: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    /// Without records, it is to be removed from the database.
    segments: BTreeMap<Segment, Option<Batch>>,
    record_bytes: u64,
}

/// About what a segment takes in memory besides its records.
const SEGMENT_OVERHEAD: usize = 256;

impl Draft {
    pub(super) fn bytes(&self) -> usize {
        self.record_bytes as usize + self.segments.len() * SEGMENT_OVERHEAD
    }

    /// The first segment from `from` on, given those of the database.
    pub(super) fn find(
        &self,
        slot: Slot,
        from: Offset,
        mut stored: impl Iterator<Item = Result<Segment, Problem>>,
    ) -> Result<Option<Segment>, Problem> {
        let stored =
            stored.find(|found| !found.as_ref().is_ok_and(|found| self.segments.contains_key(found)));
        let stored = stored.transpose()?;
        let waiting = self.segments.range(Segment::reaching(slot, from));
        let mut earlier = waiting.take_while(|(segment, _)| stored.is_none_or(|stored| **segment < stored));
        Ok(earlier.find(|(_, records)| records.is_some()).map(|(segment, _)| *segment).or(stored))
    }

    pub(super) fn get(&self, segment: &Segment) -> Option<&Batch> {
        self.segments.get(segment)?.as_ref()
    }

    pub(super) fn apply(&mut self, change: Change) {
        self.catalog.extend(format::catalog_entries(&change));
        for segment in change.removed {
            match self.segments.remove(&segment) {
                Some(_) => self.record_bytes -= segment.bytes,
                None => _ = self.segments.insert(segment, None),
            }
        }
        for (segment, records) in change.added {
            // Compaction may arrive again at a segment that the database still has.
            if self.segments.remove(&segment).is_none() {
                self.record_bytes += segment.bytes;
                self.segments.insert(segment, Some(records));
            }
        }
    }

    pub(super) fn spill(&mut self, database: &mut Database) -> Result<(), Problem> {
        if !self.catalog.is_empty() {
            database.ingest(self.entries())?;
            *self = Self::default();
            database.collect_garbage()?;
        }
        Ok(())
    }

    /// In the order of their keys.
    fn entries(&self) -> impl Iterator<Item = Entry> {
        let segments = self.segments.iter();
        let segments = segments.map(|(segment, records)| format::segment_entry(segment, records.as_ref()));
        self.catalog.clone().into_iter().chain(segments)
    }
}
