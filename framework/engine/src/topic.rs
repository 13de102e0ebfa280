use std::fmt;
use std::sync::Arc;

use tidemill_api::{BoxError, Codec, Fault};

use crate::Error;
use crate::coding::Codecs;
use crate::log::{Origin, Partition, Record, RecordTime, TopicInfo};

/// A topic's name, with the codecs of its keys and values.
///
/// ```
/// use tidemill_api::codecs::{Int64, Nullable, Utf8};
/// use tidemill_engine::Topic;
///
/// let stock: Topic<String, Option<i64>> = Topic::new("stock", Utf8, Nullable::new(Int64));
/// assert_eq!(stock.name(), "stock");
/// ```
pub struct Topic<K, V> {
    name: Arc<str>,
    pub(crate) codecs: Codecs<K, V>,
    pub(crate) partitioner: Option<Partitioner<K>>,
    timing: Option<Arc<Timing<K, V>>>,
}

/// Gives a key its partition, out of so many.
pub(crate) type Partitioner<K> = Arc<dyn Fn(&K, u32) -> Partition + Send + Sync>;

/// From a record and its timestamp in the log: the timestamp to go on with, and the time by which to merge it.
type Timing<K, V> =
    dyn Fn(&K, &V, RecordTime) -> Result<(RecordTime, Option<RecordTime>), Fault> + Send + Sync;

impl<K: 'static, V: 'static> Topic<K, V> {
    /// Names a topic. Nothing is looked up or created yet.
    pub fn new(name: &str, key: impl Codec<Item = K>, value: impl Codec<Item = V>) -> Self {
        Self::of(name, Codecs::new(key, value))
    }

    pub(crate) fn of(name: &str, codecs: Codecs<K, V>) -> Self {
        Self { name: name.into(), codecs, partitioner: None, timing: None }
    }

    /// Takes the timestamp of each record that is read from its content. `extract` is also given the one in the log.
    /// An error or a negative time makes the record a dead letter.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let (app, copies) = (Topology::new(), Topic::new("copies", Utf8, Int64));
    /// let logins = Topic::new("logins", Utf8, Int64).with_time(|_, seconds, _| Ok(RecordTime(seconds * 1000)));
    /// app.stream(&logins).to(&copies);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&logins, "ann", 12)?;
    /// assert_eq!(driver.read_records(&copies)?[0].time, RecordTime(12_000));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    #[must_use]
    pub fn with_time(
        self,
        extract: impl Fn(&K, &V, RecordTime) -> Result<RecordTime, BoxError> + Send + Sync + 'static,
    ) -> Self {
        let timing = move |key: &K, value: &V, stamped| match extract(key, value, stamped)? {
            RecordTime(time @ ..0) => Err(Fault::bad_record(format!("its time, {time}, is negative"))),
            time => Ok((time, Some(time))),
        };
        Self { timing: Some(Arc::new(timing)), ..self }
    }

    /// In place of [`with_time`](Self::with_time): records keep their timestamps, and only their order among those of
    /// other partitions goes by this time. One that has none waits for no other.
    #[must_use]
    pub fn ordered_by(self, time_of: impl Fn(&K, &V) -> Option<RecordTime> + Send + Sync + 'static) -> Self {
        Self { timing: Some(Arc::new(move |key, value, stamped| Ok((stamped, time_of(key, value))))), ..self }
    }

    /// Says that its keys are placed by this function of the key and the partition count, and not as Java's default
    /// partitioner places them. Writes follow it, and joins expect it.
    #[must_use]
    pub fn partitioned_by(self, partitioner: impl Fn(&K, u32) -> Partition + Send + Sync + 'static) -> Self {
        Self { partitioner: Some(Arc::new(partitioner)), ..self }
    }

    pub(crate) fn has_own_time(&self) -> bool {
        self.timing.is_some()
    }

    #[inline]
    pub(crate) fn times(
        &self,
        key: &K,
        value: &V,
        stamped: RecordTime,
    ) -> Result<(RecordTime, Option<RecordTime>), Fault> {
        self.timing.as_ref().map_or(Ok((stamped, Some(stamped))), |timing| timing(key, value, stamped))
    }

    /// The partition of a key with these bytes, or for a null key the one that stands for `keyless`.
    #[inline]
    pub(crate) fn route(
        &self,
        info: &TopicInfo,
        (key, bytes): (&K, Option<&[u8]>),
        keyless: Partition,
    ) -> Result<Partition, Fault> {
        match &self.partitioner {
            Some(partitioner) => info.admit_partition(partitioner(key, info.partitions)),
            None => Ok(info.route(bytes.map(|bytes| self.codecs.key.partitioned_part(bytes)), keyless)),
        }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Decodes one of its records.
    pub fn decode(&self, record: &Record<'_>) -> Result<(K, V), Fault> {
        self.codecs.decode(&self.name, record)
    }

    /// The same with an error that says where the record is.
    pub(crate) fn read(&self, record: &Record<'_>) -> Result<(K, V), Error> {
        let origin = Origin { topic: self.name(), partition: record.partition, offset: record.offset };
        self.decode(record).map_err(|fault| Error::Record { origin: origin.into_owned(), fault })
    }
}

impl<K, V> Clone for Topic<K, V> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            codecs: self.codecs.clone(),
            partitioner: self.partitioner.clone(),
            timing: self.timing.clone(),
        }
    }
}

impl<K, V> fmt::Debug for Topic<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Topic").field(&self.name).finish()
    }
}
