use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::time::Duration;

use tidemill_api::{Codec, Fault};

use super::Context;
use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::state::{Series, Slot, StoreSpec};
use crate::task::Scope;
use crate::{StoreId, Topology, Window};

/// A handle to a named store of values by key and session. See [`Topology::session_store`].
#[derive(Debug)]
pub struct SessionStore<K, V>(StoreId, PhantomData<fn() -> (K, V)>);

impl<K, V> SessionStore<K, V> {
    /// The id by which to connect it to a processor.
    pub fn id(self) -> StoreId {
        self.0
    }
}

impl<K, V> Clone for SessionStore<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for SessionStore<K, V> {}

impl Topology {
    /// Declares a store for processors that has a value for each key and session. Both ends belong to a session, and
    /// sessions may overlap: merging them is up to the processor.
    ///
    /// A session expires once one that ends `retention` later has been put, under any key of the task. From then on it
    /// is not seen, and in time it leaves the disk and the changelog. Neither a key nor a value may be null.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, Window, log::RecordTime};
    /// # let (calls, clashes) = (Topic::new("calls", Utf8, Int64), Topic::new("clashes", Utf8, Int64));
    /// # let app = Topology::new();
    /// let busy = app.session_store("busy", Utf8, Int64, Duration::from_secs(3600));
    /// app.stream(&calls)
    ///     .process_values([busy.id()], move |context, line, length| {
    ///         let call = Window { start: context.time().minus(length), end: context.time() };
    ///         let mut busy = context.sessions(busy)?;
    ///         let overlapping = busy.find(line, call.start..=call.end)?.count();
    ///         busy.put(line, call, length)?;
    ///         context.forward(overlapping as i64);
    ///         Ok(())
    ///     })
    ///     .to(&clashes);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&calls, "desk", 30, RecordTime(100))?;
    /// driver.pipe_at(&calls, "desk", 50, RecordTime(140))?;
    /// assert_eq!(driver.read(&clashes)?, [("desk".into(), 0), ("desk".into(), 1)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn session_store<K: 'static, V: 'static>(
        &self,
        name: &str,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
        retention: Duration,
    ) -> SessionStore<K, V> {
        let spec =
            StoreSpec { name, kind: "values by key and session".into(), codecs: Codecs::new(key, value) };
        SessionStore(self.declare_series(spec, retention), PhantomData)
    }
}

impl<'r, K, V, FixedKey> Context<'_, 'r, K, V, FixedKey> {
    /// This task's part of a session store. It is a fatal fault if the store's id was not passed to the processor.
    pub fn sessions<SK: 'static, SV: 'static>(
        &mut self,
        store: SessionStore<SK, SV>,
    ) -> Result<SessionAccess<'_, 'r, SK, SV>, Fault> {
        Ok(SessionAccess { series: Series(self.connected(store.id())?), scope: self.scope })
    }
}

/// One task's part of a [`SessionStore`].
pub struct SessionAccess<'a, 'r, K, V> {
    series: Series<K, V>,
    scope: &'a mut Scope<'r>,
}

impl<K: 'static, V: 'static> SessionAccess<'_, '_, K, V> {
    /// The value of the session with exactly these bounds.
    pub fn get(&mut self, key: &K, session: Window) -> Result<Option<&V>, Fault> {
        Ok(self.series.since(self.scope, key, session.end)?.into_value(slot_of(session)))
    }

    /// Sets the value of one session. If that has expired, the input is set aside as a dead letter instead.
    /// Bounds that are negative, reversed or [far ahead](Topology::tolerate_future) are an error.
    pub fn put(&mut self, key: &K, session: Window, value: V) -> Result<(), Fault> {
        let (start, end) = (session.start.0, session.end.0);
        if !(0..=end).contains(&start) {
            return Err(Fault::bad_record(format!("a session cannot run from {start} to {end}")));
        }
        self.series.put_or_set_aside(self.scope, key, slot_of(session), value)
    }

    /// Removes the session with exactly these bounds, if it is there.
    pub fn delete(&mut self, key: &K, session: Window) -> Result<(), Fault> {
        self.series.since(self.scope, key, session.end).map(|mut sessions| sessions.delete(slot_of(session)))
    }

    /// The key's sessions that touch these times, by end and then by start.
    pub fn find(
        &mut self,
        key: &K,
        times: RangeInclusive<RecordTime>,
    ) -> Result<impl DoubleEndedIterator<Item = (Window, &V)> + use<'_, K, V>, Fault> {
        let (earliest_end, latest_start) = times.into_inner();
        let found = self.series.range(self.scope, key, earliest_end..=RecordTime::MAX)?;
        let sessions = found.map(|(slot, value)| (session_at(slot), value));
        Ok(sessions.filter(move |(session, _)| session.start <= latest_start))
    }

    /// The sessions of all keys that touch these times, by end, start and key. It passes over the whole store,
    /// so it suits a punctuation and not each record.
    pub fn find_all(&mut self, times: RangeInclusive<RecordTime>) -> Result<Vec<(K, Window, V)>, Fault>
    where
        V: Clone,
    {
        let found = self.series.across_keys(self.scope, *times.start()..=RecordTime::MAX)?;
        let sessions = found.into_iter().map(|(key, slot, value)| (key, session_at(slot), value));
        Ok(sessions.filter(|(_, session, _)| session.start <= *times.end()).collect())
    }
}

fn slot_of(session: Window) -> Slot {
    Slot { time: session.end, tie: session.start.0.cast_unsigned() }
}

fn session_at(slot: Slot) -> Window {
    Window { start: RecordTime(slot.tie.cast_signed()), end: slot.time }
}
