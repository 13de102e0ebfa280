//! What partitions hold, and what the group has committed.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode as Code;
use tidemill_engine::log::{Checkpoint, LogError, Offset, TopicPartition};

use crate::consumer::{Consumer, partition_list};
use crate::context::Context;
use crate::error::{Failure, PATIENCE, patiently};
use crate::{KafkaSettings, ffi};

const REFRESH_PATIENCE: Duration = Duration::from_millis(250);

/// Each question needs its own isolation level, and that is a setting of the client.
pub(crate) struct Offsets {
    /// Sees the ends of partitions behind open transactions.
    uncommitted: Consumer,
    /// Waits for commits that are under way.
    stable: Consumer,
}

impl Offsets {
    pub(crate) fn connect(settings: &KafkaSettings) -> Result<Self, LogError> {
        let mut config = settings.consumer(&[]);
        let stable = Consumer::new(&config, Context::default())?;
        wait_for_a_broker(&stable, &settings.brokers.join(","))?;
        let uncommitted =
            Consumer::new(config.set("isolation.level", "read_uncommitted"), Context::default())?;
        Ok(Self { uncommitted, stable })
    }

    pub(crate) fn held(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        let edge = |which| {
            ask(&self.uncommitted, "find the ends of partitions", partitions, which, |list, time| {
                let answer = self.uncommitted.offsets_for_times(list, time).map_err(Failure::from);
                let found = answer.and_then(|answer| in_order(partitions, &answer));
                let found = found.inspect_err(|_| self.refresh_leaders(partitions))?;
                found.into_iter().map(|at| Ok(at.ok_or(Code::OffsetNotAvailable)?.offset)).collect()
            })
        };
        let starts = edge(rdkafka::Offset::Beginning)?;
        Ok(starts.into_iter().zip(edge(rdkafka::Offset::End)?).map(|(start, end)| start..end).collect())
    }

    /// Once librdkafka has cached that a partition has no leader, it does not ask again by itself.
    fn refresh_leaders(&self, partitions: &[TopicPartition]) {
        for topic in partitions.iter().map(|at| &at.topic).collect::<HashSet<_>>() {
            // If this fails, so does the next attempt, which says why.
            drop(self.uncommitted.fetch_metadata(Some(topic), REFRESH_PATIENCE));
        }
    }

    pub(crate) fn has_members(&self, group: &str) -> Result<bool, LogError> {
        patiently("describe the group", |time| {
            self.stable.serve_events()?;
            let list = self.stable.fetch_group_list(Some(group), time)?;
            Ok(list.groups().iter().any(|group| !["Empty", "Dead"].contains(&group.state())))
        })
    }

    pub(crate) fn committed(
        &self,
        partitions: &[TopicPartition],
    ) -> Result<Vec<Option<Checkpoint>>, LogError> {
        ask(&self.stable, "read the committed offsets", partitions, rdkafka::Offset::Invalid, |list, time| {
            in_order(partitions, &self.stable.committed_offsets(list, time)?)
        })
    }
}

fn ask<T>(
    consumer: &Consumer,
    action: &str,
    partitions: &[TopicPartition],
    offset: rdkafka::Offset,
    question: impl Fn(TopicPartitionList, Duration) -> Result<Vec<T>, Failure>,
) -> Result<Vec<T>, LogError> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    patiently(action, |time| {
        consumer.serve_events()?;
        question(partition_list(partitions.iter().map(|at| (at, offset)))?, time)
    })
}

/// librdkafka may answer in another order than it was asked.
fn in_order(
    asked: &[TopicPartition],
    answer: &TopicPartitionList,
) -> Result<Vec<Option<Checkpoint>>, Failure> {
    let elements = answer.elements();
    let by_name: HashMap<_, _> =
        elements.iter().map(|element| ((element.topic(), element.partition()), element)).collect();
    let checkpoint = |at: &TopicPartition| {
        let element =
            by_name.get(&(&*at.topic, at.partition.0.cast_signed())).ok_or(Code::UnknownPartition)?;
        element
            .error()
            .map_err(Failure::from)
            .map_err(|failure| Failure { reason: format!("{at}: {}", failure.reason), ..failure })?;
        Ok(match element.offset() {
            rdkafka::Offset::Offset(offset) => Some(Checkpoint {
                offset: Offset(offset.unsigned_abs()),
                note: element.metadata().to_owned(),
            }),
            _ => None,
        })
    };
    asked.iter().map(checkpoint).collect()
}

fn wait_for_a_broker(consumer: &Consumer, brokers: &str) -> Result<(), LogError> {
    let (action, deadline) = (format!("reach Kafka at {brokers}"), Instant::now() + PATIENCE);
    // Each wait is short so that a refusal shows at once. An answer that takes longer still leaves the cluster id.
    let client = consumer.client();
    while !ffi::ping(client, Duration::from_millis(100)) && client.fetch_cluster_id(Duration::ZERO).is_none()
    {
        consumer.serve_events().map_err(|failure| failure.during(&action))?;
        let last = consumer.context().reports().last_error.clone();
        // No certificate gets better by waiting.
        if Instant::now() >= deadline || last.as_ref().is_some_and(|failure| failure.code == Code::SSL) {
            let reason = last.map_or_else(|| format!("no answer in {PATIENCE:?}"), |failure| failure.reason);
            let help = "check that a broker listens there, and that the client's security settings match it";
            return Err(LogError::Fatal {
                problem: format!("cannot {action}: {reason}"),
                help: Some(help.into()),
            });
        }
    }
    Ok(())
}
