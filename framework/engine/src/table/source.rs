use std::sync::Arc;
use std::time::Duration;

use tidemill_api::Fault;

use super::rows::{Arrival, Keep, Rows, Version};
use super::versions::Versions;
use super::{Change, Demand, Table, View};
use crate::coding::Codecs;
use crate::state::Stamped;
use crate::{Stream, Topic, Topology};

impl Topology {
    /// Reads a topic as a table, and keeps its rows in the store `name`.
    ///
    /// A null value deletes the row, and a null key is a dead letter. Updates apply in the order of their offsets,
    /// whatever their timestamps, so none is late. Each is passed on, even if it changes nothing.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [stock, copy] = ["stock", "copy"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("in-stock", &stock).to(&copy);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&stock, "tea", 4)?;
    /// driver.pipe(&stock, "tea", None)?;
    /// assert_eq!(driver.read(&copy)?, [("tea".into(), Some(4)), ("tea".into(), None)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn table<K: 'static, V: Clone + 'static>(
        &self,
        name: &str,
        topic: &Topic<K, Option<V>>,
    ) -> Table<'_, K, V> {
        self.updates(topic).to_table(name)
    }

    /// Reads a topic as a [table](Self::table) that also knows what its rows were, for `history` back from the latest
    /// timestamp that it has seen. It has the stores `name` and `<name>-history`.
    ///
    /// A stream is [joined](Stream::join_table) with the version of its own time. An update that comes out of order
    /// takes its place among the versions and is passed on, but aggregates and joins of tables ignore it. One that is
    /// older than the history is a dead letter.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let prices = Topic::new("prices", Utf8, Nullable::new(Int64));
    /// # let [sales, takings] = ["sales", "takings"].map(|name| Topic::new(name, Utf8, Int64));
    /// # let app = Topology::new();
    /// let price_list = app.versioned_table("price-list", &prices, Duration::from_secs(3600));
    /// app.stream(&sales).join_table("priced", &price_list, |pieces, price| pieces * price).to(&takings);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&prices, "tea", 3, RecordTime(100))?;
    /// driver.pipe_at(&prices, "tea", 5, RecordTime(200))?;
    /// driver.pipe_at(&sales, "tea", 2, RecordTime(150))?;
    /// assert_eq!(driver.read(&takings)?, [("tea".into(), 6)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn versioned_table<K: 'static, V: Clone + 'static>(
        &self,
        name: &str,
        topic: &Topic<K, Option<V>>,
        history: Duration,
    ) -> Table<'_, K, V> {
        self.updates(topic).to_versioned_table(name, history)
    }

    fn updates<K: 'static, V: 'static>(&self, topic: &Topic<K, V>) -> Stream<'_, K, V> {
        let updates = self.stream(topic);
        self.graph.borrow_mut().sources[updates.sources[0].0].feeds_table = true;
        updates
    }
}

impl<'t, K: 'static, V: Clone + 'static> Stream<'t, K, Option<V>> {
    /// Takes the records as updates of a [table](Topology::table), with `None` for a deletion.
    /// The stream is first repartitioned if its keys have changed.
    pub fn to_table(self, name: &str) -> Table<'t, K, V> {
        let updates = self.by_key(name);
        let codecs = updates.codecs_for(name);
        let rows = Rows::new(&updates, name, "rows of a table", &codecs);
        updates.keep_in(rows, name, codecs)
    }

    /// The same for a [versioned table](Topology::versioned_table).
    pub fn to_versioned_table(self, name: &str, history: Duration) -> Table<'t, K, V> {
        let updates = self.by_key(name);
        let codecs = updates.codecs_for(name);
        let versions = Versions::new(&updates, name, &codecs, history);
        Table { history: Some(history), ..updates.keep_in(versions, name, codecs) }
    }

    fn keep_in(self, rows: impl Keep<K, V>, name: &str, codecs: Codecs<K, Option<V>>) -> Table<'t, K, V> {
        let (rows, old_values, name) = (Arc::new(rows), Demand::default(), name.to_owned());
        let (view, demand) = (view_of(rows.clone()), old_values.clone());
        let changes = self.then_values(move |key, new: Option<V>, outlet, scope| {
            if codecs.key.is_null(&key) {
                scope.set_aside(Fault::bad_record(format!("the table {name} takes no null key")));
                return Ok(());
            }
            let time = scope.time;
            if !outlet.is_used() {
                return rows.put(&key, Version { time, value: new }, scope).map(drop);
            }
            // Only a read could tell an insert, and a blind write is cheaper.
            let tells_old = demand.is_raised();
            let old =
                if tells_old { rows.latest(&key, scope)?.and_then(|row| row.value.clone()) } else { None };
            let is_latest = match rows.put(&key, Version { time, value: new.clone() }, scope)? {
                Arrival::TooLate => return Ok(()),
                arrival => arrival == Arrival::Latest,
            };
            outlet.push(key, Change { is_insert: tells_old && old.is_none(), new, old, is_latest }, scope)
        });
        Table::new(changes, Some(codecs.value), Some(view), old_values)
    }
}

impl<K: 'static, V: Clone + 'static> Table<'_, K, V> {
    /// Keeps the rows in the store `name`. A versioned table stays versioned.
    ///
    /// A table that is made from others has no store: its rows are worked out anew whenever a join reads them. Store
    /// them if that costs too much, or if the job says at its start that an operator needs it.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let essays = Topic::new("essays", Utf8, Nullable::new(Utf8));
    /// # let lengths = Topic::new("lengths", Utf8, Nullable::new(Int64));
    /// # let app = Topology::new();
    /// app.table("texts", &essays)
    ///     .map_values(|text| text.split_whitespace().count() as i64)
    ///     .with_value_codec(Int64)
    ///     .materialize("word-counts")
    ///     .to(&lengths);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&essays, "ann", "time and tide".to_owned())?;
    /// assert_eq!(driver.read(&lengths)?, [("ann".into(), Some(3))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn materialize(self, name: &str) -> Self {
        match self.history {
            Some(history) => self.to_stream().to_versioned_table(name, history),
            None => self.to_stream().to_table(name),
        }
    }
}

fn view_of<K: 'static, V: Clone + 'static>(rows: Arc<impl Keep<K, V>>) -> View<K, V> {
    Arc::new(move |key, time, scope| {
        let version = match time {
            Some(time) => rows.as_of(key, time, scope)?,
            None => rows.latest(key, scope)?.cloned(),
        };
        Ok(version.and_then(|Stamped { time, value }| Some(Stamped { time, value: value? })))
    })
}
