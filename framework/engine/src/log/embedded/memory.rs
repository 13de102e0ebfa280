use std::borrow::Cow;
use std::collections::BTreeMap;

use super::EmbeddedLog;
use super::storage::{Change, Segment, Slot, Storage};
use super::topics::Topics;
use crate::log::{Batch, LogError, Offset};

/// The embedded log in memory. Start with `MemoryLog::default()`.
pub type MemoryLog = EmbeddedLog<Memory>;

/// Where a [`MemoryLog`] has its records.
#[derive(Debug)]
pub struct Memory(BTreeMap<Segment, Batch>);

impl Default for MemoryLog {
    fn default() -> Self {
        Self::over(Topics::new(Memory(BTreeMap::new()), Vec::new()))
    }
}

impl Storage for Memory {
    const WRITE_BEHIND_BYTES: usize = 0;

    fn find(&self, slot: Slot, from: Offset) -> Result<Option<Segment>, LogError> {
        Ok(self.0.range(Segment::reaching(slot, from)).next().map(|(segment, _)| *segment))
    }

    fn load(&self, segment: &Segment) -> Result<Cow<'_, Batch>, LogError> {
        Ok(Cow::Borrowed(&self.0[segment]))
    }

    fn apply(&mut self, change: Change) -> Result<(), LogError> {
        for segment in &change.removed {
            self.0.remove(segment);
        }
        self.0.extend(change.added);
        Ok(())
    }

    /// The records themselves take more than the notes on their keys.
    fn compaction_memory(&self) -> usize {
        usize::MAX
    }
}
