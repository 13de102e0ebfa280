mod cluster;
mod fate;
mod faulty_disk;
mod faulty_log;
mod process;

use self::cluster::Cluster;
pub use self::fate::Faults;
use crate::log::{MemoryLog, Record, RecordTime};
use crate::{Clock, DeadLetter, Error, Extent, Topic, TopicReader, TopicWriter, Topology};

/// The most events that follow a record.
const EVENTS_PER_RECORD: u32 = 12;

/// Tests a topology under faults: the real engine, as several instances on the in-memory log, on one thread.
///
/// The seed decides each instance's workers, memory and standby, whose turn it is, and every fault: crashes at
/// each step of a commit, refused and unanswered requests, frozen instances, lost sessions, instances that come
/// and go, disks that are emptied, damaged or full, and pauses of up to days. The same seed and input give the
/// same run. Whatever it is, the output must be what the topology gives undisturbed, in order for each key.
///
/// ```
/// # use tidemill_api::KeyValueStore;
/// # use tidemill_api::codecs::{Int64, Utf8};
/// # use tidemill_engine::{Simulator, Topic, Topology};
/// let (payments, balances) = (|| Topic::new("payments", Utf8, Int64), || Topic::new("balances", Utf8, Int64));
/// let bank = move || {
///     let app = Topology::new();
///     let accounts = app.store("accounts", Utf8, Int64);
///     app.stream(&payments())
///         .process([accounts.id()], move |context, owner, cents| {
///             let accounts = context.store(accounts)?;
///             let balance = accounts.get(&owner)?.unwrap_or(&0) + cents;
///             accounts.put(&owner, balance)?;
///             context.forward(owner, balance);
///             Ok(())
///         })
///         .to(&balances());
///     app
/// };
///
/// for seed in 0..20 {
///     let mut simulator = Simulator::new(seed, bank)?;
///     for _ in 0..100 {
///         simulator.pipe(&payments(), "ann", 1)?;
///     }
///     simulator.settle()?;
///     let seen: Vec<_> = simulator.read(&balances())?.into_iter().map(|(_, balance)| balance).collect();
///     assert_eq!(seen, Vec::from_iter(1..=100), "seed {seed}");
/// }
/// # Ok::<(), tidemill_engine::Error>(())
/// ```
pub struct Simulator(Cluster);

impl Simulator {
    /// Three instances on topics of four partitions. Each start of one calls `topology`.
    pub fn new(seed: u64, topology: impl Fn() -> Topology + 'static) -> Result<Self, Error> {
        Self::with_size(seed, 3, 4, topology)
    }

    /// This many instances, on topics of this many partitions.
    pub fn with_size(
        seed: u64,
        instances: usize,
        partitions: u32,
        topology: impl Fn() -> Topology + 'static,
    ) -> Result<Self, Error> {
        Cluster::new(seed, instances.max(1), partitions, Box::new(topology)).map(Self)
    }

    /// Appends a record to the partition of its key, and lets a few events pass.
    pub fn pipe<K: 'static, V: 'static>(
        &mut self,
        topic: &Topic<K, V>,
        key: impl Into<K>,
        value: impl Into<V>,
    ) -> Result<(), Error> {
        self.pipe_at(topic, key, value, self.0.clock.wall())
    }

    /// The same with this timestamp. If the clock is behind that, it is first moved there.
    pub fn pipe_at<K: 'static, V: 'static>(
        &mut self,
        topic: &Topic<K, V>,
        key: impl Into<K>,
        value: impl Into<V>,
        time: RecordTime,
    ) -> Result<(), Error> {
        self.0.clock.advance(time.since(self.0.clock.wall()));
        let mut writer = TopicWriter::open(self.log(), topic)?;
        writer.send(&key.into(), &value.into(), time)?;
        writer.flush()?;
        let events = self.0.random().u32(..=EVENTS_PER_RECORD);
        self.run(events)
    }

    /// Lets this many events pass: each is a step of one worker, or a fault.
    pub fn run(&mut self, events: u32) -> Result<(), Error> {
        (0..events).try_for_each(|_| self.0.event())
    }

    /// Runs without faults until all input is processed and committed. Then it stops the instances, and
    /// [checks](crate::Job::audit_state) what each has on disk. More input may follow.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.0.settle()
    }

    /// All that has been committed to a topic. Each partition's records are in order.
    pub fn read<K: 'static, V: 'static>(&self, topic: &Topic<K, V>) -> Result<Vec<(K, V)>, Error> {
        self.read_with(topic.name(), |record| topic.read(record).map(Some))
    }

    /// All dead letters that have been committed.
    pub fn dead_letters(&self) -> Result<Vec<DeadLetter>, Error> {
        self.read_with(&self.0.dead_letter_topic, |record| Ok(DeadLetter::from_record(record)))
    }

    /// The log, free of faults, for writing records as bytes or reading them with their metadata.
    pub fn log(&self) -> &MemoryLog {
        &self.0.log
    }

    /// The faults so far.
    pub fn faults(&self) -> Faults {
        self.0.faults()
    }

    fn read_with<T>(
        &self,
        topic: &str,
        convert: impl Fn(&Record<'_>) -> Result<Option<T>, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        TopicReader::open(self.log(), topic, Extent::Existing)?
            .for_each(|record| convert(&record).map(|item| all.extend(item)))?;
        Ok(all)
    }
}
