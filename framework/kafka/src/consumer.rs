use std::ops::Deref;
use std::thread;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{LogError, TopicPartition};

use crate::context::Context;
use crate::error::Failure;

/// A consumer whose main queue carries events alone. Records go to queues of their own.
pub(crate) struct Consumer(BaseConsumer<Context>);

impl Consumer {
    pub(crate) fn new(config: &ClientConfig, context: Context) -> Result<Self, LogError> {
        let consumer = config.create_with_context(context);
        consumer.map(Self).map_err(|error| Failure::from(error).during("set up the Kafka client"))
    }

    pub(crate) fn unpark_this_thread_on_events(&mut self) {
        let thread = thread::current();
        self.0.set_nonempty_callback(move || thread.unpark());
    }

    /// Serves the queued events, up to and including a rebalance. Fails on an error that will not pass.
    pub(crate) fn serve_events(&self) -> Result<(), Failure> {
        let reports = || self.context().reports();
        loop {
            let served = reports().events;
            if let Some(Err(error)) = self.poll(Duration::ZERO) {
                let is_final = matches!(error, KafkaError::MessageConsumptionFatal(_));
                let failure = Failure::from(error);
                let described = reports().last_error.clone().filter(|last| last.code == failure.code);
                let failure = described.unwrap_or(failure);
                if !failure.passes() {
                    return Err(failure);
                } else if is_final {
                    return Err(Failure { code: Code::Fatal, ..failure });
                }
            }
            let reports = reports();
            if reports.events == served || reports.rebalance.is_some() {
                return Ok(());
            }
        }
    }
}

impl Deref for Consumer {
    type Target = BaseConsumer<Context>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Consumer {
    /// The wrapper would close it too, but in steps of 100 ms.
    fn drop(&mut self) {
        self.context().reports().closing = true;
        if self.close_queue().is_ok() {
            while !self.closed() {
                self.poll(Duration::from_millis(2));
            }
        }
    }
}

/// A list of partitions, each with an offset or a stand-in such as "the end".
pub(crate) fn partition_list<'a>(
    partitions: impl IntoIterator<Item = (&'a TopicPartition, rdkafka::Offset)>,
) -> Result<TopicPartitionList, Failure> {
    let mut list = TopicPartitionList::new();
    for (at, offset) in partitions {
        list.add_partition(&at.topic, at.partition.0.cast_signed()).set_offset(offset)?;
    }
    Ok(list)
}

pub(crate) fn kafka_offset(offset: tidemill_engine::log::Offset) -> rdkafka::Offset {
    rdkafka::Offset::Offset(offset.0.cast_signed())
}
