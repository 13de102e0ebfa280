mod data_dir;

use std::sync::Arc;
use std::thread;

pub use self::data_dir::DataDir;
use crate::log::{Log, MemoryLog, Offset, Record, RecordTime, TopicPartition};
use crate::topology::TopicKind;
use crate::{
    Clock, DeadLetter, Error, Extent, Job, JobSettings, SystemClock, Topic, TopicReader, TopicWriter,
    Topology, Worker,
};

const NAME: &str = "embedded";

/// A topology on the embedded log, run on the caller's thread with no broker.
///
/// Write some input, [`settle`](Self::settle), and [`take`](Self::take) the output.
/// [`start`](Self::start) leaves nothing behind, and [`open`](Self::open) carries on from a directory.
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
    /// Nothing will read the log again, so it need not keep what the job has consumed.
    is_one_off: bool,
}

impl Embedded {
    /// Starts the topology with one partition per topic, so that output keeps the order of the input.
    ///
    /// Records leave the log once they are processed or taken, so memory does not grow with the input.
    pub fn start(topology: Topology) -> Result<Self, Error> {
        Self::start_within(topology, JobSettings::DEFAULT_MEMORY)
    }

    /// The same, with this many bytes for state. What is more goes to a temporary directory.
    pub fn start_within(topology: Topology, memory: usize) -> Result<Self, Error> {
        let settings = JobSettings { memory, ..JobSettings::new(NAME) };
        let started = Self::on(Arc::new(MemoryLog::default()), topology, settings, 1, Arc::new(SystemClock))?;
        Ok(Self { is_one_off: true, ..started })
    }

    /// Carries on from the last commit in the directory. Topics that are missing get one partition.
    ///
    /// Input and output stay in the log, unless [`trim_inputs`](Self::trim_inputs), [`take`](Self::take)
    /// or their topic's retention removes them.
    pub fn open(topology: Topology, directory: &DataDir) -> Result<Self, Error> {
        let (state_dir, memory) = (Some(directory.stores()), directory.job_memory);
        let settings = JobSettings { state_dir, memory, ..JobSettings::new(NAME) };
        Self::on(Arc::new(directory.log().clone()), topology, settings, 1, Arc::new(SystemClock))
    }

    pub(crate) fn start_with(
        topology: Topology,
        partitions: u32,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        let log = MemoryLog::default().with_clock(clock.clone());
        let settings = JobSettings { coalesce_updates: false, ..JobSettings::new(NAME) };
        Self::on(Arc::new(log), topology, settings, partitions, clock)
    }

    fn on(
        log: Arc<dyn Log>,
        topology: Topology,
        settings: JobSettings,
        partitions: u32,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        topology.create_external_topics(&*log, partitions)?;
        // The caller still has the input, so dead letters drain nothing.
        let settings = JobSettings { check_formats: false, ..settings };
        let job = Job::prepare(topology, settings, log, clock)?;
        Ok(Self { worker: Worker::join(job.clone(), NAME)?, job, is_one_off: false })
    }

    /// The log that it runs on.
    pub fn log(&self) -> &dyn Log {
        &*self.job.log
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
        if self.is_one_off {
            self.trim_inputs()?;
            self.trim_changelogs()?;
        }
        Ok(self.job.trim_sources(TopicKind::Repartition)?)
    }

    /// Settles, and ends a one-off run: all windows close, and all that is held back for a time is let go.
    ///
    /// A job that was [opened](Self::open) on a directory only settles, because its next run may add to those windows.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.settle()?;
        if self.job.settings.state_dir.is_none() { self.end_input(Self::settle) } else { Ok(()) }
    }

    /// Takes one sub-topology after another to the end of time, so that none closes what another has still to add to.
    pub(crate) fn end_input(&mut self, settle: fn(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        for plan in self.job.plans_downstream() {
            let tasks = self.worker.tasks.open.iter_mut().filter(|task| task.plan == plan);
            tasks.for_each(|task| task.drift_to(RecordTime::MAX));
            settle(self)?;
        }
        Ok(())
    }

    /// Removes the input that has been processed from the log.
    pub fn trim_inputs(&mut self) -> Result<(), Error> {
        Ok(self.job.trim_sources(TopicKind::External)?)
    }

    /// Calls `each` on the records of a topic from this offset on, and leaves them in the log.
    pub fn read<E: From<Error>>(
        &self,
        topic: &str,
        from: Offset,
        mut each: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let info = &crate::client::describe(self.log(), topic)?;
        let mut reader =
            TopicReader::open_at(self.log(), info, Extent::Existing, |_| Some(from)).map_err(Error::from)?;
        while let Some(batch) = reader.read().map_err(Error::from)? {
            batch.iter().try_for_each(&mut each)?;
        }
        Ok(())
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
                let at = TopicPartition { topic: topic.into(), partition: last.partition };
                self.job.log.trim(&[(at, last.offset.next())]).map_err(Error::from)?;
            }
        }
        Ok(())
    }

    /// The topic that bad records go to.
    pub fn dead_letter_topic(&self) -> &str {
        self.job.dead_letter_topic()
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

    /// Commits and saves the state, so that the next [`open`](Self::open) has nothing to replay.
    /// Dropping it instead is like a crash, which loses nothing that was committed.
    pub fn close(self) -> Result<(), Error> {
        self.worker.close()
    }

    fn trim_changelogs(&self) -> Result<(), Error> {
        let globals =
            self.job.graph.globals.iter().flat_map(|table| self.job.topics[table.topic.0].all_partitions());
        let partitions: Vec<_> = self.job.changelog_partitions().map(|(_, at)| at).chain(globals).collect();
        let ends = self.log().offsets(&partitions)?.into_iter().map(|held| held.end);
        Ok(self.log().trim(&partitions.into_iter().zip(ends).collect::<Vec<_>>())?)
    }

    pub(crate) fn work_until_idle(&mut self) -> Result<(), Error> {
        self.worker.work_until_idle()
    }

    pub(crate) fn restart(&mut self) -> Result<(), Error> {
        self.worker = Worker::join(self.job.clone(), NAME)?;
        self.work_until_idle()
    }
}
