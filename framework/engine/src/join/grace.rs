//! The join of a stream and a versioned table in which records wait for the table's late updates.

use std::sync::Arc;
use std::time::Duration;

use tidemill_api::{Codec, Decoding, Encoding, Fault, SharedCodec};

use super::Kind;
use super::stream_table::Lookup;
use crate::coding::Codecs;
use crate::log::millis;
use crate::state::{Due, Schedule, Slot, StoreSpec, Waiting, WaitingCodec};
use crate::task::{Held, Scope};
use crate::topology::Outlet;
use crate::{Stream, Table};

impl<'t, K: Clone + 'static, V: Clone + 'static> Stream<'t, K, V> {
    /// Like [`join_table`](Self::join_table), but each record waits in the store `name` until the stream's timestamps
    /// have moved `grace` past its own, so that it meets updates of the table which come after it.
    ///
    /// The table must be versioned, with a history of at least `grace`. Records leave in the order of their
    /// timestamps, and one that is later than `grace` is joined at once.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let prices = Topic::new("prices", Utf8, Nullable::new(Int64));
    /// # let [sales, takings] = ["sales", "takings"].map(|name| Topic::new(name, Utf8, Int64));
    /// # let app = Topology::new();
    /// let price_list = app.versioned_table("price-list", &prices, Duration::from_secs(60));
    /// app.stream(&sales)
    ///     .join_table_with_grace("priced", &price_list, Duration::from_secs(1), |pieces, price| pieces * price)
    ///     .to(&takings);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&sales, "tea", 2, RecordTime(500))?;
    /// driver.pipe_at(&prices, "tea", 3, RecordTime(400))?;
    /// driver.pipe_at(&sales, "rice", 1, RecordTime(1500))?;
    /// assert_eq!(driver.read(&takings)?, [("tea".into(), 6)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join_table_with_grace<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        grace: Duration,
        join: impl Fn(V, V2) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.look_up_later(name, table, (Kind::Inner, grace), move |value, row| Some(join(value, row?)))
    }

    /// The same for [`left_join_table`](Self::left_join_table). A record with a null key does not wait.
    pub fn left_join_table_with_grace<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        grace: Duration,
        join: impl Fn(V, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        self.look_up_later(name, table, (Kind::Left, grace), move |value, row| Some(join(value, row)))
    }

    fn look_up_later<V2: 'static, R: 'static>(
        self,
        name: &str,
        table: &Table<'t, K, V2>,
        (kind, grace): (Kind, Duration),
        join: impl Fn(V, Option<V2>) -> Option<R> + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        if table.history.is_none_or(|history| history < grace) {
            self.topology.mistake(format!(
                "{name} has a grace of {grace:?}, so it needs a versioned table with at least that much history"
            ));
        }
        let (stream, lookup) = Lookup::new(self, name, table, kind, join);
        let codecs = stream.codecs_for(name);
        let stored = Codecs::new(Numbered(codecs.key.clone()), WaitingCodec(codecs.value.clone()));
        let spec = StoreSpec { name, kind: "records that wait for a table".into(), codecs: stored };
        let (results, outlet) = stream.sibling_values();
        let (queue, grace) = (Schedule::new(&stream, spec), millis(grace));
        let room = Arc::new(WaitingRoom { queue, grace, codecs, lookup, outlet });
        let woken = room.clone();
        stream.on_wake(move |scope| woken.release(scope));
        stream.end(move |key, value, scope| room.enter(key, value, scope));
        results
    }
}

struct WaitingRoom<K, V, V2, R, F> {
    /// Records of one millisecond are in the order of their keys, and then of their arrival.
    queue: Schedule<(K, u64), Waiting<V>>,
    grace: i64,
    codecs: Codecs<K, V>,
    lookup: Lookup<K, V, V2, F>,
    outlet: Arc<Outlet<K, R>>,
}

impl<K: Clone + 'static, V: Clone + 'static, V2: 'static, R, F> WaitingRoom<K, V, V2, R, F>
where
    F: Fn(V, Option<V2>) -> Option<R>,
{
    fn enter(&self, key: K, value: V, scope: &mut Scope<'_>) -> Result<(), Fault> {
        if !self.lookup.admits(&key, &value, scope) {
            return Ok(());
        }
        let time = scope.time;
        if self.codecs.key.is_null(&key) || time.plus(self.grace) <= self.queue.observe(scope, time)? {
            return self.lookup.join(key, value, &self.outlet, scope);
        }
        let (number, headers) = (self.queue.next_slot(scope, time).tie, scope.headers.into());
        self.queue.entry(scope, Slot::at(time), &(key, number))?.put(Waiting { headers, value })?;
        self.release(scope)
    }

    fn release(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.queue.drain(scope, self.grace, |Due { slot, key: (key, _), value: waiting }, scope| {
            let (store, headers, value) = (self.queue.0.index, waiting.headers.view(), &waiting.value);
            let held = Held { store, codecs: &self.codecs, key: &key, value, time: slot.time, headers };
            scope.release(held, |scope| self.lookup.join(key.clone(), value.clone(), &self.outlet, scope))
        })
    }
}

/// A key, then a number that tells its records apart.
struct Numbered<K>(SharedCodec<K>);

impl<K: 'static> Codec for Numbered<K> {
    type Item = (K, u64);

    fn format(&self) -> &str {
        self.0.format()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<(K, u64), Fault> {
        let (key, number) = bytes.split_last_chunk().ok_or_else(|| Fault::bad_record("it has no number"))?;
        Ok((self.0.decode(key, at)?, u64::from_be_bytes(*number)))
    }

    fn encode(&self, item: &(K, u64), out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        self.0.encode(&item.0, out, at).map(|()| out.extend_from_slice(&item.1.to_be_bytes()))
    }
}
