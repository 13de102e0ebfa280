use std::sync::Arc;
use std::time::Duration;

use tidemill_api::Fault;

use crate::Table;
use crate::coding::Codecs;
use crate::log::{RecordTime, millis};
use crate::state::{Due, Keyed, Schedule, Slot, Stamped, StampedCodec, StoreSpec, Waiting, WaitingCodec};
use crate::table::{Change, View};
use crate::task::{Held, Scope};
use crate::topology::Outlet;

impl<K: Clone + 'static, V: Clone + 'static> Table<'_, K, V> {
    /// Holds a key's updates back until the timestamps have moved `wait` past the first of them, and then passes on
    /// the last. Further updates do not restart the wait, so a busy key gives one update per `wait`.
    ///
    /// An update keeps its timestamp and headers. Tombstones wait like others, and one that is more than `wait` old passes at once.
    /// A join sees what was last passed on. The stores are `<name>` and `<name>-passed`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let (clicks, counts) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.stream(&clicks).group_by_key().count("clicks").suppress("calm", Duration::from_secs(1)).to(&counts);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for time in [0, 400, 800, 1200, 1600] {
    ///     driver.pipe_at(&clicks, "ann", "/", RecordTime(time))?;
    /// }
    /// assert_eq!(driver.read(&counts)?, [("ann".into(), Some(4))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn suppress(self, name: &str, wait: Duration) -> Self {
        let Self { changes, codec, view, old_values, .. } = self;
        let value = changes.topology.need(codec.clone(), name, "value");
        let codecs = Codecs { key: changes.key_codec_for(name), value };
        let stamped = Arc::new(StampedCodec(codecs.value.clone()));
        let latest = StoreSpec {
            name,
            kind: "suppressed updates".into(),
            codecs: Codecs::new(codecs.key.clone(), WaitingCodec(stamped.clone())),
        };
        let passed = StoreSpec {
            name: &format!("{name}-passed"),
            kind: "rows behind suppressed updates".into(),
            codecs: Codecs::new(codecs.key.clone(), stamped),
        };
        let (released, outlet) = changes.twin();
        let buffer = Arc::new(Buffer {
            latest: Schedule::new(&changes, latest),
            passed: Keyed::new(&changes, passed),
            knows_rows: old_values.try_raise(),
            wait: millis(wait),
            codecs,
            outlet,
        });

        let view = view.filter(|_| buffer.knows_rows).map(|upstream| buffer.view(upstream));
        let woken = buffer.clone();
        changes.on_wake(move |scope| woken.release_due(scope));
        changes.end(move |key, change, scope| buffer.hold(&key, change, scope));
        Self::new(released, codec, view, old_values)
    }
}

struct Buffer<K, V> {
    /// The last update of each waiting key, by the time of its first.
    latest: Schedule<K, Waiting<Stamped<Option<V>>>>,
    /// For each waiting key, that time and the row as downstream knows it.
    passed: Keyed<K, Stamped<Option<V>>>,
    /// Whether the table says what a row was before its update.
    knows_rows: bool,
    wait: i64,
    codecs: Codecs<K, Option<V>>,
    outlet: Arc<Outlet<K, Change<V>>>,
}

impl<K: Clone + 'static, V: Clone + 'static> Buffer<K, V> {
    fn hold(&self, key: &K, change: Change<V>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        // An older version does not change a versioned table's row.
        if !change.is_latest {
            return Ok(());
        }
        let time = scope.time;
        self.latest.observe(scope, time)?;
        let passed = self.passed.entry(scope, key)?;
        let since = match passed.get() {
            Some(passed) => passed.time,
            None => passed.put(Stamped { time, value: change.old }).map(|()| time)?,
        };
        let update = Waiting { headers: scope.headers.into(), value: Stamped { time, value: change.new } };
        self.latest.entry(scope, Slot::at(since), key)?.put(update)?;
        self.release_due(scope)
    }

    fn release_due(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.latest.drain(scope, self.wait, |Due { key, value: update, .. }, scope| {
            let Waiting { headers, value: Stamped { time, value } } = update;
            let passed = self.passed.entry(scope, &key)?;
            let old = passed.get().and_then(|passed| passed.value.clone());
            passed.delete();
            let is_insert = self.knows_rows && old.is_none();
            let change = Change { new: value.clone(), old, is_insert, is_latest: true };
            let (store, headers) = (self.latest.0.index, headers.view());
            let held = Held { store, codecs: &self.codecs, key: &key, value: &value, time, headers };
            scope.release(held, |scope| self.outlet.push(key.clone(), change, scope))
        })
    }

    fn view(&self, upstream: View<K, V>) -> View<K, V> {
        let passed = self.passed;
        Arc::new(move |key, _, scope| match passed.entry(scope, key)?.get() {
            // Its timestamp is not known any more, and this one never decides that of a join's result.
            Some(row) => Ok(row.value.clone().map(|value| Stamped { time: RecordTime::MIN, value })),
            None => upstream(key, None, scope),
        })
    }
}
