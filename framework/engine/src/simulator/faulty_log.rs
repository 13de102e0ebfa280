//! The in-memory log as one process sees it: requests fail, and the process may die between any two.

use std::ops::Range;
use std::sync::Arc;

use super::fate::Fate;
use crate::log::{
    Applicant, Batch, Checkpoint, Log, LogError, Member, MemoryLog, Offset, Reader, Rebalance, TopicInfo,
    TopicPartition, Writer,
};

#[derive(Clone)]
pub(super) struct FaultyLog {
    pub(super) log: MemoryLog,
    pub(super) fate: Arc<Fate>,
}

impl FaultyLog {
    fn reach(&self, refuses_one_in: u32) -> Result<&MemoryLog, LogError> {
        self.survive(200)?;
        match self.fate.strikes(refuses_one_in, |faults| &mut faults.refusals) {
            true => Err(LogError::Unavailable("the log is away".into())),
            false => Ok(&self.log),
        }
    }

    fn survive(&self, dies_one_in: u32) -> Result<(), LogError> {
        if self.fate.survives(dies_one_in) {
            Ok(())
        } else {
            Err(LogError::Unavailable("the process is dead".into()))
        }
    }
}

impl Log for FaultyLog {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        self.log.describe(topics)
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        self.log.create(topics)
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        self.reach(20)?.offsets(partitions)
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        self.reach(10)?.checkpoints(partitions)
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        self.reach(10)?.trim(before)
    }

    fn reader(&self, partitions: usize, memory: usize) -> Result<Box<dyn Reader>, LogError> {
        self.log.reader(partitions, memory)
    }

    fn writer(&self, topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        self.log.writer(topics)
    }

    fn has_members(&self) -> Result<bool, LogError> {
        self.log.has_members()
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        Ok(Box::new(FaultyMember {
            member: self.log.join(applicant)?,
            name: applicant.name.into(),
            log: self.clone(),
        }))
    }
}

struct FaultyMember {
    member: Box<dyn Member>,
    name: String,
    log: FaultyLog,
}

impl Member for FaultyMember {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        self.log.survive(1000)?;
        self.member.poll()
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.member.send(topic, records)?;
        self.log.reach(60).map(drop)
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        if checkpoints.is_empty() {
            return Err(LogError::fatal("a commit without offsets cannot be fenced"));
        }
        let (log, fate) = (self.log.reach(15)?, &self.log.fate);
        if fate.strikes(60, |faults| &mut faults.lost_sessions) {
            log.expire(&self.name);
        }
        let is_lost = || fate.strikes(25, |faults| &mut faults.uncertain_commits);
        if is_lost() {
            return Err(LogError::Uncertain("the request was lost".into()));
        }
        self.log.survive(60)?;
        self.member.commit(checkpoints)?;
        // Dying here leaves a commit that the disk knows nothing of.
        if !fate.survives(60) || is_lost() {
            Err(LogError::Uncertain("the answer was lost".into()))
        } else {
            Ok(())
        }
    }

    fn abort(&mut self) {
        self.member.abort();
    }

    fn leave(self: Box<Self>) {
        if self.log.fate.survives(10) {
            self.member.leave();
        }
    }
}
