use crate::Stream;

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Splits the stream into the records for which `test` holds, and the rest.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [payments, refunds, charges] = ["p", "r", "c"].map(|name| Topic::new(name, Utf8, Int64));
    /// # let app = Topology::new();
    /// let (negative, rest) = app.stream(&payments).branch(|_, cents| *cents < 0);
    /// negative.to(&refunds);
    /// rest.to(&charges);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&payments, "ann", -5)?;
    /// assert_eq!((driver.read(&refunds)?.len(), driver.read(&charges)?.len()), (1, 0));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn branch(self, test: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> (Self, Self) {
        let ((matching, yes), (rest, no)) = (self.twin(), self.twin());
        self.end(move |key, value, scope| {
            if test(&key, &value) { &yes } else { &no }.push(key, value, scope)
        });
        (matching, rest)
    }
}
