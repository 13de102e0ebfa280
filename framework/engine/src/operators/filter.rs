use crate::Stream;

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Keeps the records for which `keep` holds.
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        self.then_same(move |key, value, outlet, scope| match keep(&key, &value) {
            true => outlet.push(key, value, scope),
            false => Ok(()),
        })
    }

    /// Replaces each record's value, or drops the record if `map` gives none.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (texts, numbers) = (Topic::new("texts", Utf8, Utf8), Topic::new("numbers", Utf8, Int64));
    /// # let app = Topology::new();
    /// app.stream(&texts).filter_map(|_, text| text.parse().ok()).to(&numbers);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&texts, "a", "twelve")?;
    /// driver.pipe(&texts, "b", "12")?;
    /// assert_eq!(driver.read(&numbers)?, [("b".into(), 12)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn filter_map<V2: 'static>(
        self,
        map: impl Fn(&K, V) -> Option<V2> + Send + Sync + 'static,
    ) -> Stream<'t, K, V2> {
        self.then_values(move |key, value, outlet, scope| {
            map(&key, value).map_or(Ok(()), |value| outlet.push(key, value, scope))
        })
    }
}
