use std::sync::Arc;

use tidemill_api::{Codec, Fault};

use crate::Stream;
use crate::coding::Codecs;
use crate::log::Partition;
use crate::topic::Partitioner;

/// A repartition topic with a partition count or a partitioner of its own. See [`Stream::repartition_as`].
#[must_use]
pub struct Repartition<K, V> {
    name: String,
    codecs: Codecs<K, V>,
    partitions: Option<u32>,
    partitioner: Option<Partitioner<K>>,
}

impl<K: 'static, V: 'static> Repartition<K, V> {
    /// The topic that [`Stream::repartition`] would use.
    pub fn new(name: &str, key: impl Codec<Item = K>, value: impl Codec<Item = V>) -> Self {
        Self { name: name.to_owned(), codecs: Codecs::new(key, value), partitions: None, partitioner: None }
    }

    /// Gives it this many partitions, and so what follows this many tasks. The job does not start if a topic that
    /// shares a store with it has another count.
    pub fn partitions(self, count: u32) -> Self {
        Self { partitions: Some(count), ..self }
    }

    /// Places its keys by this function of the key and the partition count.
    pub fn partitioned_by(self, partitioner: impl Fn(&K, u32) -> Partition + Send + Sync + 'static) -> Self {
        Self { partitioner: Some(Arc::new(partitioner)), ..self }
    }
}

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Like [`repartition`](Self::repartition), through a topic that is laid out as asked.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{Repartition, TestDriver, Topic, Topology, log::Partition};
    /// # let (words, placed) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Utf8));
    /// # let app = Topology::new();
    /// let by_length = Repartition::new("by-length", Utf8, Utf8)
    ///     .partitions(8)
    ///     .partitioned_by(|word, count| Partition(word.len() as u32 % count));
    /// app.stream(&words)
    ///     .repartition_as(by_length)
    ///     .process_values([], |context, _, _| {
    ///         context.forward(format!("task {}", context.origin().partition.0));
    ///         Ok(())
    ///     })
    ///     .to(&placed);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&words, "tides", "")?;
    /// assert_eq!(driver.read(&placed)?, [("tides".into(), "task 5".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn repartition_as(self, topic: Repartition<K, V>) -> Self {
        let Repartition { name, codecs, partitions, partitioner } = topic;
        if let Some(count) = partitions.filter(|&count| count == 0 || i32::try_from(count).is_err()) {
            self.topology.mistake(format!("the repartition {name} cannot have {count} partitions"));
        }
        let (keys, why) = (codecs.key.clone(), format!("the repartition {name} takes no null key"));
        let keyed = self.then_same(move |key, value, outlet, scope| {
            if !keys.is_null(&key) {
                return outlet.push(key, value, scope);
            }
            scope.set_aside(Fault::bad_record(why.as_str()));
            Ok(())
        });
        let stream = keyed.reroute(&name, codecs, partitioner);
        stream.topology.graph.borrow_mut().sources[stream.sources[0].0].partitions = partitions;
        stream
    }
}
