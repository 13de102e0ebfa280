use std::sync::Arc;

use super::{Change, Demand, Table, View};
use crate::state::Stamped;
use crate::task::Scope;

impl<'t, K: 'static, V: 'static> Table<'t, K, V> {
    /// Replaces each row's value. A deletion passes without a call of `map`.
    ///
    /// The result has no store, so `map` is called again when a join reads a row or an aggregate subtracts one.
    /// It must give the same each time; if it may not, [`materialize`](Self::materialize) the result.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [euros, cents] = ["euros", "cents"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("prices", &euros).map_values(|price| price * 100).to(&cents);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&euros, "tea", 3)?;
    /// assert_eq!(driver.read(&cents)?, [("tea".into(), Some(300))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn map_values<V2: 'static>(self, map: impl Fn(V) -> V2 + Send + Sync + 'static) -> Table<'t, K, V2> {
        self.map_rows(move |_, value| map(value))
    }

    /// Like [`map_values`](Self::map_values), with a look at the key.
    pub fn map_rows<V2: 'static>(
        self,
        map: impl Fn(&K, V) -> V2 + Send + Sync + 'static,
    ) -> Table<'t, K, V2> {
        let map = Arc::new(map);
        let view = self.view.map(|view| {
            let map = map.clone();
            Arc::new(move |key: &K, time, scope: &mut Scope<'_>| {
                Ok(view(key, time, scope)?.map(|row| Stamped { time: row.time, value: map(key, row.value) }))
            }) as View<K, V2>
        });
        let old_values = Demand::passed_to(&[&self.old_values]);
        let demand = old_values.clone();
        let changes = self.changes.then_values(move |key, change, outlet, scope| {
            let Change { new, old, is_insert, is_latest } = change;
            let [new, old] = [new, old.filter(|_| demand.is_raised())].map(|row| Some(map(&key, row?)));
            outlet.push(key, Change { new, old, is_insert, is_latest }, scope)
        });
        Table { history: self.history, ..Table::new(changes, None, view, old_values) }
    }
}
