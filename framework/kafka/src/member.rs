use std::time::Duration;

use tidemill_engine::log::{
    Applicant, Batch, Checkpoint, LogError, Member, Rebalance, TopicInfo, TopicPartition,
};

use crate::KafkaSettings;
use crate::census::Census;
use crate::consumer::{kafka_offset, partition_list};
use crate::error::PATIENCE;
use crate::seat::Seat;
use crate::transaction::Transactions;

/// How long one poll tries to replace a failed producer, so that a request to stop is heard meanwhile.
const RESTART_SLICE: Duration = Duration::from_secs(1);

pub(crate) struct KafkaMember {
    transactions: Transactions,
    seat: Seat,
}

impl KafkaMember {
    pub(crate) fn join(settings: &KafkaSettings, applicant: &Applicant<'_>) -> Result<Self, LogError> {
        let Applicant { name, anchors, outputs, memory } = *applicant;
        let mut transactions = Transactions::new(settings.transactional(name, outputs, memory), outputs);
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
        let partitions = outputs
            .iter()
            .filter(|topic| anchors.contains(&&*topic.name))
            .map(|topic| topic.partitions as usize);
        let census = Census::new(&settings.application_id, partitions.sum());
        let anchors = anchors.iter().map(ToString::to_string).collect();
        Ok(Self { transactions, seat: Seat::take(settings.member(name), anchors, census)? })
    }
}

impl Member for KafkaMember {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        let rebalance = self.seat.poll()?;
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

    fn add_output(&mut self, topic: &TopicInfo) -> Result<(), LogError> {
        self.transactions.add_output(topic)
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
        self.transactions.commit(offsets, || self.seat.standing())
    }

    fn abort(&mut self) {
        self.transactions.abort();
    }

    fn leave(mut self: Box<Self>) {
        self.seat.leave();
    }
}

impl Drop for KafkaMember {
    fn drop(&mut self) {
        self.transactions.abort();
    }
}

fn list(anchors: &[TopicPartition]) -> String {
    let describe = |same: &[TopicPartition]| {
        let numbers: Vec<_> = same.iter().map(|anchor| anchor.partition.0).collect();
        format!("{} {numbers:?}", same[0].topic)
    };
    anchors.chunk_by(|a, b| a.topic == b.topic).map(describe).collect::<Vec<_>>().join(", ")
}
