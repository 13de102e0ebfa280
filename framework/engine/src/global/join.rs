use tidemill_api::Fault;

use super::GlobalTable;
use crate::Stream;

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Joins each record with the row of a global table whose key `select` gives. Without a row there is no result.
    ///
    /// A record with a null value, or for which `select` gives no key, becomes a dead letter. Its own key may be null.
    /// The row is the latest that the instance has read, whatever the timestamps, and no record is late.
    /// A row that does not decode stops the job.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// let cities = Topic::new("cities", Utf8, Nullable::new(Utf8));
    /// let (trips, named) = (Topic::new("trips", Utf8, Utf8), Topic::new("named", Utf8, Utf8));
    ///
    /// let app = Topology::new();
    /// let by_airport = app.global_table("cities", &cities);
    /// app.stream(&trips).join_global(&by_airport, |_, airport| Some(airport.clone()), |_, city| city).to(&named);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&cities, "OSL", Some("Oslo".into()))?;
    /// driver.pipe(&trips, "ann", "OSL")?;
    /// driver.pipe(&trips, "bob", "XXX")?;
    /// assert_eq!(driver.read(&named)?, [("ann".into(), "Oslo".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join_global<K2: 'static, V2: Clone + Send + Sync + 'static, R: 'static>(
        self,
        table: &GlobalTable<'_, K2, V2>,
        select: impl Fn(&K, &V) -> Option<K2> + Send + Sync + 'static,
        join: impl Fn(V, V2) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.join_rows(table, true, select, move |value, row| Some(join(value, row?)))
    }

    /// The same, but a record with no row, or for which `select` gives no key, is joined with `None`.
    pub fn left_join_global<K2: 'static, V2: Clone + Send + Sync + 'static, R: 'static>(
        self,
        table: &GlobalTable<'_, K2, V2>,
        select: impl Fn(&K, &V) -> Option<K2> + Send + Sync + 'static,
        join: impl Fn(V, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.join_rows(table, false, select, move |value, row| Some(join(value, row)))
    }

    fn join_rows<K2: 'static, V2: Clone + Send + Sync + 'static, R: 'static>(
        self,
        table: &GlobalTable<'_, K2, V2>,
        needs_key: bool,
        select: impl Fn(&K, &V) -> Option<K2> + Send + Sync + 'static,
        join: impl Fn(V, Option<V2>) -> Option<R> + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        match std::ptr::eq(self.topology, table.topology) {
            true => self.topology.graph.borrow_mut().globals[table.index].users.extend(&self.sources),
            false => self.topology.mistake("a global table of another topology is joined in"),
        }
        let (rows, values) = (table.rows.clone(), self.values.clone());
        self.then_values(move |key, value, outlet, scope| {
            let refusal = |what| Fault::bad_record(format!("it has no {what} to join with {}", rows.name));
            if values.as_ref().is_some_and(|codec| codec.is_null(&value)) {
                scope.set_aside(refusal("value"));
                return Ok(());
            }
            let (topic, wanted) = (&rows.topic, select(&key, &value));
            let wanted =
                wanted.as_ref().map(|wanted| scope.encoder.key(&*topic.codecs.key, topic.name(), wanted));
            let row = match wanted.transpose()?.flatten() {
                Some(wanted) => rows.get(wanted)?,
                None if needs_key => {
                    scope.set_aside(refusal("key"));
                    return Ok(());
                }
                None => None,
            };
            join(value, row).map_or(Ok(()), |result| outlet.push(key, result, scope))
        })
    }
}
