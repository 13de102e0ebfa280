mod group;
mod partition;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread, ThreadId};

use self::group::{Group, Seat};
use self::partition::MemoryPartition;
use super::{
    Applicant, Batch, Checkpoint, Cursor, Log, LogError, Member, Offset, Reader, Rebalance, TopicInfo,
    TopicPartition, Writer,
};

/// The embedded log, in memory, for one application. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryLog(Arc<Mutex<Shared>>);

#[derive(Debug, Default)]
struct Shared {
    topics: HashMap<Arc<str>, (TopicInfo, Vec<MemoryPartition>)>,
    checkpoints: HashMap<TopicPartition, Checkpoint>,
    group: Group,
    sleepers: HashMap<ThreadId, Thread>,
}

impl MemoryLog {
    /// Ends a member's session, as Kafka does with one that has gone silent. It learns of that when it polls.
    pub fn expire(&self, member: &str) {
        let mut shared = self.lock();
        shared.group.expire(member);
        shared.wake();
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    fn topic(&mut self, name: &str) -> Result<&mut (TopicInfo, Vec<MemoryPartition>), LogError> {
        self.topics.get_mut(name).ok_or_else(|| LogError::fatal(format!("the topic {name} does not exist")))
    }

    fn partition(&mut self, at: &TopicPartition) -> Result<&mut MemoryPartition, LogError> {
        let partitions = &mut self.topic(&at.topic)?.1;
        partitions
            .get_mut(at.partition.0 as usize)
            .ok_or_else(|| LogError::fatal(format!("there is no {at}")))
    }

    /// Checks what could make an append fail half way.
    fn check(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        let info = &self.topic(topic)?.0;
        match records.iter().find(|record| record.partition.0 >= info.partitions) {
            Some(stray) => Err(LogError::fatal(format!("there is no {}", info.partition(stray.partition)))),
            None => Ok(()),
        }
    }

    fn append(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        let (info, partitions) = self.topic(topic)?;
        records.iter().for_each(|record| partitions[record.partition.0 as usize].append(record));
        if info.compacted {
            partitions.iter_mut().for_each(MemoryPartition::compact_if_grown);
        }
        self.wake();
        Ok(())
    }

    fn wake_this_thread_on_change(&mut self) {
        self.sleepers.insert(thread::current().id(), thread::current());
    }

    fn wake(&self) {
        self.sleepers.values().for_each(Thread::unpark);
    }
}

impl Log for MemoryLog {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        let shared = self.lock();
        Ok(topics.iter().map(|&name| shared.topics.get(name).map(|(info, _)| info.clone())).collect())
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        for info in topics {
            if info.partitions == 0 {
                return Err(LogError::fatal(format!("the topic {} needs at least one partition", info.name)));
            }
            let info = &TopicInfo { id: uuid::Uuid::new_v4().to_string().into(), ..info.clone() };
            let empty = || (info.clone(), (0..info.partitions).map(|_| MemoryPartition::default()).collect());
            self.lock().topics.entry(info.name.clone()).or_insert_with(empty);
        }
        Ok(())
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        let mut shared = self.lock();
        partitions.iter().map(|at| Ok(shared.partition(at)?.offsets())).collect()
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        let shared = self.lock();
        Ok(partitions.iter().map(|at| shared.checkpoints.get(at).cloned()).collect())
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        before
            .iter()
            .try_for_each(|(at, offset)| self.lock().partition(at).map(|records| records.trim(*offset)))
    }

    fn reader(&self, _partitions: usize, _memory: usize) -> Result<Box<dyn Reader>, LogError> {
        self.lock().wake_this_thread_on_change();
        Ok(Box::new(self.clone()))
    }

    fn writer(&self, _topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        Ok(Box::new(self.clone()))
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        let mut shared = self.lock();
        let mut partitions = Vec::new();
        for anchor in applicant.anchors {
            partitions.extend(shared.topic(anchor)?.0.all_partitions());
        }
        let seat = shared.group.join(applicant.name, partitions);
        shared.wake_this_thread_on_change();
        shared.wake();
        Ok(Box::new(MemoryMember { log: self.clone(), seat, transaction: Vec::new() }))
    }
}

impl Reader for MemoryLog {
    fn open(&self, partition: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        Ok(Box::new(MemoryCursor { log: self.clone(), at: partition.clone(), position: from, end: from }))
    }
}

impl Writer for MemoryLog {
    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        let mut shared = self.lock();
        shared.check(topic, records)?;
        shared.append(topic, records)
    }

    fn flush(&mut self) -> Result<(), LogError> {
        Ok(())
    }
}

struct MemoryCursor {
    log: MemoryLog,
    at: TopicPartition,
    position: Offset,
    end: Offset,
}

impl Cursor for MemoryCursor {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        let mut shared = self.log.lock();
        let partition = shared.partition(&self.at)?;
        let Range { start, end } = partition.offsets();
        if !(start..=end).contains(&self.position) {
            return Err(LogError::fatal(format!("{} does not hold offset {}", self.at, self.position.0)));
        }
        (self.position, self.end) = (partition.read(self.position, into), end);
        Ok(())
    }

    fn position(&self) -> Offset {
        self.position
    }

    fn lag(&self) -> u64 {
        self.end.0 - self.position.0
    }
}

struct MemoryMember {
    log: MemoryLog,
    seat: Seat,
    transaction: Vec<(String, Batch)>,
}

impl Member for MemoryMember {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        let mut shared = self.log.lock();
        if shared.group.release(&mut self.seat)? {
            shared.wake();
        }
        Ok(shared.group.rebalance(&mut self.seat))
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.log.lock().check(topic, records)?;
        self.transaction.push((topic.to_owned(), records.clone()));
        Ok(())
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        let mut shared = self.log.lock();
        shared.group.check_session(&self.seat)?;
        shared.checkpoints.extend(checkpoints.iter().cloned());
        self.transaction.drain(..).try_for_each(|(topic, records)| shared.append(&topic, &records))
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
