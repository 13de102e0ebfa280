use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::time::Duration;

use tidemill_api::{Codec, Fault};

use super::Context;
use crate::coding::Codecs;
use crate::log::{RecordTime, millis};
use crate::state::{Lifetime, Series, Shape, Slot, StoreSpec};
use crate::task::Scope;
use crate::{StoreId, Topology};

/// A handle to a named store of values by key and time. See [`Topology::window_store`].
#[derive(Debug)]
pub struct WindowStore<K, V>(StoreId, PhantomData<fn() -> (K, V)>);

impl<K, V> WindowStore<K, V> {
    /// The id by which to connect it to a processor.
    pub fn id(self) -> StoreId {
        self.0
    }
}

impl<K, V> Clone for WindowStore<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for WindowStore<K, V> {}

impl Topology {
    /// Declares a store for processors that has a value for each key and window, known by the window's start.
    ///
    /// A window expires once one that starts `retention` later has been put, under any key of the task. From then on it
    /// is not seen, and in time it leaves the disk and the changelog. Neither a key nor a value may be null.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let (payments, spent) = (Topic::new("p", Utf8, Int64), Topic::new("s", Utf8, Int64));
    /// # let app = Topology::new();
    /// let recent = app.window_store("recent", Utf8, Int64, Duration::from_secs(60));
    /// app.stream(&payments)
    ///     .process_values([recent.id()], move |context, card, cents| {
    ///         let now = context.time();
    ///         let mut recent = context.windows(recent)?;
    ///         let earlier = *recent.get(card, now)?.unwrap_or(&0);
    ///         recent.put(card, now, earlier + cents)?;
    ///         let total = recent.fetch(card, now.minus(10_000)..=now)?.map(|(_, cents)| cents).sum();
    ///         context.forward(total);
    ///         Ok(())
    ///     })
    ///     .to(&spent);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for (cents, time) in [(1, 0), (20, 8_000), (300, 15_000)] {
    ///     driver.pipe_at(&payments, "visa", cents, RecordTime(time))?;
    /// }
    /// assert_eq!(driver.read(&spent)?.pop(), Some(("visa".into(), 320)));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn window_store<K: 'static, V: 'static>(
        &self,
        name: &str,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
        retention: Duration,
    ) -> WindowStore<K, V> {
        let spec =
            StoreSpec { name, kind: "values by key and window".into(), codecs: Codecs::new(key, value) };
        WindowStore(self.declare_series(spec, retention), PhantomData)
    }

    pub(super) fn declare_series<K: 'static, V: 'static>(
        &self,
        spec: StoreSpec<'_, K, V>,
        retention: Duration,
    ) -> StoreId {
        if millis(retention) == 0 {
            self.mistake(format!("the retention of {}, {retention:?}, is under 1 ms", spec.name));
        }
        self.declare(spec, Shape::Series, Some(Lifetime::BehindClock(millis(retention) - 1))).0
    }
}

impl<'r, K, V, FixedKey> Context<'_, 'r, K, V, FixedKey> {
    /// This task's part of a window store. It is a fatal fault if the store's id was not passed to the processor.
    pub fn windows<SK: 'static, SV: 'static>(
        &mut self,
        store: WindowStore<SK, SV>,
    ) -> Result<WindowAccess<'_, 'r, SK, SV>, Fault> {
        Ok(WindowAccess { series: Series(self.connected(store.id())?), scope: self.scope })
    }
}

/// One task's part of a [`WindowStore`].
pub struct WindowAccess<'a, 'r, K, V> {
    series: Series<K, V>,
    scope: &'a mut Scope<'r>,
}

impl<K: 'static, V: 'static> WindowAccess<'_, '_, K, V> {
    /// The value of one window.
    pub fn get(&mut self, key: &K, start: RecordTime) -> Result<Option<&V>, Fault> {
        Ok(self.series.since(self.scope, key, start)?.into_value(Slot::at(start)))
    }

    /// Sets the value of one window. If that has expired, the input is set aside as a dead letter instead.
    /// A start that is negative or [far ahead](Topology::tolerate_future) is an error.
    pub fn put(&mut self, key: &K, start: RecordTime, value: V) -> Result<(), Fault> {
        self.series.put_or_set_aside(self.scope, key, Slot::at(start), value)
    }

    /// Removes one window, if it is there.
    pub fn delete(&mut self, key: &K, start: RecordTime) -> Result<(), Fault> {
        self.series.since(self.scope, key, start).map(|mut windows| windows.delete(Slot::at(start)))
    }

    /// The key's windows that start at these times, in order.
    pub fn fetch(
        &mut self,
        key: &K,
        starts: RangeInclusive<RecordTime>,
    ) -> Result<impl DoubleEndedIterator<Item = (RecordTime, &V)> + use<'_, K, V>, Fault> {
        Ok(self.series.range(self.scope, key, starts)?.map(|(slot, value)| (slot.time, value)))
    }

    /// The windows of all keys that start at these times, by start and then by key. It passes over the whole store,
    /// so it suits a punctuation and not each record.
    pub fn fetch_all(&mut self, starts: RangeInclusive<RecordTime>) -> Result<Vec<(K, RecordTime, V)>, Fault>
    where
        V: Clone,
    {
        let found = self.series.across_keys(self.scope, starts)?;
        Ok(found.into_iter().map(|(key, slot, value)| (key, slot.time, value)).collect())
    }
}
