use crate::coding::Codecs;
use crate::{Stream, Topic, Topology};

impl Topology {
    /// Reads several topics as one [merged](Stream::merge) stream. Each may have its own codecs.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [web, phone, orders] = ["w", "p", "o"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.streams([&web, &phone]).to(&orders);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&phone, "ann", "tea")?;
    /// assert_eq!(driver.read(&orders)?, [("ann".into(), "tea".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn streams<'a, K: 'static, V: 'static>(
        &self,
        topics: impl IntoIterator<Item = &'a Topic<K, V>>,
    ) -> Stream<'_, K, V> {
        topics.into_iter().map(|topic| self.stream(topic)).reduce(Stream::merge).unwrap_or_else(|| {
            self.mistake("a stream is read from an empty list of topics");
            // The job does not start, but what follows is built on some source.
            let codecs = Codecs { key: self.need(None, "it", "key"), value: self.need(None, "it", "value") };
            self.stream(&Topic::of("", codecs))
        })
    }
}

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Joins two streams into one. Each keeps its order.
    ///
    /// Their topics may differ in partition count, unless a store follows.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [web, phone, orders] = ["w", "p", "o"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&web).merge(app.stream(&phone)).to(&orders);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&phone, "ann", "tea")?;
    /// driver.pipe(&web, "bob", "rice")?;
    /// assert_eq!(driver.read(&orders)?.len(), 2);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn merge(self, other: Self) -> Self {
        if !self.is_of_one_topology_with(&other) {
            return self;
        }
        let (mut merged, outlet) = Self::new(self.topology, [&self.sources[..], &other.sources].concat());
        merged.keys = self.keys.merge(&other.keys);
        merged.values = self.values.clone().or_else(|| other.values.clone());
        for stream in [self, other] {
            let outlet = outlet.clone();
            stream.end(move |key, value, scope| outlet.push(key, value, scope));
        }
        merged
    }
}
