//! An instance with a real state directory, whose log counts what is read of the changelog and can hold requests up.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use tempfile::TempDir;
use tidemill_engine::log::*;
use tidemill_engine::{ManualClock, Worker};

use super::*;

pub(crate) const CHANGELOG: &str = "app-totals-changelog";

pub(crate) struct Machine {
    pub(crate) dir: TempDir,
    pub(crate) clock: Arc<ManualClock>,
    pub(crate) memory: usize,
    pub(crate) log: WatchedLog,
}

#[derive(Clone)]
pub(crate) struct WatchedLog {
    pub(crate) inner: MemoryLog,
    replayed: Arc<AtomicUsize>,
    /// Asking for checkpoints waits while this is locked.
    pub(crate) gate: Arc<Mutex<()>>,
    /// How many offsets without a record the changelog ends in, and how many of them a cursor can pass.
    pub(crate) empty_tail: Arc<[AtomicU64; 2]>,
    /// The offsets of each commit.
    pub(crate) commits: Arc<Mutex<Vec<Vec<TopicPartition>>>>,
}

impl Machine {
    pub(crate) fn on(log: &MemoryLog) -> Self {
        let log = WatchedLog {
            inner: log.clone(),
            replayed: Arc::default(),
            gate: Arc::default(),
            empty_tail: Arc::default(),
            commits: Arc::default(),
        };
        Self { dir: TempDir::new().unwrap(), clock: Arc::default(), memory: JobSettings::DEFAULT_MEMORY, log }
    }

    /// Another machine, with the same time.
    pub(crate) fn neighbour(&self) -> Self {
        Self { clock: self.clock.clone(), ..Self::on(&self.log.inner) }
    }

    pub(crate) fn prepare(&self, topology: Topology) -> Result<Arc<Job>, Error> {
        let mut settings = JobSettings::new("app");
        (settings.state_dir, settings.memory) = (Some(self.dir.path().into()), self.memory);
        Job::prepare(topology, settings, Arc::new(self.log.clone()), self.clock.clone())
    }

    pub(crate) fn job(&self) -> Arc<Job> {
        self.prepare(totalling()).unwrap()
    }

    /// Starts, processes all input, and stops cleanly.
    pub(crate) fn run(&self) {
        let mut worker = Worker::join(self.job(), "a").unwrap();
        self.settle(&mut [&mut worker]);
        worker.close().unwrap();
    }

    /// Gives the workers turns until a rebalance would be over and none has work.
    pub(crate) fn settle(&self, workers: &mut [&mut Worker]) {
        for _ in 0..3 {
            for worker in workers.iter_mut() {
                while worker.step().unwrap()
                    != tidemill_engine::Step::Idle(std::time::Duration::from_millis(100))
                {
                    self.clock.advance(std::time::Duration::from_millis(1));
                    std::thread::park_timeout(std::time::Duration::from_micros(200));
                }
            }
        }
    }

    /// How many records of the changelog have been read since the last call.
    pub(crate) fn replayed(&self) -> usize {
        self.log.replayed.swap(0, Ordering::Relaxed)
    }
}

/// Keeps a sum per key, which a zero deletes.
pub(crate) fn totalling() -> Topology {
    let app = Topology::new();
    let totals = app.store("totals", Utf8, Int64);
    app.stream(&Topic::new("in", Utf8, Int64))
        .process([totals.id()], move |context, key, number| {
            let totals = context.store(totals)?;
            let sum = totals.get(&key)?.unwrap_or(&0) + number;
            if number == 0 {
                totals.delete(&key)?
            } else {
                totals.put(&key, sum)?
            }
            context.forward(key, sum);
            Ok(())
        })
        .to(&sums());
    app
}

/// Adds a number to each of these keys, which are dealt over the partitions.
pub(crate) fn add(log: &MemoryLog, keys: Range<u32>, partitions: u32, number: i64) {
    keys.for_each(|key| append_number(log, key % partitions, &key.to_string(), number));
}

/// Checks that each of so many keys has had these sums.
#[track_caller]
pub(crate) fn assert_sums(log: &MemoryLog, keys: u32, sums: &[i64]) {
    assert_eq!(by_key(read_sums(log)), (0..keys).map(|key| (key.to_string(), sums.to_vec())).collect());
}

impl Log for WatchedLog {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        self.inner.describe(topics)
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        self.inner.create(topics)
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        let mut held = self.inner.offsets(partitions)?;
        for (held, _) in held.iter_mut().zip(partitions).filter(|(_, at)| &*at.topic == CHANGELOG) {
            held.end.0 += self.empty_tail[0].load(Ordering::Relaxed);
        }
        Ok(held)
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        let found = self.inner.checkpoints(partitions);
        drop(self.gate.lock());
        found
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        self.inner.trim(before)
    }

    fn reader(&self, partitions: usize, memory: usize) -> Result<Box<dyn Reader>, LogError> {
        Ok(Box::new(Watched(self.inner.reader(partitions, memory)?, self.clone())))
    }

    fn writer(&self, topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        self.inner.writer(topics)
    }

    fn has_members(&self) -> Result<bool, LogError> {
        self.inner.has_members()
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        Ok(Box::new(Watched(self.inner.join(applicant)?, self.clone())))
    }
}

struct Watched<T>(T, WatchedLog);

impl Reader for Watched<Box<dyn Reader>> {
    fn open(&self, at: &TopicPartition, from: Offset) -> Result<Box<dyn Cursor>, LogError> {
        let cursor = self.0.open(at, from)?;
        Ok(if &*at.topic == CHANGELOG { Box::new(Watched(cursor, self.1.clone())) } else { cursor })
    }
}

impl Cursor for Watched<Box<dyn Cursor>> {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        self.0.read(into).map(|()| _ = self.1.replayed.fetch_add(into.len(), Ordering::Relaxed))
    }

    fn position(&self) -> Offset {
        Offset(self.0.position().0 + self.1.empty_tail[1].load(Ordering::Relaxed))
    }

    fn lag(&self) -> u64 {
        self.0.lag()
    }
}

impl Member for Watched<Box<dyn Member>> {
    fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        self.0.poll()
    }

    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        self.0.send(topic, records)
    }

    fn commit(&mut self, checkpoints: &[(TopicPartition, Checkpoint)]) -> Result<(), LogError> {
        self.1.commits.lock().unwrap().push(checkpoints.iter().map(|(at, _)| at.clone()).collect());
        self.0.commit(checkpoints)
    }

    fn abort(&mut self) {
        self.0.abort();
    }

    fn leave(self: Box<Self>) {
        self.0.leave();
    }
}
