use std::sync::Arc;

use tidemill_api::codecs::Int64;
use tidemill_api::{BoxError, Codec};

use super::sessions::{Merge, merging};
use super::{Sessions, WindowedTable, Windows};
use crate::aggregate::{Fold, NullValues, OnLate, fold};
use crate::{Grouped, Stream};

/// A grouped stream on its way to an aggregate in [`Windows`] or [`Sessions`].
///
/// The aggregate's clock is the latest timestamp that has reached it in its task, and survives a restart. A record is
/// late if one of its windows has closed by that clock; it is still added to the others. One with a null key is set
/// aside, and one whose timestamp is negative or far in the future is a bad record. Neither moves the clock.
#[must_use = "windows do nothing until they are aggregated"]
pub struct WindowedGroup<'t, K, V, W> {
    grouped: Grouped<'t, K, V>,
    windows: W,
    on_late: Option<OnLate<'t, K, V>>,
}

impl<'t, K: 'static, V: 'static> Grouped<'t, K, V> {
    /// Aggregates in [`Tumbling`](crate::Tumbling), [`Hopping`](crate::Hopping) or [`Sliding`](crate::Sliding) windows.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, Tumbling, log::RecordTime};
    /// # let (clicks, rates) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Int64));
    /// # let app = Topology::new();
    /// app.stream(&clicks)
    ///     .group_by_key()
    ///     .window(Tumbling::of(Duration::from_secs(1)).grace(Duration::from_millis(200)))
    ///     .count("per-second")
    ///     .on_close()
    ///     .map(|at, count| (format!("{} at {}", at.key, at.window.start.0), count))
    ///     .to(&rates);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for time in [100, 1100, 900, 1200] {
    ///     driver.pipe_at(&clicks, "ann", "/", RecordTime(time))?;
    /// }
    /// assert_eq!(driver.read(&rates)?, [("ann at 0".into(), 2)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn window(self, windows: impl Into<Windows>) -> WindowedGroup<'t, K, V, Windows> {
        WindowedGroup { grouped: self, windows: windows.into(), on_late: None }
    }

    /// Aggregates in sessions.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{Sessions, TestDriver, Topic, Topology, log::RecordTime};
    /// # let (clicks, lengths) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Int64));
    /// # let app = Topology::new();
    /// app.stream(&clicks)
    ///     .group_by_key()
    ///     .sessions(Sessions::with_gap(Duration::from_secs(1)))
    ///     .count("visits")
    ///     .on_close()
    ///     .map(|visit, _| (visit.key, visit.window.end.0 - visit.window.start.0))
    ///     .to(&lengths);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for time in [0, 700, 1500, 9000] {
    ///     driver.pipe_at(&clicks, "ann", "/", RecordTime(time))?;
    /// }
    /// assert_eq!(driver.read(&lengths)?, [("ann".into(), 1500)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn sessions(self, sessions: Sessions) -> WindowedGroup<'t, K, V, Sessions> {
        WindowedGroup { grouped: self, windows: sessions, on_late: None }
    }
}

impl<'t, K: 'static, V: 'static, W> WindowedGroup<'t, K, V, W> {
    /// Hands `build` the stream of late records, which are otherwise dead letters. Each comes once, as it was.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology, Tumbling, WindowedKey, log::RecordTime};
    /// # const SECOND: Duration = Duration::from_secs(1);
    /// # let [clicks, stragglers] = ["a", "b"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let (app, rates) = (Topology::new(), Topic::new("c", WindowedKey::time(Utf8, SECOND), Int64));
    /// app.stream(&clicks)
    ///     .group_by_key()
    ///     .window(Tumbling::of(SECOND))
    ///     .on_late(|late| late.to(&stragglers))
    ///     .count("per-second")
    ///     .on_close()
    ///     .to(&rates);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&clicks, "ann", "/", RecordTime(1000))?;
    /// driver.pipe_at(&clicks, "bob", "/cart", RecordTime(999))?;
    /// assert_eq!(driver.read(&stragglers)?, [("bob".into(), "/cart".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn on_late(self, build: impl FnOnce(Stream<'t, K, V>) + 't) -> Self {
        if self.on_late.is_some() {
            self.grouped.0.topology.mistake("on_late is called twice; call it once and clone its stream");
        }
        Self { on_late: Some(Box::new(build)), ..self }
    }
}

impl<'t, K: Clone + 'static, V: 'static> WindowedGroup<'t, K, V, Windows> {
    /// How many records each window has.
    pub fn count(self, name: &str) -> WindowedTable<'t, K, i64> {
        self.fold(name, Int64, fold::count())
    }

    /// [`Grouped::reduce`] for each window.
    pub fn reduce(
        self,
        name: &str,
        reduce: impl Fn(V, &V) -> V + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, V>
    where
        V: Clone,
    {
        let codec = self.grouped.0.value_codec_for(name);
        self.fold(name, codec, fold::reduce(reduce))
    }

    /// [`Grouped::aggregate`] for each window.
    pub fn aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        self.fold(name, codec, fold::aggregate(init, add))
    }

    /// [`Grouped::try_aggregate`] for each window. A record that fails in one is added to none.
    pub fn try_aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        self.fold(name, codec, fold::try_aggregate(init, add))
    }

    fn fold<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        fold: impl Fold<K, V, A>,
    ) -> WindowedTable<'t, K, A> {
        let feed = self.grouped.feed(name, self.windows.null_values(), fold, self.on_late);
        WindowedTable::of_windows(feed, name, codec, self.windows)
    }
}

impl<'t, K: Clone + 'static, V: 'static> WindowedGroup<'t, K, V, Sessions> {
    /// How many records each session has.
    pub fn count(self, name: &str) -> WindowedTable<'t, K, i64> {
        self.fold(name, Int64, fold::count(), merging(|| 0, |count, more| *count += more))
    }

    /// [`Grouped::reduce`] for each session. `reduce` also combines sessions that a record joins, the earlier first.
    pub fn reduce(
        self,
        name: &str,
        reduce: impl Fn(V, &V) -> V + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, V>
    where
        V: Clone,
    {
        let (codec, reduce) = (self.grouped.0.value_codec_for(name), Arc::new(reduce));
        let add = fold::reduce({
            let reduce = reduce.clone();
            move |last, value| reduce(last, value)
        });
        let merge = move |earlier, session| match earlier {
            Some(earlier) => reduce(earlier, &session),
            None => session,
        };
        self.fold(name, codec, add, Arc::new(merge))
    }

    /// [`Grouped::aggregate`] for each session. A record starts from `init()`, into which `merge` takes each session
    /// that the record reaches, the earlier first. Then the record is added.
    pub fn aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
        merge: impl Fn(&mut A, A) + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        let init = fold::shared(init);
        self.fold(name, codec, fold::aggregate(init.clone(), add), merging(init, merge))
    }

    /// Like [`aggregate`](Self::aggregate), with the `add` of [`Grouped::try_aggregate`].
    pub fn try_aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
        merge: impl Fn(&mut A, A) + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        let init = fold::shared(init);
        self.fold(name, codec, fold::try_aggregate(init.clone(), add), merging(init, merge))
    }

    fn fold<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        fold: impl Fold<K, V, A>,
        merge: Merge<A>,
    ) -> WindowedTable<'t, K, A> {
        let feed = self.grouped.feed(name, NullValues::Folded, fold, self.on_late);
        WindowedTable::of_sessions(feed, name, codec, (self.windows, merge))
    }
}
