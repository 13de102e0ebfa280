use std::sync::Arc;
use std::thread;

use crate::log::{Log, MemoryLog, Record, TopicInfo};
use crate::topology::TopicKind;
use crate::{
    Clock, DeadLetter, Error, Extent, Job, JobSettings, SystemClock, Topic, TopicReader, TopicWriter,
    Topology, Worker,
};

const NAME: &str = "embedded";

/// A topology on the embedded log, run on the caller's thread with no broker.
///
/// Write some input, [`settle`](Self::settle), and [`take`](Self::take) the output. Records leave the log
/// once they are processed or taken, so memory depends on the state and not on the length of the input.
///
/// ```
/// # use tidemill_api::codecs::Utf8;
/// # use tidemill_engine::{Embedded, Topic, Topology, log::RecordTime};
/// # let (words, shouts) = (Topic::new("words", Utf8, Utf8), Topic::new("shouts", Utf8, Utf8));
/// let app = Topology::new();
/// app.stream(&words).map_values(|word| word.to_uppercase()).to(&shouts);
///
/// let mut job = Embedded::start(app)?;
/// let mut writer = job.writer(&words)?;
/// writer.send(&"k".into(), &"tide".into(), RecordTime(0))?;
/// writer.flush()?;
/// job.settle()?;
/// job.take(shouts.name(), |record| {
///     assert_eq!(shouts.decode(&record)?.1, "TIDE");
///     Ok::<_, Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Embedded {
    pub(crate) job: Arc<Job>,
    pub(crate) worker: Worker,
}

impl Embedded {
    /// Starts the topology with one partition per topic, so that output keeps the order of the input.
    pub fn start(topology: Topology) -> Result<Self, Error> {
        Self::start_with(topology, 1, Arc::new(SystemClock))
    }

    pub(crate) fn start_with(
        topology: Topology,
        partitions: u32,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        let log = MemoryLog::default();
        for topic in topology.graph.borrow().topics.iter().filter(|topic| topic.kind == TopicKind::External) {
            log.create(&[TopicInfo::new(&topic.full_name(NAME), partitions)])?;
        }
        // The caller still has the input, so dead letters drain nothing.
        let settings = JobSettings { check_formats: false, ..JobSettings::new(NAME) };
        let job = Job::prepare(topology, settings, Arc::new(log), clock)?;
        Ok(Self { worker: Worker::join(job.clone(), NAME)?, job })
    }

    /// A writer to one of the topology's topics.
    pub fn writer<K: 'static, V: 'static>(&self, topic: &Topic<K, V>) -> Result<TopicWriter<K, V>, Error> {
        TopicWriter::open(&*self.job.log, topic)
    }

    /// Processes and commits all that has been written, waiting out any passing fault.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.work_until_idle()?;
        while let Some(retry) = self.worker.next_retry() {
            thread::sleep(retry.saturating_duration_since(self.job.clock.now()));
            self.work_until_idle()?;
        }
        self.job.trim_sources(TopicKind::External)?;
        Ok(self.job.trim_sources(TopicKind::Repartition)?)
    }

    /// Calls `each` on the records of an output topic, and removes them from the log.
    pub fn take<E: From<Error>>(
        &mut self,
        topic: &str,
        mut each: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut reader = TopicReader::open(&*self.job.log, topic, Extent::Existing)?;
        while let Some(batch) = reader.read().map_err(Error::from)? {
            batch.iter().try_for_each(&mut each)?;
            if let Some(last) = batch.iter().next_back() {
                let at = crate::log::TopicPartition { topic: topic.into(), partition: last.partition };
                self.job.log.trim(&[(at, last.offset.next())]).map_err(Error::from)?;
            }
        }
        Ok(())
    }

    /// The dead letters since the last call.
    pub fn take_dead_letters(&mut self) -> Result<Vec<DeadLetter>, Error> {
        let (topic, mut letters) = (self.job.dead_letter_topic().to_owned(), Vec::new());
        self.take(&topic, |record| {
            letters.extend(DeadLetter::from_record(&record));
            Ok::<_, Error>(())
        })?;
        Ok(letters)
    }

    pub(crate) fn work_until_idle(&mut self) -> Result<(), Error> {
        self.worker.work_until_idle()
    }

    pub(crate) fn restart(&mut self) -> Result<(), Error> {
        self.worker = Worker::join(self.job.clone(), NAME)?;
        self.work_until_idle()
    }
}
