use std::ops::Range;
use std::time::{Duration, Instant};

use tidemill_api::Fault;

use super::feed::Feed;
use crate::log::{LogError, Offset, Reader, TopicPartition};
use crate::state::TaskStore;

/// Longer than the broker takes to abort the transaction of a worker that died.
const STALL_WARNING: Duration = Duration::from_secs(30);

/// Reads a changelog partition into its store, a batch at a time so that other tasks keep running.
pub(super) struct Restore {
    pub(super) store: usize,
    feed: Feed,
    last_progress: Instant,
}

impl Restore {
    pub(super) fn new(store: usize, changelog: TopicPartition, held: Range<Offset>, now: Instant) -> Self {
        Self { store, feed: Feed::new(changelog, held.start, held.end), last_progress: now }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.feed.is_finished()
    }

    /// Fetches records, and says whether there are any to apply.
    pub(super) fn fill(&mut self, reader: &dyn Reader, now: Instant) -> Result<bool, LogError> {
        self.feed.fill(reader)?;
        let has_records = self.feed.head().is_some();
        if has_records {
            self.last_progress = now;
        } else if now - self.last_progress >= STALL_WARNING {
            let (changelog, offset) = (&self.feed.at, self.feed.position().0);
            tracing::warn!(
                "{changelog} has not moved past offset {offset}: is a broker away, or a transaction open?"
            );
            self.last_progress = now;
        }
        Ok(has_records)
    }

    pub(super) fn apply(&mut self, store: &mut dyn TaskStore) -> Result<(), Fault> {
        while let Some(record) = self.feed.head() {
            let offset = record.offset;
            store
                .restore(&record)
                .map_err(|fault| fault.at(format!("{}, offset {}", self.feed.at, offset.0)))?;
            self.feed.advance(offset);
        }
        Ok(())
    }
}
