//! The embedded log: topics, a group and transactions in one process, over segments in memory or on disk.

mod clients;
mod compaction;
mod disk;
mod group;
mod memory;
mod storage;
mod topics;
mod trimming;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread, ThreadId};

use self::clients::{EmbeddedMember, EmbeddedWriter};
pub use self::disk::{Disk, DiskLog};
use self::group::Group;
pub use self::memory::{Memory, MemoryLog};
use self::storage::Storage;
use self::topics::Topics;
use super::{
    Applicant, Checkpoint, Log, LogError, Member, Offset, Reader, TopicInfo, TopicPartition, Writer,
};
use crate::Clock;

/// A log for one application in one process: a [`MemoryLog`] or a [`DiskLog`]. Clones share it.
pub struct EmbeddedLog<S>(Arc<Mutex<Shared<S>>>);

struct Shared<S> {
    topics: Topics<S>,
    group: Group,
    sleepers: HashMap<ThreadId, Thread>,
}

impl<S> EmbeddedLog<S> {
    fn over(topics: Topics<S>) -> Self {
        Self(Arc::new(Mutex::new(Shared { topics, group: Group::default(), sleepers: HashMap::new() })))
    }

    /// Sets the clock by which records reach the age of their topic's retention. The default is the machine's.
    #[must_use]
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        self.lock().topics.clock = clock;
        self
    }

    /// Ends a member's session, as Kafka does with one that has gone silent. It learns of that when it polls.
    pub fn expire(&self, member: &str) {
        let mut shared = self.lock();
        shared.group.expire(member);
        shared.wake();
    }

    fn lock(&self) -> MutexGuard<'_, Shared<S>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S> Clone for EmbeddedLog<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> fmt::Debug for EmbeddedLog<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddedLog").finish_non_exhaustive()
    }
}

impl<S> Shared<S> {
    fn wake_this_thread_on_change(&mut self) {
        self.sleepers.insert(thread::current().id(), thread::current());
    }

    fn wake(&self) {
        self.sleepers.values().for_each(Thread::unpark);
    }
}

impl<S: Storage> Log for EmbeddedLog<S> {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        let shared = self.lock();
        Ok(topics.iter().map(|name| shared.topics.info(name).ok().cloned()).collect())
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        topics.iter().try_for_each(|info| self.lock().topics.create(info))
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        let topics = &self.lock().topics;
        partitions.iter().map(|at| Ok(topics.ledger(topics.slot(at)?).offsets())).collect()
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        let topics = &self.lock().topics;
        Ok(partitions.iter().map(|at| topics.ledger(topics.slot(at).ok()?).checkpoint.clone()).collect())
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        let topics = &mut self.lock().topics;
        before.iter().try_for_each(|(at, offset)| topics.trim(topics.slot(at)?, *offset))
    }

    fn reader(&self, _partitions: usize, _memory: usize) -> Result<Box<dyn Reader>, LogError> {
        self.lock().wake_this_thread_on_change();
        Ok(Box::new(self.clone()))
    }

    fn writer(&self, _topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        Ok(Box::new(EmbeddedWriter::new(self.clone())))
    }

    fn has_members(&self) -> Result<bool, LogError> {
        Ok(self.lock().group.is_attended())
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        let mut shared = self.lock();
        let mut partitions = Vec::new();
        for anchor in applicant.anchors {
            partitions.extend(shared.topics.info(anchor)?.all_partitions());
        }
        let seat = shared.group.join(applicant.name, partitions);
        shared.wake_this_thread_on_change();
        shared.wake();
        Ok(Box::new(EmbeddedMember::new(self.clone(), seat)))
    }
}
