use super::Table;

impl<K: 'static, V: PartialEq + 'static> Table<'_, K, V> {
    /// Leaves out the updates that change nothing: an equal value, whatever its timestamp, or the deletion of a row
    /// that is not there. An update that comes out of order to a versioned table always passes.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [degrees, news] = ["degrees", "news"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("temperatures", &degrees).emit_on_change().to(&news);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for reading in [20, 20, 21] {
    ///     driver.pipe(&degrees, "hall", reading)?;
    /// }
    /// assert_eq!(driver.read(&news)?, [("hall".into(), Some(20)), ("hall".into(), Some(21))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn emit_on_change(self) -> Self {
        self.need_old_values("emit_on_change");
        let changes = self.changes.filter(|_, change| !change.is_latest || change.new != change.old);
        Self { changes, ..self }
    }
}
