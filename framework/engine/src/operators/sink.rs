use smallvec::SmallVec;

use crate::log::{Partition, Record};
use crate::task::Delivery;
use crate::topology::{TopicId, TopicKind};
use crate::{Stream, Topic};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Writes the stream to a topic, each record to the partition that Java's partitioner gives its key.
    ///
    /// Records with a null key go to one partition per input partition, so they stay in order.
    /// A result that the topic cannot hold makes its input a dead letter.
    pub fn to(self, topic: &Topic<K, V>) {
        let id = self.topology.graph.borrow_mut().topic(TopicKind::External, topic.name());
        self.sink(id, topic);
    }

    /// Writes each record to the partitions that `choose` gives, from the record and the topic's partition count:
    /// one, several or none. A partition that the topic lacks makes the input a dead letter.
    ///
    /// For a choice by the key alone, which joins can rely on, see [`Topic::partitioned_by`].
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::Partition};
    /// # let (rules, everywhere) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&rules).to_partitions(&everywhere, |_, _, count| (0..count).map(Partition));
    ///
    /// let mut driver = TestDriver::with_partitions(app, 3)?;
    /// driver.pipe(&rules, "limit", "100")?;
    /// assert_eq!(driver.read(&everywhere)?.len(), 3);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn to_partitions<I: IntoIterator<Item = Partition>>(
        self,
        topic: &Topic<K, V>,
        choose: impl Fn(&K, &V, u32) -> I + Send + Sync + 'static,
    ) {
        let id = self.topology.graph.borrow_mut().topic(TopicKind::External, topic.name());
        let codecs = topic.codecs.clone();
        self.end(move |key, value, scope| {
            let info = &scope.job.topics[id.0];
            let mut partitions: SmallVec<[_; 8]> =
                choose(&key, &value, info.partitions).into_iter().collect();
            partitions.sort_unstable();
            partitions.dedup();
            let record = scope.encoder.record(&codecs, &info.name, (&key, &value), scope.headers)?;
            partitions.into_iter().try_for_each(|partition| {
                let partition = info.admit_partition(partition)?;
                scope.outbox.stage(id, info, &Record { partition, time: scope.time, ..record })
            })
        });
    }

    pub(crate) fn sink(self, id: TopicId, topic: &Topic<K, V>) {
        let topic = topic.clone();
        self.end(move |key, value, scope| scope.write(id, &topic, (&key, &value), Delivery::Each));
    }
}
