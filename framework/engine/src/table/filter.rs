use std::sync::Arc;

use super::{Change, Table, View};
use crate::task::Scope;

impl<K: 'static, V: 'static> Table<'_, K, V> {
    /// Keeps the rows for which `keep` is true. An update that fails it becomes a deletion.
    ///
    /// A deletion is left out if the result had no such row, unless the table is versioned or keeps no previous values.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [stock, scarce] = ["stock", "scarce"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("in-stock", &stock).filter(|_, pieces| *pieces < 5).to(&scarce);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for pieces in [9, 2, 7, 8] {
    ///     driver.pipe(&stock, "tea", pieces)?;
    /// }
    /// assert_eq!(driver.read(&scarce)?, [("tea".into(), Some(2)), ("tea".into(), None)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        let keep = Arc::new(keep);
        let view = self.view.map(|view| {
            let keep = keep.clone();
            Arc::new(move |key: &K, time, scope: &mut Scope<'_>| {
                Ok(view(key, time, scope)?.filter(|row| keep(key, &row.value)))
            }) as View<K, V>
        });
        // To a versioned table a deletion matters even so: it ends a version that may yet come.
        let omits = self.history.is_none() && self.old_values.try_raise();
        let changes = self.changes.then_same(move |key, change, outlet, scope| {
            let [new, old] = [change.new, change.old].map(|row| row.filter(|value| keep(&key, value)));
            let had_no_row = omits && old.is_none();
            if had_no_row && new.is_none() {
                return Ok(());
            }
            outlet.push(key, Change { new, old, is_insert: change.is_insert || had_no_row, ..change }, scope)
        });
        Self { changes, view, ..self }
    }
}
