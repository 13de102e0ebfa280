//! Keeps a running instance from opening state that a later version has taken over.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Manifest;
use super::change::{Change, moved_anchors, subject};
use crate::Error;
use crate::log::{Log, Offset, Partition, TopicInfo, TopicPartition};

pub(crate) struct ManifestWatch {
    wanted: Manifest,
    topic: TopicInfo,
    /// The end of the topic when it was last found to allow this version.
    approved: AtomicU64,
}

impl ManifestWatch {
    pub(super) fn new(wanted: Manifest, topic: TopicInfo, approved: Offset) -> Self {
        Self { wanted, topic, approved: approved.0.into() }
    }

    pub(crate) fn partition(&self) -> TopicPartition {
        self.topic.partition(Partition(0))
    }

    /// Takes where the manifest's partition ends, asked after the checkpoints of the tasks that are to open.
    /// A version records itself before it commits anything, so this sees any whose state those could hold.
    pub(crate) fn check(&self, end: Offset, log: &dyn Log) -> Result<(), Error> {
        if self.approved.load(Ordering::Relaxed) == end.0 {
            return Ok(());
        }
        let stored = Manifest::read(&self.topic, log)?.unwrap_or_default();
        let shared =
            stored.entries().filter_map(|(topic, entry)| Some((self.wanted.get(&topic)?, topic, entry)));
        let mut changes = shared.filter_map(|(wanted, topic, entry)| {
            let change = Change::find(&stored, entry, Some(wanted)).pop()?;
            Some(format!("{} {}", subject(&topic), change.describe()))
        });
        if let Some(change) = changes.next().or_else(|| moved_anchors(&stored, &self.wanted).next()) {
            let problem =
                format!("another version of the job has started, and this one cannot follow: {change}");
            return Err(Error::mismatch(problem, "replace this instance with that version"));
        }
        self.approved.store(end.0, Ordering::Relaxed);
        Ok(())
    }
}
