use tidemill_api::Codec;

use crate::coding::Codecs;
use crate::topic::Partitioner;
use crate::topology::{SourceKind, TopicKind};
use crate::{Repartition, Stream, Topic};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Brings the records of each key to one task, through `<application-id>-<name>-repartition`.
    ///
    /// The topic gets the partition count of any topic that it shares a store with, or else the largest
    /// among this stream's sources. Its records are deleted once they are processed. A record with a null key
    /// belongs to no task, and becomes a dead letter.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (follows, followers) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&follows).map(|fan, star| (star, fan)).repartition("by-star", Utf8, Utf8).to(&followers);
    ///
    /// let mut driver = TestDriver::with_partitions(app, 3)?;
    /// driver.pipe(&follows, "ann", "bob")?;
    /// assert_eq!(driver.read(&followers)?, [("bob".into(), "ann".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn repartition(self, name: &str, key: impl Codec<Item = K>, value: impl Codec<Item = V>) -> Self {
        self.repartition_as(Repartition::new(name, key, value))
    }

    /// Sends the stream through a repartition topic, by the partitioner if there is one.
    pub(crate) fn reroute(
        self,
        name: &str,
        codecs: Codecs<K, V>,
        partitioner: Option<Partitioner<K>>,
    ) -> Self {
        let (topology, upstream) = (self.topology, self.sources.clone());
        let id = topology.graph.borrow_mut().topic(TopicKind::Repartition, name);
        let mut topic = Topic::of(name, codecs);
        topic.partitioner = partitioner;
        self.sink(id, &topic);
        topology.source(id, SourceKind::Repartitioned(upstream), &topic)
    }

    /// The stream with each key in one task, for the operator `name`. It is repartitioned if its keys have changed.
    pub(crate) fn by_key(self, name: &str) -> Self {
        if self.keys.are_at_home {
            return self;
        }
        let codecs = self.codecs_for(name);
        self.reroute(name, codecs, None)
    }
}
