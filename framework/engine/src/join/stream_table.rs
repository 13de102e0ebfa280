use tidemill_api::{Fault, SharedCodec};

use super::Kind;
use crate::table::View;
use crate::task::Scope;
use crate::topology::Outlet;
use crate::{Stream, Table};

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Joins each record with the table's row for its key. A record that has none gives nothing, and neither does an
    /// update of the table.
    ///
    /// A [versioned](crate::Topology::versioned_table) table is read as of the record's timestamp, which the result
    /// keeps. A record with a null key or value is a dead letter. If the stream's keys have changed, it is first
    /// repartitioned through a topic called after `name`.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let homes = Topic::new("homes", Utf8, Nullable::new(Utf8));
    /// # let [orders, parcels] = ["orders", "parcels"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// let cities = app.table("cities", &homes);
    /// app.stream(&orders).join_table("addressed", &cities, |item, city| format!("{item} to {city}")).to(&parcels);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&homes, "ann", "Oslo".to_owned())?;
    /// driver.pipe(&orders, "ann", "tea")?;
    /// driver.pipe(&orders, "bob", "rice")?;
    /// assert_eq!(driver.read(&parcels)?, [("ann".into(), "tea to Oslo".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join_table<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        join: impl Fn(V, V2) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.look_up(name, table, Kind::Inner, move |value, row| Some(join(value, row?)))
    }

    /// Like [`join_table`](Self::join_table), but a record that has no row, or a null key, is joined with `None`.
    pub fn left_join_table<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        join: impl Fn(V, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.look_up(name, table, Kind::Left, move |value, row| Some(join(value, row)))
    }

    fn look_up<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        kind: Kind,
        join: impl Fn(V, Option<V2>) -> Option<R> + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        let (stream, lookup) = Lookup::new(self, name, table, kind, join);
        stream.then_values(move |key, value, outlet, scope| match lookup.admits(&key, &value, scope) {
            true => lookup.join(key, value, outlet, scope),
            false => Ok(()),
        })
    }
}

/// What a join of a stream and a table does with one record.
pub(super) struct Lookup<K, V, V2, F> {
    name: String,
    kind: Kind,
    keys: SharedCodec<K>,
    values: Option<SharedCodec<V>>,
    rows: View<K, V2>,
    join: F,
}

impl<K: 'static, V: 'static, V2: 'static, F> Lookup<K, V, V2, F> {
    /// Also brings the stream to the table's tasks.
    pub(super) fn new<'t>(
        stream: Stream<'t, K, V>,
        name: &str,
        table: &Table<'t, K, V2>,
        kind: Kind,
        join: F,
    ) -> (Stream<'t, K, V>, Self) {
        let stream = stream.beside(&table.changes, name, name);
        for source in table.changes.sources.iter().filter(|source| !stream.sources.contains(source)) {
            table.changes.topology.graph.borrow_mut().sources[source.0].feeds_table = true;
        }
        let (keys, values) = (stream.key_codec_for(name), stream.values.clone());
        (stream, Self { name: name.to_owned(), kind, keys, values, rows: table.view_for(name), join })
    }

    /// If not, the record is set aside.
    #[inline]
    pub(super) fn admits(&self, key: &K, value: &V, scope: &mut Scope<'_>) -> bool {
        let null = if self.values.as_ref().is_some_and(|codec| codec.is_null(value)) {
            "value"
        } else if !self.kind.keeps_left() && self.keys.is_null(key) {
            "key"
        } else {
            return true;
        };
        scope.set_aside(Fault::bad_record(format!("the join {} takes no null {null}", self.name)));
        false
    }

    #[inline]
    pub(super) fn join<R>(
        &self,
        key: K,
        value: V,
        outlet: &Outlet<K, R>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault>
    where
        F: Fn(V, Option<V2>) -> Option<R>,
    {
        let row = if self.keys.is_null(&key) { None } else { (self.rows)(&key, Some(scope.time), scope)? };
        (self.join)(value, row.map(|row| row.value)).map_or(Ok(()), |result| outlet.push(key, result, scope))
    }
}
