//! Fetching, on two consumers.
//!
//! A consumer has one fetch in flight per broker, and leaves a partition whose queue is full out of it. A long wait
//! for idle partitions would so hold up the busy ones, and a short one would keep an idle job busy. Each partition
//! therefore moves to the consumer that suits it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer as _;
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{Batch, Cursor, LogError, Offset, Reader, TopicPartition};

use crate::KafkaSettings;
use crate::consumer::{Consumer, kafka_offset, partition_list};
use crate::context::Context;
use crate::error::Failure;
use crate::ffi::{Notice, PartitionQueue};

/// How long the broker may hold a fetch. It answers as soon as there is a record.
const EAGER_WAIT: Duration = Duration::from_millis(10);
const PATIENT_WAIT: Duration = Duration::from_millis(500);

/// A partition is idle after this long without a record, and busy again well before its queue could be full.
const IDLE_AFTER: Duration = Duration::from_secs(2);
const BUSY_RECORDS: u64 = 100;
const BUSY_BYTES: usize = 64 << 10;

pub(crate) struct KafkaReader(Rc<Consumers>);

struct Consumers {
    eager: Rc<Consumer>,
    /// Made when the first partition is idle.
    patient: OnceCell<Rc<Consumer>>,
    patient_config: ClientConfig,
}

impl KafkaReader {
    pub(crate) fn new(settings: &KafkaSettings, partitions: usize, memory: usize) -> Result<Self, LogError> {
        let eager =
            Consumer::new(&settings.reader(partitions, memory, EAGER_WAIT), Context::warning_of_outages())?;
        let patient_config = settings.reader(partitions, memory, PATIENT_WAIT);
        Ok(Self(Rc::new(Consumers { eager: Rc::new(eager), patient: OnceCell::new(), patient_config })))
    }
}

impl Consumers {
    fn patient(&self) -> Result<&Rc<Consumer>, LogError> {
        if let Some(patient) = self.patient.get() {
            return Ok(patient);
        }
        let patient = Consumer::new(&self.patient_config, Context::warning_of_outages())?;
        Ok(self.patient.get_or_init(|| Rc::new(patient)))
    }
}

impl Reader for KafkaReader {
    fn open(&self, at: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        let fetch = Fetch::start(&self.0.eager, at, from)?;
        Ok(Box::new(KafkaCursor {
            fetch,
            consumers: self.0.clone(),
            at: at.clone(),
            position: from,
            lag: 0,
            quiet_since: None,
        }))
    }
}

/// One partition's assignment to one consumer.
struct Fetch {
    consumer: Rc<Consumer>,
    queue: PartitionQueue,
    assignment: TopicPartitionList,
}

impl Fetch {
    fn start(consumer: &Rc<Consumer>, at: &TopicPartition, from: Offset) -> Result<Self, LogError> {
        let start = || {
            // The queue is split off first, or the first records would land on the main queue.
            let queue = PartitionQueue::split(consumer.clone(), at)?;
            let assignment = partition_list([(at, kafka_offset(from))])?;
            consumer.incremental_assign(&assignment)?;
            Ok(Self { consumer: consumer.clone(), queue, assignment })
        };
        start().map_err(|failure: Failure| failure.during(&format!("read {at}")))
    }
}

impl Drop for Fetch {
    /// Unassigning outdates what is still queued, so a later fetch of this partition does not see it.
    fn drop(&mut self) {
        if let Err(error) = self.consumer.incremental_unassign(&self.assignment) {
            tracing::debug!("cannot stop reading: {error}");
        }
    }
}

struct KafkaCursor {
    fetch: Fetch,
    consumers: Rc<Consumers>,
    at: TopicPartition,
    position: Offset,
    lag: u64,
    quiet_since: Option<Instant>,
}

impl KafkaCursor {
    fn drain(&mut self, into: &mut Batch) -> Result<(), Failure> {
        self.consumers.eager.serve_events()?;
        self.consumers.patient.get().map_or(Ok(()), |patient| patient.serve_events())?;
        let before = into.len();
        let mut end = None;
        for notice in self.fetch.queue.drain(into) {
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
            self.lag = self.fetch.queue.last_known_end().0.saturating_sub(self.position.0);
        }
        // Markers and aborted records are never delivered, so only this says that they have been passed.
        if let Some(end) = end.filter(|end| *end >= self.position) {
            (self.position, self.lag) = (end, 0);
        }
        Ok(())
    }

    fn change_consumer(&mut self, records: u64, bytes: usize) -> Result<(), LogError> {
        let consumers = &self.consumers;
        self.quiet_since = self.quiet_since.or_else(|| Some(Instant::now())).filter(|_| records == 0);
        let better = match Rc::ptr_eq(&self.fetch.consumer, &consumers.eager) {
            true if self.quiet_since.is_some_and(|since| since.elapsed() >= IDLE_AFTER) => {
                consumers.patient()?
            }
            false if records > 0 && (records + self.lag >= BUSY_RECORDS || bytes >= BUSY_BYTES) => {
                &consumers.eager
            }
            _ => return Ok(()),
        };
        self.fetch = Fetch::start(better, &self.at, self.position)?;
        Ok(())
    }
}

impl Cursor for KafkaCursor {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        let (records, bytes) = (into.len(), into.size());
        self.drain(into)
            .map_err(|failure| failure.during(&format!("read {} at offset {}", self.at, self.position.0)))?;
        self.change_consumer((into.len() - records) as u64, into.size() - bytes)
    }

    fn position(&self) -> Offset {
        self.position
    }

    fn lag(&self) -> u64 {
        self.lag
    }
}
