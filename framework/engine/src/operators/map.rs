use tidemill_api::BoxError;

use crate::Stream;

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Replaces each record's key and value.
    ///
    /// An aggregate or a join that follows repartitions the stream. Before a [processor](Self::process) that keeps state
    /// by the new key, call [`repartition`](Self::repartition).
    pub fn map<K2: 'static, V2: 'static>(
        self,
        map: impl Fn(K, V) -> (K2, V2) + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        self.try_map(move |key, value| Ok(map(key, value)))
    }

    /// Replaces each record's value.
    pub fn map_values<V2: 'static>(self, map: impl Fn(V) -> V2 + Send + Sync + 'static) -> Stream<'t, K, V2> {
        self.then_values(move |key, value, outlet, scope| outlet.push(key, map(value), scope))
    }

    /// Like [`map_values`](Self::map_values), but it sees the key, and it may fail as [`try_map`](Self::try_map) may.
    pub fn try_map_values<V2: 'static>(
        self,
        map: impl Fn(&K, V) -> Result<V2, BoxError> + Send + Sync + 'static,
    ) -> Stream<'t, K, V2> {
        self.then_values(move |key, value, outlet, scope| {
            let value = map(&key, value)?;
            outlet.push(key, value, scope)
        })
    }

    /// Replaces each record's key. See [`map`](Self::map).
    pub fn select_key<K2: 'static>(
        self,
        select: impl Fn(&K, &V) -> K2 + Send + Sync + 'static,
    ) -> Stream<'t, K2, V> {
        let values = self.values.clone();
        let mut stream = self.map(move |key, value| (select(&key, &value), value));
        stream.values = values;
        stream
    }

    /// Like [`map`](Self::map), but it may fail. An error makes the input a dead letter, unless it is a
    /// [`Fault`](tidemill_api::Fault) of another kind.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (texts, numbers) = (Topic::new("texts", Utf8, Utf8), Topic::new("numbers", Utf8, Int64));
    /// # let app = Topology::new();
    /// app.stream(&texts).try_map(|key, text| Ok((key, text.parse()?))).to(&numbers);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&texts, "a", "twelve")?;
    /// assert_eq!(driver.dead_letters()?[0].cause, "invalid digit found in string");
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn try_map<K2: 'static, V2: 'static>(
        self,
        map: impl Fn(K, V) -> Result<(K2, V2), BoxError> + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        self.then(move |key, value, outlet, scope| {
            let (key, value) = map(key, value)?;
            outlet.push(key, value, scope)
        })
    }
}
