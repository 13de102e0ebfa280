//! Writing and reading a topic from outside a job.

use std::thread;
use std::time::{Duration, Instant};

use tidemill_api::Headers;

use crate::coding::Encoder;
use crate::log::{Batch, Cursor, Log, LogError, Offset, Partition, Record, RecordTime, TopicInfo, Writer};
use crate::{Error, Topic};

pub(crate) fn describe(log: &dyn Log, topic: &str) -> Result<TopicInfo, Error> {
    log.describe(&[topic])?.pop().flatten().ok_or_else(|| Error::MissingTopic(topic.to_owned()))
}

/// Appends records to a topic. Nothing is sure to be stored until [`TopicWriter::flush`] returns.
pub struct TopicWriter<K, V> {
    topic: Topic<K, V>,
    encoder: Encoder,
    queue: Queue,
}

struct Queue {
    info: TopicInfo,
    writer: Box<dyn Writer>,
    batch: Batch,
}

const QUEUE_RECORDS: usize = 1024;
const QUEUE_BYTES: usize = 1 << 20;

impl<K: 'static, V: 'static> TopicWriter<K, V> {
    /// Opens a topic that exists.
    pub fn open(log: &dyn Log, topic: &Topic<K, V>) -> Result<Self, Error> {
        let info = describe(log, topic.name())?;
        let writer = log.writer(std::slice::from_ref(&info))?;
        let queue = Queue { info, writer, batch: Batch::default() };
        Ok(Self { topic: topic.clone(), encoder: Encoder::default(), queue })
    }

    /// Sends a record to the partition of its key. Those without a key all go to the first, in order.
    pub fn send(&mut self, key: &K, value: &V, time: RecordTime) -> Result<(), Error> {
        let encoded =
            self.encoder.record(&self.topic.codecs, self.topic.name(), (key, value), Headers::default());
        let record = encoded.map_err(Error::Unwritable)?;
        let partition = self.topic.route(&self.queue.info, (key, record.key), Partition(0));
        self.queue.push(&Record { partition: partition.map_err(Error::Unwritable)?, time, ..record })
    }

    /// Sends bytes as they are, to the partition that the record names.
    pub fn send_record(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.queue.push(record)
    }

    /// Returns once all that was sent is stored.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.queue.hand_over()?;
        Ok(self.queue.writer.flush()?)
    }
}

impl Queue {
    fn push(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.info.admit(record).map_err(Error::Unwritable)?;
        self.batch.push(record);
        if self.batch.len() >= QUEUE_RECORDS || self.batch.size() >= QUEUE_BYTES {
            self.hand_over()?;
        }
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), LogError> {
        let sent = self.writer.send(&self.info.name, &self.batch);
        self.batch.clear();
        sent
    }
}

/// How far a [`TopicReader`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// To where the topic ended when the reader was opened.
    Existing,
    /// For ever.
    Endless,
}

/// Reads the committed records of a topic, outside any group. Each partition comes in order.
pub struct TopicReader {
    topic: String,
    /// Each unfinished partition, and where it ends.
    cursors: Vec<(Box<dyn Cursor>, Offset)>,
    batch: Batch,
    last_progress: Option<Instant>,
}

/// Longer than a dead writer's transaction holds readers up under the default timeout of Kafka's clients.
const STALL_LIMIT: Duration = Duration::from_secs(90);
const READ_AHEAD_BYTES: usize = 32 << 20;
const WAIT: Duration = Duration::from_millis(100);

impl TopicReader {
    /// Opens a topic that exists, at its beginning.
    pub fn open(log: &dyn Log, topic: &str, extent: Extent) -> Result<Self, Error> {
        Ok(Self::open_at(log, &describe(log, topic)?, extent, |_| None)?)
    }

    pub(crate) fn open_at(
        log: &dyn Log,
        topic: &TopicInfo,
        extent: Extent,
        from: impl Fn(Partition) -> Option<Offset>,
    ) -> Result<Self, LogError> {
        let partitions: Vec<_> = topic.all_partitions().collect();
        let reader = log.reader(partitions.len(), READ_AHEAD_BYTES)?;
        let mut cursors = Vec::new();
        for (at, held) in partitions.iter().zip(log.offsets(&partitions)?) {
            let start = from(at.partition).map_or(held.start, |from| from.max(held.start));
            let end = if extent == Extent::Existing { held.end } else { Offset(u64::MAX) };
            if start < end {
                cursors.push((reader.open(at, start)?, end));
            }
        }
        let last_progress = (extent == Extent::Existing).then(Instant::now);
        Ok(Self { topic: topic.name.to_string(), cursors, batch: Batch::default(), last_progress })
    }

    /// The next records, all of one partition; none if none came for a moment; `None` at the end.
    pub fn read(&mut self) -> Result<Option<&Batch>, LogError> {
        self.batch.clear();
        if self.cursors.is_empty() {
            return Ok(None);
        }
        for _ in 0..self.cursors.len() {
            if self.read_next_partition()? {
                self.last_progress = self.last_progress.map(|_| Instant::now());
                return Ok(Some(&self.batch));
            }
        }
        if self.last_progress.is_some_and(|time| time.elapsed() > STALL_LIMIT) {
            let problem = "its broker is away, or a transaction on it stays open";
            return Err(LogError::Unavailable(format!(
                "{} gave nothing for {STALL_LIMIT:?}: {problem}",
                self.topic
            )));
        }
        thread::park_timeout(WAIT);
        Ok(Some(&self.batch))
    }

    /// Calls `each` on every record that is left.
    pub fn for_each<E: From<LogError>>(
        mut self,
        mut each: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(batch) = self.read()? {
            batch.iter().try_for_each(&mut each)?;
        }
        Ok(())
    }

    /// Reads no more of the partition that the last records came from.
    pub(crate) fn skip_rest_of_partition(&mut self) {
        if let Some((_, end)) = self.cursors.last_mut() {
            *end = Offset(0);
        }
    }

    /// Gives the next partition its turn, and says whether it moved. The one that had its turn goes last.
    fn read_next_partition(&mut self) -> Result<bool, LogError> {
        if self.cursors.pop_if(|(cursor, end)| cursor.position() >= *end).is_some() {
            return Ok(true);
        }
        let (cursor, end) = &mut self.cursors[0];
        let before = cursor.position();
        cursor.read(&mut self.batch)?;
        self.batch.truncate_at(*end);
        let moved = cursor.position() > before;
        self.cursors.rotate_left(1);
        Ok(moved)
    }
}
