//! Creating topics, appending to them and reading them.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use uuid::Uuid;

use super::storage::{Change, Ledger, SEGMENT_RECORDS, Segment, Slot, Storage, Topic, is_full};
use crate::log::{Batch, Checkpoint, LogError, Offset, Record, TopicInfo, TopicPartition};
use crate::{Clock, SystemClock};

/// Records that wait to be appended, with the number of their topic. Their partitions exist.
pub(super) struct Parcel(u32, Batch);

pub(super) struct Topics<S> {
    pub(super) storage: S,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) by_number: Vec<Topic>,
    numbers: HashMap<Arc<str>, u32>,
}

impl<S: Storage> Topics<S> {
    pub(super) fn new(storage: S, by_number: Vec<Topic>) -> Self {
        let numbers = by_number.iter().map(|topic| topic.info.name.clone()).zip(0..).collect();
        Self { storage, clock: Arc::new(SystemClock), by_number, numbers }
    }

    pub(super) fn create(&mut self, info: &TopicInfo) -> Result<(), LogError> {
        if info.partitions == 0 {
            return Err(LogError::fatal(format!("the topic {} needs at least one partition", info.name)));
        }
        if !self.numbers.contains_key(&info.name) {
            let number = self.by_number.len() as u32;
            let info = TopicInfo { id: Uuid::new_v4().to_string().into(), ..info.clone() };
            self.storage.apply(Change { created: Some((number, info.clone())), ..Change::default() })?;
            self.numbers.insert(info.name.clone(), number);
            self.by_number.push(Topic::empty(info));
        }
        Ok(())
    }

    pub(super) fn info(&self, name: &str) -> Result<&TopicInfo, LogError> {
        Ok(&self.by_number[self.number(name)? as usize].info)
    }

    pub(super) fn info_of(&self, slot: Slot) -> &TopicInfo {
        &self.by_number[slot.topic as usize].info
    }

    pub(super) fn slot(&self, at: &TopicPartition) -> Result<Slot, LogError> {
        let slot = Slot { topic: self.number(&at.topic)?, partition: at.partition };
        match at.partition.0 < self.info_of(slot).partitions {
            true => Ok(slot),
            false => Err(LogError::fatal(format!("there is no {at}"))),
        }
    }

    pub(super) fn ledger(&self, slot: Slot) -> &Ledger {
        &self.by_number[slot.topic as usize].ledgers[slot.partition.0 as usize]
    }

    pub(super) fn parcel(&self, topic: &str, records: &Batch) -> Result<Parcel, LogError> {
        let info = self.info(topic)?;
        match records.iter().find(|record| record.partition.0 >= info.partitions) {
            Some(stray) => Err(LogError::fatal(format!("there is no {}", info.partition(stray.partition)))),
            None => Ok(Parcel(self.number(topic)?, records.clone())),
        }
    }

    /// Stores the records and the checkpoints in one step.
    pub(super) fn append(
        &mut self,
        parcels: Vec<Parcel>,
        checkpoints: &[(TopicPartition, Checkpoint)],
    ) -> Result<(), LogError> {
        let mut change = Change::default();
        let mut tails = BTreeMap::<Slot, (Offset, Batch)>::new();
        for Parcel(topic, records) in parcels {
            let mut records = records.iter().peekable();
            while let Some(&Record { partition, .. }) = records.peek() {
                let slot = Slot { topic, partition };
                let (end, tail) = tails.entry(slot).or_insert((self.ledger(slot).end, Batch::default()));
                while let Some(record) = records.next_if(|record| record.partition == partition) {
                    if is_full(tail) {
                        self.add(&mut change, slot, mem::take(tail));
                    }
                    tail.push(&Record { offset: mem::replace(end, end.next()), ..record });
                }
            }
        }
        let mut grown = Vec::new();
        for (slot, (end, tail)) in tails {
            let now = tail.time(tail.len() - 1).unwrap_or_default();
            grown.push((slot, self.is_due_for_compaction(slot).then_some(now)));
            self.add(&mut change, slot, tail);
            self.revise(&mut change, slot).end = end;
        }
        for (at, checkpoint) in checkpoints {
            self.revise(&mut change, self.slot(at)?).checkpoint = Some(checkpoint.clone());
        }
        self.apply(change)?;

        // The records are stored, so nothing that follows may pass for a failure to store them.
        for (slot, compact_at) in grown {
            let compacted = compact_at.map_or(Ok(()), |now| self.compact(slot, now));
            if let Err(error) = compacted.and_then(|()| self.enforce_retention(slot)) {
                tracing::warn!("{} keeps its old records for now: {error}", self.info_of(slot).name);
            }
        }
        Ok(())
    }

    /// Reads about a segment's worth of records, and returns the position after them.
    pub(super) fn read(&self, slot: Slot, mut from: Offset, into: &mut Batch) -> Result<Offset, LogError> {
        let (end, enough) = (self.ledger(slot).end, into.len() + SEGMENT_RECORDS / 2);
        while from < end {
            let Some(segment) = self.storage.find(slot, from)? else { return Ok(end) };
            let records = self.storage.load(&segment)?;
            records.iter().skip_while(|record| record.offset < from).for_each(|record| into.push(&record));
            from = segment.last.next();
            if into.len() >= enough || is_full(into) {
                break;
            }
        }
        Ok(from)
    }

    pub(super) fn add(&self, change: &mut Change, slot: Slot, records: Batch) {
        if let Some(segment) = Segment::of(slot, &records) {
            self.revise(change, slot).bytes += segment.bytes;
            change.added.push((segment, records));
        }
    }

    pub(super) fn remove(&self, change: &mut Change, segment: Segment) {
        let ledger = self.revise(change, segment.slot);
        ledger.bytes -= segment.bytes;
        ledger.compacted_bytes = ledger.compacted_bytes.min(ledger.bytes);
        change.removed.push(segment);
    }

    /// The ledger as the change will leave it.
    pub(super) fn revise<'a>(&self, change: &'a mut Change, slot: Slot) -> &'a mut Ledger {
        change.ledgers.entry(slot).or_insert_with(|| self.ledger(slot).clone())
    }

    /// Readers go by the ledgers, so they see a change only once the storage has it.
    pub(super) fn apply(&mut self, change: Change) -> Result<(), LogError> {
        let ledgers = change.ledgers.clone();
        if !ledgers.is_empty() {
            self.storage.apply(change)?;
        }
        for (slot, ledger) in ledgers {
            self.by_number[slot.topic as usize].ledgers[slot.partition.0 as usize] = ledger;
        }
        Ok(())
    }

    fn number(&self, name: &str) -> Result<u32, LogError> {
        let number = self.numbers.get(name).copied();
        number.ok_or_else(|| LogError::fatal(format!("the topic {name} does not exist")))
    }
}
