//! The embedded log's cursors, writers and members.

use std::mem;

use super::EmbeddedLog;
use super::group::Seat;
use super::storage::{Storage, stored_size};
use super::topics::Parcel;
use crate::log::{
    Batch, Checkpoint, Cursor, LogError, Member, Offset, Reader, Rebalance, TopicPartition, Writer,
};

impl<S: Storage> Reader for EmbeddedLog<S> {
    fn open(&self, partition: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        Ok(Box::new(EmbeddedCursor { log: self.clone(), at: partition.clone(), position: from, end: from }))
    }
}

struct EmbeddedCursor<S> {
    log: EmbeddedLog<S>,
    at: TopicPartition,
    position: Offset,
    end: Offset,
}

impl<S: Storage> Cursor for EmbeddedCursor<S> {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        let topics = &self.log.lock().topics;
        let slot = topics.slot(&self.at)?;
        let held = topics.ledger(slot).offsets();
        if !(held.start..=held.end).contains(&self.position) {
            return Err(LogError::fatal(format!("{} does not hold offset {}", self.at, self.position.0)));
        }
        (self.position, self.end) = (topics.read(slot, self.position, into)?, held.end);
        Ok(())
    }

    fn position(&self) -> Offset {
        self.position
    }

    fn lag(&self) -> u64 {
        self.end.0 - self.position.0
    }
}

pub(super) struct EmbeddedWriter<S> {
    log: EmbeddedLog<S>,
    queue: Vec<Parcel>,
    queued_bytes: usize,
}

impl<S> EmbeddedWriter<S> {
    pub(super) fn new(log: EmbeddedLog<S>) -> Self {
        Self { log, queue: Vec::new(), queued_bytes: 0 }
    }
}

impl<S: Storage> Writer for EmbeddedWriter<S> {
    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.queue.push(self.log.lock().topics.parcel(topic, records)?);
        self.queued_bytes += stored_size(records);
        if self.queued_bytes >= S::WRITE_BEHIND_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), LogError> {
        if !self.queue.is_empty() {
            let mut shared = self.log.lock();
            self.queued_bytes = 0;
            shared.topics.append(mem::take(&mut self.queue), &[])?;
            shared.wake();
        }
        Ok(())
    }
}

pub(super) struct EmbeddedMember<S> {
    log: EmbeddedLog<S>,
    seat: Seat,
    transaction: Vec<Parcel>,
}

impl<S> EmbeddedMember<S> {
    pub(super) fn new(log: EmbeddedLog<S>, seat: Seat) -> Self {
        Self { log, seat, transaction: Vec::new() }
    }
}

impl<S: Storage> Member for EmbeddedMember<S> {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        let mut shared = self.log.lock();
        if shared.group.release(&mut self.seat)? {
            shared.wake();
        }
        Ok(shared.group.rebalance(&mut self.seat))
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.transaction.push(self.log.lock().topics.parcel(topic, records)?);
        Ok(())
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        let mut shared = self.log.lock();
        shared.group.check_session(&self.seat)?;
        shared.topics.append(mem::take(&mut self.transaction), checkpoints)?;
        shared.wake();
        Ok(())
    }

    fn abort(&mut self) {
        self.transaction.clear();
    }

    fn leave(self: Box<Self>) {
        let mut shared = self.log.lock();
        shared.group.leave(&self.seat);
        shared.wake();
    }
}
