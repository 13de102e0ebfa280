use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::{Consumer as _, ConsumerGroupMetadata};
use tidemill_engine::log::{Batch, Checkpoint, LogError, Member, Rebalance, TopicInfo, TopicPartition};

use crate::consumer::{Consumer, kafka_offset, partition_list};
use crate::context::Context;
use crate::error::{Failure, PATIENCE};
use crate::transaction::Transactions;
use crate::{KafkaSettings, ffi};

/// How long one poll tries to replace a failed producer, so that a request to stop is heard meanwhile.
const RESTART_SLICE: Duration = Duration::from_secs(1);
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct KafkaMember {
    transactions: Transactions,
    group: Consumer,
    owned: usize,
    /// The worker has been told of a revoke that the group has not been told is done.
    releasing: bool,
}

impl KafkaMember {
    pub(crate) fn join(
        settings: &KafkaSettings,
        name: &str,
        anchors: &[&str],
        outputs: &[TopicInfo],
    ) -> Result<Self, LogError> {
        let mut group = Consumer::new(&settings.member(name), Context::default())?;
        group.unpark_this_thread_on_events();
        let mut transactions = Transactions::new(settings.transactional(name, outputs), outputs);
        // A cluster's first transaction waits for the coordinator's topic to be made.
        transactions.start(3 * PATIENCE).map_err(|error| match error {
            LogError::Unavailable(problem) => LogError::Fatal {
                problem,
                help: Some(
                    "the cluster needs at least transaction.state.log.replication.factor brokers".into(),
                ),
            },
            other => other,
        })?;
        group.subscribe(anchors).map_err(|error| Failure::from(error).during("join the group"))?;
        Ok(Self { transactions, group, owned: 0, releasing: false })
    }

    fn release(&mut self) -> Result<(), Failure> {
        if std::mem::take(&mut self.releasing) {
            self.group.incremental_unassign(&TopicPartitionList::new())?;
        }
        Ok(())
    }

    fn next_rebalance(&mut self) -> Result<Option<Rebalance>, Failure> {
        loop {
            self.release()?;
            self.group.serve_events()?;
            let Some(rebalance) = self.group.context().reports().rebalance.take() else { return Ok(None) };
            let (Rebalance::Assign(anchors) | Rebalance::Revoke(anchors) | Rebalance::Lost(anchors)) =
                &rebalance;
            self.releasing = !matches!(rebalance, Rebalance::Assign(_));
            self.owned = if self.releasing {
                self.owned.saturating_sub(anchors.len())
            } else {
                self.owned + anchors.len()
            };
            if !anchors.is_empty() {
                return Ok(Some(rebalance));
            }
        }
    }
}

impl Member for KafkaMember {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        let rebalance = self.next_rebalance().map_err(|failure| failure.during("take part in the group"))?;
        match &rebalance {
            Some(Rebalance::Assign(anchors)) => tracing::info!("taking on {}", list(anchors)),
            Some(Rebalance::Revoke(anchors)) => tracing::info!("handing over {}", list(anchors)),
            Some(Rebalance::Lost(anchors)) => {
                tracing::warn!("lost {}: the group took this worker for dead", list(anchors))
            }
            // A failed producer's transaction holds up offsets and readers until its successor ends it.
            None => _ = self.transactions.start(RESTART_SLICE)?,
        }
        Ok(rebalance)
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.transactions.send(topic, records)
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        let offsets =
            partition_list(checkpoints.iter().map(|(at, checkpoint)| (at, kafka_offset(checkpoint.offset))));
        let offsets = offsets.map_err(|failure| failure.during("commit offsets"))?;
        for (mut element, (_, checkpoint)) in offsets.elements().into_iter().zip(checkpoints) {
            element.set_metadata(&checkpoint.note);
        }
        self.transactions.commit(&offsets, || standing(&self.group))
    }

    fn abort(&mut self) {
        self.transactions.abort();
    }

    /// A static member that merely closes stays in the group until its session ends. One that unsubscribes leaves.
    fn leave(mut self: Box<Self>) {
        self.group.unsubscribe();
        let deadline = Instant::now() + LEAVE_PATIENCE;
        while self.next_rebalance().is_ok() && self.owned > 0 && Instant::now() < deadline {
            std::thread::park_timeout(Duration::from_millis(20));
        }
    }
}

impl Drop for KafkaMember {
    fn drop(&mut self) {
        self.transactions.abort();
        // Closing waits for an open revoke.
        if let Err(failure) = self.release() {
            tracing::debug!("cannot release partitions: {}", failure.reason);
        }
    }
}

/// The member's standing, by which the broker refuses the commit of one that has been replaced.
fn standing(group: &Consumer) -> Result<ConsumerGroupMetadata, LogError> {
    // The broker does not check a commit that has no generation. Looking after the copy is taken is
    // enough, because a member gets one again only once it has polled and given up its partitions.
    let metadata = group.group_metadata().filter(|_| !group.assignment_lost() && ffi::generation(group) >= 0);
    metadata.ok_or_else(|| LogError::Unavailable("this worker has lost its place in the group".into()))
}

fn list(anchors: &[TopicPartition]) -> String {
    let describe = |same: &[TopicPartition]| {
        let numbers: Vec<_> = same.iter().map(|anchor| anchor.partition.0).collect();
        format!("{} {numbers:?}", same[0].topic)
    };
    anchors.chunk_by(|a, b| a.topic == b.topic).map(describe).collect::<Vec<_>>().join(", ")
}
