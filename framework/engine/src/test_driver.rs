use std::sync::Arc;
use std::time::Duration;

use tidemill_api::codecs::Bytes;
use tidemill_api::{HeadersBuf, KeyValueStore};

use crate::log::{Partition, Record, RecordTime, TopicInfo};
use crate::{Clock, DeadLetter, Embedded, Error, ManualClock, Store, Topic, Topology};

/// Tests a topology: the real engine on the in-memory log, with a manual clock.
///
/// Each record is processed and committed before the call that pipes it returns.
/// [`Topology`] has an example.
pub struct TestDriver {
    pub(crate) engine: Embedded,
    clock: Arc<ManualClock>,
}

/// A decoded record of an output topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output<K, V> {
    /// The key.
    pub key: K,
    /// The value.
    pub value: V,
    /// The partition.
    pub partition: Partition,
    /// The timestamp.
    pub time: RecordTime,
    /// The headers.
    pub headers: HeadersBuf,
}

impl TestDriver {
    /// Starts the topology with one partition per topic.
    pub fn new(topology: Topology) -> Result<Self, Error> {
        Self::with_partitions(topology, 1)
    }

    /// Starts the topology with this many partitions per topic.
    pub fn with_partitions(topology: Topology, partitions: u32) -> Result<Self, Error> {
        let clock = Arc::new(ManualClock::default());
        let mut engine = Embedded::start_with(topology, partitions, clock.clone())?;
        // This opens the tasks, whose schedules on the wall clock count from now.
        engine.work_until_idle()?;
        Ok(Self { engine, clock })
    }

    /// Creates a topic for [`Stream::to_dynamic`](crate::Stream::to_dynamic). Those that the topology names exist already.
    pub fn create_topic(&mut self, name: &str, partitions: u32) -> Result<(), Error> {
        Ok(self.engine.log().create(&[TopicInfo::new(name, partitions)])?)
    }

    /// Processes a record, stamped with the clock's time, on the partition of its key.
    pub fn pipe<K: 'static, V: 'static>(
        &mut self,
        topic: &Topic<K, V>,
        key: impl Into<K>,
        value: impl Into<V>,
    ) -> Result<(), Error> {
        self.pipe_at(topic, key, value, self.clock.wall())
    }

    /// Processes a record with this timestamp. If the clock is behind that, it is first moved there.
    pub fn pipe_at<K: 'static, V: 'static>(
        &mut self,
        topic: &Topic<K, V>,
        key: impl Into<K>,
        value: impl Into<V>,
        time: RecordTime,
    ) -> Result<(), Error> {
        self.clock.advance(time.since(self.clock.wall()));
        let mut writer = self.engine.writer(topic)?;
        writer.send(&key.into(), &value.into(), time)?;
        writer.flush()?;
        self.engine.work_until_idle()
    }

    /// Processes bytes, with the partition, timestamp and headers that the record has.
    pub fn pipe_record(&mut self, topic: &str, record: &Record<'_>) -> Result<(), Error> {
        let mut writer = self.engine.writer(&Topic::new(topic, Bytes, Bytes))?;
        writer.send_record(record)?;
        writer.flush()?;
        self.engine.work_until_idle()
    }

    /// The keys and values written to a topic since it was last read. Each partition's are in order.
    pub fn read<K: 'static, V: 'static>(&mut self, topic: &Topic<K, V>) -> Result<Vec<(K, V)>, Error> {
        Ok(self.read_records(topic)?.into_iter().map(|output| (output.key, output.value)).collect())
    }

    /// Like [`read`](Self::read), with the records' metadata.
    pub fn read_records<K: 'static, V: 'static>(
        &mut self,
        topic: &Topic<K, V>,
    ) -> Result<Vec<Output<K, V>>, Error> {
        let mut outputs = Vec::new();
        self.engine.take(topic.name(), |record| {
            let (Record { partition, time, headers, .. }, (key, value)) = (record, topic.read(&record)?);
            outputs.push(Output { key, value, partition, time, headers: headers.into() });
            Ok::<_, Error>(())
        })?;
        Ok(outputs)
    }

    /// The dead letters since the last call.
    pub fn dead_letters(&mut self) -> Result<Vec<DeadLetter>, Error> {
        self.engine.take_dead_letters()
    }

    /// The value of a key, in whichever task has it.
    pub fn get<K: 'static, V: Clone + 'static>(
        &mut self,
        store: Store<K, V>,
        key: impl Into<K>,
    ) -> Result<Option<V>, Error> {
        let mut nodes = self.engine.job.graph.stores.iter().enumerate();
        let found = nodes.find(|(_, node)| node.id == store.id());
        let (index, node) =
            found.ok_or_else(|| Error::Topology("the store belongs to another topology".into()))?;
        let key = key.into();
        for part in
            self.engine.worker.tasks.open.iter_mut().filter_map(|task| task.stores.typed::<K, V>(index))
        {
            if let Some(value) =
                part.get(&key).map_err(|fault| Error::State { store: node.name.clone(), fault })?
            {
                return Ok(Some(value.clone()));
            }
        }
        Ok(None)
    }

    /// Moves the clock, and does what has become due, such as retrying after a passing fault.
    pub fn advance(&mut self, by: Duration) -> Result<(), Error> {
        self.clock.advance(by);
        self.engine.work_until_idle()
    }

    /// Ends the input as [`Embedded::finish`] does: all windows close.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.engine.work_until_idle()?;
        self.engine.end_input(Embedded::work_until_idle)
    }

    /// Drops all that is in memory, as a crash would, and restores the state from the changelogs.
    pub fn restart(&mut self) -> Result<(), Error> {
        self.engine.restart()
    }
}
