//! Fetching, on two consumers.
//!
//! A consumer has one fetch in flight per broker, and leaves a partition whose queue is full out of it. A long wait
//! for idle partitions would so hold up the busy ones, and a short one would keep an idle job busy. Each partition
//! therefore moves to the consumer that suits it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;
use tidemill_engine::log::{Batch, Cursor, LogError, Offset, Reader, TopicPartition};

use crate::KafkaSettings;
use crate::error::Failure;
use crate::fetch::{Fetch, Fetcher};
use crate::ffi::Notice;

/// How long the broker may hold a fetch. It answers as soon as there is a record.
const EAGER_WAIT: Duration = Duration::from_millis(10);
const PATIENT_WAIT: Duration = Duration::from_millis(500);

/// A partition is idle after this long without a record, and busy again well before its queue could be full.
const IDLE_AFTER: Duration = Duration::from_secs(2);
const BUSY_RECORDS: u64 = 100;
const BUSY_BYTES: usize = 64 << 10;

pub(crate) struct KafkaReader(Rc<Consumers>);

struct Consumers {
    eager: Fetcher,
    /// Made when the first partition is idle.
    patient: OnceCell<Fetcher>,
    patient_config: ClientConfig,
}

impl KafkaReader {
    pub(crate) fn new(settings: &KafkaSettings, partitions: usize, memory: usize) -> Result<Self, LogError> {
        let eager = Fetcher::new(&settings.reader(partitions, memory, EAGER_WAIT))?;
        let patient_config = settings.reader(partitions, memory, PATIENT_WAIT);
        Ok(Self(Rc::new(Consumers { eager, patient: OnceCell::new(), patient_config })))
    }
}

impl Consumers {
    fn patient(&self) -> Result<&Fetcher, LogError> {
        if let Some(patient) = self.patient.get() {
            return Ok(patient);
        }
        let patient = Fetcher::new(&self.patient_config)?;
        Ok(self.patient.get_or_init(|| patient))
    }
}

impl Reader for KafkaReader {
    fn open(&self, at: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        let fetch = self.0.eager.fetch(at, from)?;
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
        self.consumers.eager.consumer.serve_events()?;
        self.consumers.patient.get().map_or(Ok(()), |patient| patient.consumer.serve_events())?;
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
        let better = match Rc::ptr_eq(&self.fetch.consumer, &consumers.eager.consumer) {
            true if self.quiet_since.is_some_and(|since| since.elapsed() >= IDLE_AFTER) => {
                consumers.patient()?
            }
            false if records > 0 && (records + self.lag >= BUSY_RECORDS || bytes >= BUSY_BYTES) => {
                &consumers.eager
            }
            _ => return Ok(()),
        };
        self.fetch = better.fetch(&self.at, self.position)?;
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
