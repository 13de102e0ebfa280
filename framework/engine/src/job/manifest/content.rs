//! Whether an internal topic holds anything that could be lost. Offsets do not tell: markers take some too.

use std::collections::HashSet;

use crate::log::{Log, TopicInfo};
use crate::state::Key;
use crate::topology::TopicKind;
use crate::{Error, Extent, TopicReader};

/// A longer changelog is taken to have state, so that a refusal does not take as long as a restore.
const MAX_REPLAY_BYTES: usize = 64 << 20;

/// What a record is taken to have besides its bytes.
const RECORD_BYTES: usize = 32;

pub(super) fn has_content(kind: TopicKind, topic: &TopicInfo, log: &dyn Log) -> Result<bool, Error> {
    if kind == TopicKind::Changelog { has_live_key(topic, log) } else { has_unread_record(topic, log) }
}

fn has_live_key(changelog: &TopicInfo, log: &dyn Log) -> Result<bool, Error> {
    let mut reader = TopicReader::open_at(log, changelog, Extent::Existing, |_| None)?;
    let (mut live, mut bytes) = (HashSet::new(), 0);
    while let Some(batch) = reader.read()? {
        for record in batch.iter() {
            let key = (record.partition, Key::from(record.key.unwrap_or_default()));
            _ = if record.value.is_some() { live.insert(key) } else { live.remove(&key) };
        }
        bytes += batch.size() + batch.len() * RECORD_BYTES;
        if bytes > MAX_REPLAY_BYTES {
            return Ok(true);
        }
    }
    Ok(!live.is_empty())
}

fn has_unread_record(topic: &TopicInfo, log: &dyn Log) -> Result<bool, Error> {
    let checkpoints = log.checkpoints(&Vec::from_iter(topic.all_partitions()))?;
    let mut reader = TopicReader::open_at(log, topic, Extent::Existing, |partition| {
        Some(checkpoints.get(partition.0 as usize)?.as_ref()?.offset)
    })?;
    while let Some(batch) = reader.read()? {
        if !batch.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
