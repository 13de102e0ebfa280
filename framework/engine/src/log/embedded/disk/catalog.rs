//! Topics and ledgers as they are stored in JSON, apart from the types that may change.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::log::embedded::storage::Ledger;
use crate::log::{Checkpoint, Offset, Retention, TopicInfo};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredTopic {
    name: String,
    id: String,
    partitions: u32,
    max_record_bytes: usize,
    compacted: bool,
    tombstone_retention: Duration,
    /// The age and the bytes, unless it keeps records for ever.
    retention: Option<(Option<Duration>, Option<u64>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredLedger {
    start: u64,
    end: u64,
    bytes: u64,
    compacted_to: u64,
    compacted_bytes: u64,
    checkpoint: Option<(u64, String)>,
}

impl From<&TopicInfo> for StoredTopic {
    fn from(info: &TopicInfo) -> Self {
        Self {
            name: info.name.to_string(),
            id: info.id.to_string(),
            partitions: info.partitions,
            max_record_bytes: info.max_record_bytes,
            compacted: info.compacted,
            tombstone_retention: info.tombstone_retention,
            retention: match info.retention {
                Retention::Forever => None,
                Retention::Limited { age, bytes } => Some((age, bytes)),
            },
        }
    }
}

impl From<StoredTopic> for TopicInfo {
    fn from(stored: StoredTopic) -> Self {
        Self {
            name: stored.name.into(),
            id: stored.id.into(),
            partitions: stored.partitions,
            max_record_bytes: stored.max_record_bytes,
            compacted: stored.compacted,
            tombstone_retention: stored.tombstone_retention,
            retention: stored
                .retention
                .map_or(Retention::Forever, |(age, bytes)| Retention::Limited { age, bytes }),
        }
    }
}

impl From<&Ledger> for StoredLedger {
    fn from(ledger: &Ledger) -> Self {
        Self {
            start: ledger.start.0,
            end: ledger.end.0,
            bytes: ledger.bytes,
            compacted_to: ledger.compacted_to.0,
            compacted_bytes: ledger.compacted_bytes,
            checkpoint: ledger.checkpoint.clone().map(|Checkpoint { offset, note }| (offset.0, note)),
        }
    }
}

impl From<StoredLedger> for Ledger {
    fn from(stored: StoredLedger) -> Self {
        Self {
            start: Offset(stored.start),
            end: Offset(stored.end),
            bytes: stored.bytes,
            compacted_to: Offset(stored.compacted_to),
            compacted_bytes: stored.compacted_bytes,
            checkpoint: stored.checkpoint.map(|(offset, note)| Checkpoint { offset: Offset(offset), note }),
        }
    }
}
