//! Describing, creating and trimming topics.

use std::thread;
use std::time::Duration;

use futures_executor::block_on;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;
use tidemill_engine::log::{LogError, Offset, Retention, TopicInfo, TopicPartition};

use crate::consumer::{kafka_offset, partition_list};
use crate::error::{Failure, patiently};
use crate::{KafkaSettings, ffi};

/// Compaction and trimming free whole segments only, and a restore reads all of the newest one.
const SEGMENT_BYTES: &str = "52428800";

const CONFIG_ATTEMPTS: usize = 5;

pub(crate) struct Admin(AdminClient<DefaultClientContext>);

impl Admin {
    pub(crate) fn new(settings: &KafkaSettings) -> Result<Self, LogError> {
        settings
            .admin()
            .create()
            .map(Self)
            .map_err(|error| Failure::from(error).during("set up the Kafka client"))
    }

    pub(crate) fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        let describe = |name: &&str| {
            patiently(&format!("describe the topic {name}"), |time| self.describe_one(name, time))
        };
        topics.iter().map(describe).collect()
    }

    fn describe_one(&self, name: &str, time: Duration) -> Result<Option<TopicInfo>, Failure> {
        let Some(partitions) = self.partition_count(name, time)? else { return Ok(None) };
        let topic = TopicInfo { id: self.id(name, time)?.into(), ..TopicInfo::new(name, partitions) };
        // The wrapper turns an error into an empty configuration. If that lasts it is a missing ACL, and
        // Kafka's defaults are assumed; if not, it came from a broker that had not heard of a new topic.
        for _ in 0..CONFIG_ATTEMPTS {
            let configs =
                block_on(self.0.describe_configs([&ResourceSpecifier::Topic(name)], &options(time)))?;
            if let Some(config) = configs.into_iter().flatten().find(|config| !config.entries.is_empty()) {
                return Ok(Some(with_config(topic, &config)));
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(Some(TopicInfo { retention: Retention::UNSPECIFIED, ..topic }))
    }

    fn id(&self, name: &str, time: Duration) -> Result<String, Failure> {
        let cluster = self.0.inner().fetch_cluster_id(time).ok_or(Code::OperationTimedOut)?;
        Ok(format!("{cluster}/{:032x}", ffi::topic_id(self.0.inner(), name, time)?))
    }

    fn partition_count(&self, name: &str, time: Duration) -> Result<Option<u32>, Failure> {
        let metadata = self.0.inner().fetch_metadata(Some(name), time)?;
        let Some(topic) = metadata.topics().first() else { return Ok(None) };
        match topic.error().map(Code::from) {
            Some(Code::UnknownTopicOrPartition) => Ok(None),
            Some(code) => Err(code.into()),
            None if topic.partitions().is_empty() => Err(Code::LeaderNotAvailable.into()),
            None => Ok(Some(topic.partitions().len() as u32)),
        }
    }

    pub(crate) fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        let limits: Vec<_> = topics.iter().map(|topic| topic.max_record_bytes.to_string()).collect();
        let requests: Vec<_> =
            topics.iter().zip(&limits).map(|(topic, limit)| new_topic(topic, limit)).collect();
        patiently("create topics", |time| {
            for result in block_on(self.0.create_topics(&requests, &options(time)))? {
                match result {
                    Ok(_) | Err((_, Code::TopicAlreadyExists)) => {}
                    Err((name, code)) => return Err(Failure { code, reason: format!("{name}: {code}") }),
                }
            }
            Ok(())
        })?;
        // The controller answers before the brokers have heard.
        topics.iter().try_for_each(|topic| {
            patiently(&format!("find the new topic {}", topic.name), |time| {
                self.partition_count(&topic.name, time)?.map(drop).ok_or(Code::UnknownTopicOrPartition.into())
            })
        })
    }

    pub(crate) fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        if before.is_empty() {
            return Ok(());
        }
        patiently("delete processed records", |time| {
            let offsets = partition_list(before.iter().map(|(at, offset)| (at, kafka_offset(*offset))))?;
            let results = block_on(self.0.delete_records(&offsets, &options(time)))?;
            Ok(results.elements().iter().try_for_each(|result| result.error())?)
        })
    }
}

fn options(time: Duration) -> AdminOptions {
    AdminOptions::new().request_timeout(Some(time))
}

fn new_topic<'a>(topic: &'a TopicInfo, max_record_bytes: &'a str) -> NewTopic<'a> {
    let broker_default = TopicReplication::Fixed(-1);
    let request = NewTopic::new(&topic.name, topic.partitions.cast_signed(), broker_default)
        .set("max.message.bytes", max_record_bytes)
        .set("message.timestamp.type", "CreateTime")
        .set("segment.bytes", SEGMENT_BYTES);
    match (topic.compacted, topic.retention) {
        (true, Retention::Forever) => request.set("cleanup.policy", "compact"),
        (true, Retention::Limited { .. }) => request.set("cleanup.policy", "compact,delete"),
        (false, Retention::Limited { .. }) => request.set("cleanup.policy", "delete"),
        (false, Retention::Forever) => {
            request.set("cleanup.policy", "delete").set("retention.ms", "-1").set("retention.bytes", "-1")
        }
    }
}

fn with_config(topic: TopicInfo, config: &ConfigResource) -> TopicInfo {
    let value = |name: &str| config.get(name).and_then(|entry| entry.value.as_deref());
    let policy = value("cleanup.policy").unwrap_or("delete");
    let unlimited = ["retention.ms", "retention.bytes"].iter().all(|name| value(name) == Some("-1"));
    TopicInfo {
        max_record_bytes: value("max.message.bytes")
            .and_then(|text| text.parse().ok())
            .unwrap_or(topic.max_record_bytes),
        tombstone_retention: value("delete.retention.ms")
            .and_then(|text| text.parse().ok())
            .map_or(topic.tombstone_retention, Duration::from_millis),
        compacted: policy.contains("compact"),
        retention: if unlimited || !policy.contains("delete") {
            Retention::Forever
        } else {
            Retention::UNSPECIFIED
        },
        ..topic
    }
}
