//! What the engine needs of a log: partitions, offsets, a group, and transactions.
//!
//! Kafka is one [`Log`] and [`MemoryLog`] is another.

mod batch;
mod embedded;
mod position;
mod topic_info;

use std::ops::Range;

pub use batch::{Batch, Record};
pub use embedded::{Disk, DiskLog, EmbeddedLog, Memory, MemoryLog};
pub(crate) use position::millis;
pub use position::{Checkpoint, Offset, Origin, Partition, RecordTime, TopicPartition};
pub use topic_info::{Retention, TopicInfo};

/// One application's view of a log. Calls that take a list answer in its order.
pub trait Log: Send + Sync {
    /// What each topic is like, if it exists.
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError>;

    /// Creates the topics that do not exist yet, and returns once they can be used.
    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError>;

    /// The offsets that each partition holds. The end lies behind open transactions too: committed
    /// records may follow one, and a restore that stopped in front of it would miss them.
    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError>;

    /// What the application last committed for each partition, once no commit for it is under way.
    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError>;

    /// Deletes the records in front of each offset.
    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError>;

    /// A reader that divides about `memory` bytes among about this many partitions.
    /// The calling thread is unparked when records arrive.
    fn reader(&self, partitions: usize, memory: usize) -> Result<Box<dyn Reader>, LogError>;

    /// A writer to these topics, outside any transaction.
    fn writer(&self, topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError>;

    /// Whether any worker of the application may be running. One that has crashed may count until its session ends.
    fn has_members(&self) -> Result<bool, LogError>;

    /// Joins the application's group. The calling thread is unparked when there is a [`Rebalance`].
    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError>;
}

/// Who wants to join a group, and for what.
#[derive(Clone, Copy, Debug)]
pub struct Applicant<'a> {
    /// An earlier member of this name is fenced: its transaction is aborted and its partitions are taken over at once.
    pub name: &'a str,
    /// The topics whose partitions the group shares out.
    pub anchors: &'a [&'a str],
    /// The topics that it may write to, and the anchors.
    pub outputs: &'a [TopicInfo],
    /// About how many bytes its unsent records may take.
    pub memory: usize,
}

/// Reads committed records.
pub trait Reader {
    /// Starts reading at `from`. One reader has at most one cursor per partition at a time.
    fn open(&self, partition: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError>;
}

/// A place in one partition.
pub trait Cursor {
    /// Appends some of the records that have arrived. It does not wait.
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError>;

    /// The first offset that has not been read. It also moves over offsets that hold no record.
    fn position(&self) -> Offset;

    /// About how many offsets are left to read.
    fn lag(&self) -> u64;
}

/// Appends records, each to the partition that it names.
pub trait Writer {
    /// Queues the records, waiting while the queue is full.
    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError>;

    /// Returns once all that was sent is stored.
    fn flush(&mut self) -> Result<(), LogError>;
}

/// A worker's seat in the group, and its transaction. Dropping it is like a crash.
pub trait Member {
    /// The next change of ownership. Calling it again releases the partitions of a [`Rebalance::Revoke`].
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError>;

    /// Gets ready to send to a topic that may not be among the applicant's outputs. It comes before each such send.
    /// After an error, call [`Member::abort`].
    fn add_output(&mut self, _topic: &TopicInfo) -> Result<(), LogError> {
        Ok(())
    }

    /// Adds records to the transaction, opening one if need be. After an error, call [`Member::abort`].
    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError>;

    /// Commits the transaction together with the checkpoints, of which there must be at least one.
    /// It fails if the member may have lost its partitions. After an error, call [`Member::abort`].
    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError>;

    /// Gives up the open transaction, if there is one.
    fn abort(&mut self);

    /// Leaves the group, so that others need not wait for this member.
    fn leave(self: Box<Self>);
}

/// A change in which anchor partitions a member owns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rebalance {
    /// The member owns these as well.
    Assign(Vec<TopicPartition>),
    /// The member must give these up, and may commit first.
    Revoke(Vec<TopicPartition>),
    /// Others may own these already, so nothing may be committed.
    Lost(Vec<TopicPartition>),
}

/// A failure of the log.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LogError {
    /// It may work later. If it was a commit, that did not happen.
    #[error("{0}")]
    Unavailable(String),
    /// A commit may or may not have happened. Only the log's checkpoints can tell.
    #[error("{0}")]
    Uncertain(String),
    /// Trying again will not help.
    #[error("{problem}")]
    Fatal {
        /// What is wrong.
        problem: String,
        /// The way forward.
        help: Option<String>,
    },
}

impl LogError {
    /// A [`LogError::Fatal`] that has no way forward to offer.
    pub fn fatal(problem: impl Into<String>) -> Self {
        Self::Fatal { problem: problem.into(), help: None }
    }
}
