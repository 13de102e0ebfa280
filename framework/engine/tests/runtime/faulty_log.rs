//! The in-memory log, with sends and commits that fail when a seed says so.

use std::ops::Range;
use std::sync::Mutex;

use tidemill_engine::log::*;

pub(crate) struct FaultyLog {
    pub(crate) log: MemoryLog,
    pub(crate) random: Mutex<fastrand::Rng>,
}

impl Log for FaultyLog {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        self.log.describe(topics)
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        self.log.create(topics)
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        self.log.offsets(partitions)
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        match self.random.lock().unwrap().u8(..5) {
            0 => Err(LogError::Unavailable("the coordinator is away".into())),
            _ => self.log.checkpoints(partitions),
        }
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        self.log.trim(before)
    }

    fn reader(&self, partitions: usize, memory: usize) -> Result<Box<dyn Reader>, LogError> {
        self.log.reader(partitions, memory)
    }

    fn writer(&self, topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        self.log.writer(topics)
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        let random = self.random.lock().unwrap().fork();
        Ok(Box::new(FaultyMember { member: self.log.join(applicant)?, random }))
    }
}

struct FaultyMember {
    member: Box<dyn Member>,
    random: fastrand::Rng,
}

impl Member for FaultyMember {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        self.member.poll()
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.member.send(topic, records)?;
        if self.random.u8(..60) == 0 { Err(LogError::Unavailable("a send failed".into())) } else { Ok(()) }
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        assert!(!checkpoints.is_empty(), "a commit without offsets cannot be fenced");
        match self.random.u8(..10) {
            0 => Err(LogError::Unavailable("the commit was refused".into())),
            1 => Err(LogError::Uncertain("the request was lost".into())),
            2 => self.member.commit(checkpoints).and(Err(LogError::Uncertain("the answer was lost".into()))),
            _ => self.member.commit(checkpoints),
        }
    }

    fn abort(&mut self) {
        self.member.abort();
    }

    fn leave(self: Box<Self>) {
        self.member.leave();
    }
}
