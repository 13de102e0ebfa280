use crate::Stream;

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Replaces each record by any number of records. If one of them fails further on, none has any effect.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (lines, words) = (Topic::new("lines", Utf8, Utf8), Topic::new("words", Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&lines)
    ///     .flat_map(|book, line| line.split(' ').map(|word| (word.to_owned(), book.clone())).collect::<Vec<_>>())
    ///     .to(&words);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&lines, "tides", "ebb and flow")?;
    /// assert_eq!(driver.read(&words)?.len(), 3);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn flat_map<K2: 'static, V2: 'static, I: IntoIterator<Item = (K2, V2)>>(
        self,
        expand: impl Fn(K, V) -> I + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        self.then(move |key, value, outlet, scope| {
            expand(key, value).into_iter().try_for_each(|(key, value)| outlet.push(key, value, scope))
        })
    }

    /// Replaces each record by one for each of these values, under the same key.
    pub fn flat_map_values<V2: 'static, I: IntoIterator<Item = V2>>(
        self,
        expand: impl Fn(V) -> I + Send + Sync + 'static,
    ) -> Stream<'t, K, V2>
    where
        K: Clone,
    {
        self.then_values(move |key, value, outlet, scope| {
            expand(value).into_iter().try_for_each(|value| outlet.push(key.clone(), value, scope))
        })
    }
}
