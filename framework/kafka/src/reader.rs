use std::rc::Rc;

use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer as _;
use tidemill_engine::log::{Batch, Cursor, LogError, Offset, Reader, TopicPartition};

use crate::KafkaSettings;
use crate::consumer::{Consumer, kafka_offset, partition_list};
use crate::context::Context;
use crate::error::Failure;
use crate::ffi::{Notice, PartitionQueue};

pub(crate) struct KafkaReader(Rc<Consumer>);

impl KafkaReader {
    pub(crate) fn new(settings: &KafkaSettings, partitions: usize, memory: usize) -> Result<Self, LogError> {
        Consumer::new(&settings.reader(partitions, memory), Context::warning_of_outages())
            .map(Rc::new)
            .map(Self)
    }

    fn assign(&self, at: &TopicPartition, from: Offset) -> Result<KafkaCursor, Failure> {
        // The queue is split off first, or the first records would land on the main queue.
        let queue = PartitionQueue::split(self.0.clone(), at)?;
        let assignment = partition_list([(at, kafka_offset(from))])?;
        self.0.incremental_assign(&assignment)?;
        Ok(KafkaCursor {
            consumer: self.0.clone(),
            queue,
            assignment,
            at: at.clone(),
            position: from,
            lag: 0,
        })
    }
}

impl Reader for KafkaReader {
    fn open(&self, at: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        Ok(Box::new(self.assign(at, from).map_err(|failure| failure.during(&format!("read {at}")))?))
    }
}

struct KafkaCursor {
    consumer: Rc<Consumer>,
    queue: PartitionQueue,
    assignment: TopicPartitionList,
    at: TopicPartition,
    position: Offset,
    lag: u64,
}

impl KafkaCursor {
    fn drain(&mut self, into: &mut Batch) -> Result<(), Failure> {
        self.consumer.serve_events()?;
        let before = into.len();
        let mut end = None;
        for notice in self.queue.drain(into) {
            match notice {
                Notice::End(offset) => end = Some(offset),
                // librdkafka goes on trying by itself.
                Notice::Error(failure) if failure.passes() => {
                    tracing::warn!("{}: {}", self.at, failure.reason)
                }
                Notice::Error(failure) => return Err(failure),
            }
        }
        if let Some(last) = into.iter().skip(before).next_back() {
            self.position = last.offset.next();
            self.lag = self.queue.last_known_end().0.saturating_sub(self.position.0);
        }
        // Markers and aborted records are never delivered, so only this says that they have been passed.
        if let Some(end) = end.filter(|end| *end >= self.position) {
            (self.position, self.lag) = (end, 0);
        }
        Ok(())
    }
}

impl Cursor for KafkaCursor {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        self.drain(into)
            .map_err(|failure| failure.during(&format!("read {} at offset {}", self.at, self.position.0)))
    }

    fn position(&self) -> Offset {
        self.position
    }

    fn lag(&self) -> u64 {
        self.lag
    }
}

impl Drop for KafkaCursor {
    /// Unassigning outdates what is still queued, so a later cursor on this partition does not see it.
    fn drop(&mut self) {
        if let Err(error) = self.consumer.incremental_unassign(&self.assignment) {
            tracing::debug!("cannot stop reading {}: {error}", self.at);
        }
    }
}
