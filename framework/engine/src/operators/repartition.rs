use tidemill_api::Codec;

use crate::Stream;
use crate::topic::Codecs;
use crate::topology::{SourceKind, TopicKind};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Brings the records of each key to one task, through `<application-id>-<name>-repartition`.
    ///
    /// The topic gets the partition count of any topic that it shares a store with, or else the largest
    /// among this stream's sources. Its records are deleted once they are processed.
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
        let (topology, upstream, codecs) = (self.topology, self.sources.clone(), Codecs::new(key, value));
        let topic = topology.graph.borrow_mut().topic(TopicKind::Repartition, name);
        self.sink(topic, codecs.clone());
        topology.source(topic, SourceKind::Repartitioned(upstream), codecs)
    }
}
