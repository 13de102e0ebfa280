//! The broker, as the one who measures sees it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_executor::block_on;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use tidemill::log::{Log, RecordTime, TopicInfo, TopicPartition};
use tidemill::{BoxError, Clock, KafkaLog, KafkaSettings, SystemClock};

use crate::Options;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Cluster {
    pub(crate) options: Options,
    pub(crate) log: KafkaLog,
    /// Record timestamps count from here, so that equal readings give equal results on any topic.
    pub(crate) epoch: RecordTime,
    admin: AdminClient<DefaultClientContext>,
    topics_created: AtomicU32,
}

impl Cluster {
    pub(crate) fn connect(options: Options) -> Result<Self, BoxError> {
        Ok(Self {
            log: connect_as(&options, "versus")?,
            admin: ClientConfig::new().set("bootstrap.servers", &options.brokers).create()?,
            epoch: SystemClock.wall(),
            topics_created: AtomicU32::new(0),
            options,
        })
    }

    /// Creates a topic whose name is the start of no other's.
    pub(crate) fn create_topic(&self, role: &str) -> Result<TopicInfo, BoxError> {
        let number = self.topics_created.fetch_add(1, Ordering::Relaxed);
        let name = format!("versus-{}-{number}-{role}", std::process::id());
        let topic = TopicInfo::new(&name, self.options.partitions.get());
        self.log.create(std::slice::from_ref(&topic))?;
        Ok(topic)
    }

    /// The names and partition counts of the topics whose names start so.
    pub(crate) fn topics(&self, prefix: &str) -> Result<Vec<TopicInfo>, BoxError> {
        let metadata = self.admin.inner().fetch_metadata(None, REQUEST_TIMEOUT)?;
        let topics = metadata.topics().iter().filter(|topic| topic.name().starts_with(prefix));
        topics.map(|topic| Ok(TopicInfo::new(topic.name(), topic.partitions().len().try_into()?))).collect()
    }

    /// Where each partition of these topics ends.
    pub(crate) fn ends(&self, topics: &[TopicInfo]) -> Result<Vec<u64>, BoxError> {
        Ok(self.log.offsets(&partitions_of(topics))?.into_iter().map(|held| held.end.0).collect())
    }

    /// Frees the disk space of the topics whose names start so. Trimming would not do for a changelog.
    pub(crate) fn delete_topics(&self, prefix: &str) -> Result<(), BoxError> {
        let topics = self.topics(prefix)?;
        let doomed: Vec<_> = topics.iter().map(|topic| &*topic.name).collect();
        for result in block_on(self.admin.delete_topics(&doomed, &AdminOptions::new()))? {
            result.map_err(|(name, code)| format!("cannot delete {name}: {code}"))?;
        }
        Ok(())
    }

    /// Whether a group exists and is in this state, by Kafka's name for it.
    pub(crate) fn group_is(&self, group: &str, state: &str) -> Result<bool, BoxError> {
        let list = self.admin.inner().fetch_group_list(Some(group), REQUEST_TIMEOUT)?;
        Ok(list.groups().iter().any(|group| group.state() == state))
    }
}

pub(crate) fn partitions_of(topics: &[TopicInfo]) -> Vec<TopicPartition> {
    topics.iter().flat_map(TopicInfo::all_partitions).collect()
}

pub(crate) fn connect_as(options: &Options, application_id: &str) -> Result<KafkaLog, BoxError> {
    // Offsets are asked for again while a commit is under way, and a growing pause would blur when it ended.
    let client = [("retry.backoff.max.ms".to_owned(), "10".to_owned())].into();
    let (brokers, application_id) = (vec![options.brokers.clone()], application_id.to_owned());
    Ok(KafkaLog::connect(KafkaSettings { brokers, application_id, client })?)
}
