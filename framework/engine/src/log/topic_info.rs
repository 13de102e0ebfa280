use std::sync::Arc;
use std::time::Duration;

use tidemill_api::Fault;

use super::{Partition, Record, TopicPartition};

/// What a topic is like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicInfo {
    /// Its name.
    pub name: Arc<str>,
    /// Differs from that of any other log's topic, and of an earlier topic of this name. The log chooses it.
    pub id: Arc<str>,
    /// How many partitions it has, at least one.
    pub partitions: u32,
    /// The most that one record may take, with the log's framing.
    pub max_record_bytes: usize,
    /// Whether a record gives way to later ones with its key.
    pub compacted: bool,
    /// How long compaction keeps a tombstone at least. A reader that is away for longer may miss one.
    pub tombstone_retention: Duration,
    /// Whether old records are deleted.
    pub retention: Retention,
}

/// Whether a topic deletes old records by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// It does not.
    Forever,
    /// It does, once either limit is passed. With neither, the limits are the log's own or are not known.
    Limited {
        /// How long after its timestamp a record is kept.
        age: Option<Duration>,
        /// How much each partition keeps.
        bytes: Option<u64>,
    },
}

impl Retention {
    /// Limited, with no figures.
    pub const UNSPECIFIED: Self = Self::Limited { age: None, bytes: None };
}

/// The most that Kafka's batch and record framing add to a lone record.
const FRAMING_BYTES: usize = 128;

impl TopicInfo {
    /// Kafka's default for [`TopicInfo::max_record_bytes`].
    pub const DEFAULT_MAX_RECORD_BYTES: usize = 1_048_588;

    /// Kafka's default for [`TopicInfo::tombstone_retention`].
    pub const DEFAULT_TOMBSTONE_RETENTION: Duration = Duration::from_secs(24 * 3600);

    /// A topic that keeps every record.
    pub fn new(name: &str, partitions: u32) -> Self {
        Self {
            name: name.into(),
            id: "".into(),
            partitions,
            max_record_bytes: Self::DEFAULT_MAX_RECORD_BYTES,
            compacted: false,
            tombstone_retention: Self::DEFAULT_TOMBSTONE_RETENTION,
            retention: Retention::Forever,
        }
    }

    /// One of its partitions.
    pub fn partition(&self, partition: Partition) -> TopicPartition {
        TopicPartition { topic: self.name.clone(), partition }
    }

    /// All of its partitions.
    pub fn all_partitions(&self) -> impl Iterator<Item = TopicPartition> {
        (0..self.partitions).map(|number| self.partition(Partition(number)))
    }

    /// The partition of a key, or else the one that stands for `keyless`.
    #[inline]
    pub(crate) fn route(&self, key: Option<&[u8]>, keyless: Partition) -> Partition {
        match key {
            // Spares the hash for every record of an embedded job.
            _ if self.partitions == 1 => Partition(0),
            Some(key) => Partition::of_key(key, self.partitions),
            None => Partition(keyless.0 % self.partitions),
        }
    }

    /// Refuses a partition, chosen by user code, that the topic lacks.
    pub(crate) fn admit_partition(&self, partition: Partition) -> Result<Partition, Fault> {
        let (name, count) = (&self.name, self.partitions);
        let refusal =
            || format!("the partitioner chose partition {} of {name}, which has {count}", partition.0);
        if partition.0 < count { Ok(partition) } else { Err(Fault::bad_record(refusal())) }
    }

    /// Refuses now what the log would refuse later, when it could only fail the whole transaction.
    #[inline]
    pub(crate) fn admit(&self, record: &Record<'_>) -> Result<(), Fault> {
        if self.compacted && record.key.is_none() {
            return Err(Fault::bad_record(format!("{} is compacted, so a record needs a key", self.name)));
        }
        self.admit_size(record.size())
    }

    #[inline]
    pub(crate) fn admit_size(&self, bytes: usize) -> Result<(), Fault> {
        if self.has_room(bytes) { Ok(()) } else { Err(self.too_large(bytes)) }
    }

    #[inline]
    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        bytes.saturating_add(FRAMING_BYTES) <= self.max_record_bytes
    }

    #[cold]
    fn too_large(&self, bytes: usize) -> Fault {
        let (name, limit) = (&self.name, self.max_record_bytes);
        Fault::bad_record(format!(
            "a record of {bytes} bytes does not fit {name}, whose limit is {limit} with framing"
        ))
        .with_help(format!("raise max.message.bytes on {name}"))
    }
}
