use crate::Stream;

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Shows each record to `look`, and passes it on. After a crash or a retry, it sees some records again.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (orders, copies) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&orders).inspect(|buyer, product| println!("{buyer} buys {product}")).to(&copies);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&orders, "ann", "tea")?;
    /// assert_eq!(driver.read(&copies)?.len(), 1);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn inspect(self, look: impl Fn(&K, &V) + Send + Sync + 'static) -> Self {
        self.then_same(move |key, value, outlet, scope| {
            look(&key, &value);
            outlet.push(key, value, scope)
        })
    }

    /// Hands each record to `take`, and ends the stream. After a crash or a retry, it gets some records again.
    pub fn for_each(self, take: impl Fn(K, V) + Send + Sync + 'static) {
        self.end(move |key, value, _| {
            take(key, value);
            Ok(())
        });
    }
}
