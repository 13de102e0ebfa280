//! One transaction after another under one transactional id, across the producers that this takes.

use std::time::Duration;

use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::Producer as _;
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{Batch, LogError, TopicInfo, Writer};

use crate::error::{Failure, PATIENCE};
use crate::ffi;
use crate::producer::Producer;

/// An abort that takes longer is left to the next producer, whose start finishes it.
const ABORT_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Transactions {
    config: ClientConfig,
    topics: Vec<TopicInfo>,
    producer: Option<Producer>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Earlier producers are not fenced yet.
    Starting,
    Ready,
    Open,
}

impl Transactions {
    pub(crate) fn new(config: ClientConfig, topics: &[TopicInfo]) -> Self {
        Self { config, topics: topics.to_vec(), producer: None, state: State::Starting }
    }

    /// Makes sure of a producer that has fenced all earlier ones and ended their transaction.
    /// If `time` runs out, the next call carries on.
    pub(crate) fn start(&mut self, time: Duration) -> Result<&mut Producer, LogError> {
        let producer = match &mut self.producer {
            Some(producer) => producer,
            none => {
                self.state = State::Starting;
                let producer = none.insert(Producer::new(&self.config, &self.topics)?);
                ffi::connect(producer.client.client(), time / 2);
                producer
            }
        };
        if self.state == State::Starting {
            let started = producer.client.init_transactions(time);
            started.map_err(|error| producer.root_cause(error.into()).during("start transactions"))?;
            self.state = State::Ready;
        }
        Ok(producer)
    }

    pub(crate) fn add_output(&mut self, topic: &TopicInfo) -> Result<(), LogError> {
        let (name, limit) = (&topic.name, topic.max_record_bytes.max(1));
        let batch_size = self.config.get("batch.size").and_then(|size| size.parse::<usize>().ok());
        // A topic's limit applies to whole batches, whose size is fixed for the life of a producer.
        if batch_size.is_some_and(|size| size > limit) {
            self.abort();
            self.config.set("batch.size", limit.to_string());
            self.producer = None;
            return Err(LogError::Unavailable(format!("{name} needs batches of at most {limit} bytes")));
        }
        self.begin()?.add_output(name)
    }

    pub(crate) fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.begin()?.send(topic, records)
    }

    /// Commits, with the offsets and under the group's standing at the time when all is delivered.
    pub(crate) fn commit(
        &mut self,
        offsets: TopicPartitionList,
        standing: impl FnOnce() -> Result<ConsumerGroupMetadata, LogError>,
    ) -> Result<(), LogError> {
        let producer = self.begin()?;
        producer.deliver(Some(PATIENCE))?;
        let Some(sent) = producer.send_offsets(offsets, standing()?) else {
            // No end has been asked for, so the next producer's start aborts the transaction.
            (self.producer, self.state) = (None, State::Starting);
            return Err(LogError::Unavailable(format!("cannot commit offsets: no answer in {PATIENCE:?}")));
        };
        sent.map_err(|error| match producer.root_cause(error.into()) {
            // Its own consumer may just have joined under a new id. A true twin fences that consumer too.
            Failure { code: Code::FencedInstanceId, reason } => LogError::Unavailable(reason),
            failure => failure.during("commit offsets"),
        })?;

        // From here on no error shows that the commit did not happen, not even a fatal one.
        self.end(|producer| producer.client.commit_transaction(PATIENCE)).map_err(|failure| {
            match failure.during("confirm the commit") {
                LogError::Unavailable(why) => LogError::Uncertain(why),
                fatal => fatal,
            }
        })
    }

    pub(crate) fn abort(&mut self) {
        if self.state == State::Open
            && let Err(failure) = self.end(|producer| producer.client.abort_transaction(ABORT_PATIENCE))
        {
            tracing::debug!("the next producer aborts the transaction: {}", failure.reason);
        }
        self.producer.take_if(|producer| producer.client.client().fatal_error().is_some());
    }

    fn begin(&mut self) -> Result<&mut Producer, LogError> {
        if self.state != State::Open {
            let producer = self.start(PATIENCE)?;
            let begun = producer.client.begin_transaction();
            begun.map_err(|error| producer.root_cause(error.into()).during("begin a transaction"))?;
            self.state = State::Open;
        }
        self.start(PATIENCE)
    }

    /// librdkafka repeats the request that ends a transaction after a lost connection, and the first copy
    /// may then arrive late and end the next one (KAFKA-17754). A new producer's epoch shuts that copy out.
    fn end(
        &mut self,
        request: impl FnOnce(&Producer) -> rdkafka::error::KafkaResult<()>,
    ) -> Result<(), Failure> {
        self.state = State::Ready;
        let Some(producer) = self.producer.take() else { return Ok(()) };
        // A lost connection raises no error. The only sign of a repeat is one debug line for each attempt.
        let (ended, attempts) =
            ffi::count_logs(producer.client.client(), self.config.log_level, c"ENDTXN", || {
                request(&producer)
            });
        ended.map_err(|error| producer.root_cause(error.into()))?;
        if attempts <= 1 {
            producer.client.context().reports().failed_delivery = None;
            self.producer = Some(producer);
        }
        Ok(())
    }
}
