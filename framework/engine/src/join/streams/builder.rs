use std::sync::Arc;

use super::JoinWindow;
use super::pairing::{Pairing, Side};
use super::unmatched::{Alone, Unmatched};
use crate::Stream;
use crate::join::placement::co_partition;
use crate::state::{Schedule, Series, StoreSpec};
use crate::topology::Outlet;

/// A join of two streams, as it is built. See [`Stream::pair_with`].
#[must_use = "a join does nothing until `inner`, `left` or `outer` is called"]
pub struct StreamJoin<'t, K, L, R> {
    name: String,
    window: JoinWindow,
    left: Input<'t, K, L>,
    right: Input<'t, K, R>,
}

struct Input<'t, K, V> {
    stream: Stream<'t, K, V>,
    late: Option<Arc<Outlet<K, V>>>,
}

impl<'t, K: Clone + 'static, L: Clone + 'static> Stream<'t, K, L> {
    /// Begins a [join](Self::join) whose late records are to be taken.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{JoinWindow, TestDriver, Topic, Topology, log::RecordTime};
    /// # let [orders, payments, paid, review] = ["o", "p", "r", "l"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&orders)
    ///     .pair_with("paid", app.stream(&payments), JoinWindow::of(Duration::from_secs(10)))
    ///     .on_late_right(|payments| payments.to(&review))
    ///     .inner(|order, payment| format!("{order} by {payment}"))
    ///     .to(&paid);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&payments, "18", "card", RecordTime(60_000))?;
    /// driver.pipe_at(&payments, "17", "cheque", RecordTime(0))?;
    /// assert_eq!(driver.read(&review)?, [("17".into(), "cheque".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn pair_with<R: Clone + 'static>(
        self,
        name: &str,
        right: Stream<'t, K, R>,
        window: JoinWindow,
    ) -> StreamJoin<'t, K, L, R> {
        let (left, right) = co_partition(name, self, right);
        let (left, right) = (Input { stream: left, late: None }, Input { stream: right, late: None });
        StreamJoin { name: name.to_owned(), window, left, right }
    }
}

impl<'t, K: Clone + 'static, L: Clone + 'static, R: Clone + 'static> StreamJoin<'t, K, L, R> {
    /// Hands `take` the left records that are too late to be kept, which then do not become dead letters.
    pub fn on_late_left(mut self, take: impl FnOnce(Stream<'t, K, L>)) -> Self {
        take(self.left.late(&self.name));
        self
    }

    /// The same for the right ones.
    pub fn on_late_right(mut self, take: impl FnOnce(Stream<'t, K, R>)) -> Self {
        take(self.right.late(&self.name));
        self
    }

    /// Ends as [`Stream::join`].
    pub fn inner<T: 'static>(self, joiner: impl Fn(&L, &R) -> T + Send + Sync + 'static) -> Stream<'t, K, T> {
        self.build(joiner, None, None)
    }

    /// Ends as [`Stream::left_join`].
    pub fn left<T: 'static>(
        self,
        joiner: impl Fn(&L, Option<&R>) -> T + Send + Sync + 'static,
    ) -> Stream<'t, K, T> {
        let both = Arc::new(joiner);
        let left = both.clone();
        self.build(move |l, r| both(l, Some(r)), Some(Box::new(move |l| left(l, None))), None)
    }

    /// Ends as [`Stream::outer_join`].
    pub fn outer<T: 'static>(
        self,
        joiner: impl Fn(Option<&L>, Option<&R>) -> T + Send + Sync + 'static,
    ) -> Stream<'t, K, T> {
        let both = Arc::new(joiner);
        let (left, right) = (both.clone(), both.clone());
        self.build(
            move |l, r| both(Some(l), Some(r)),
            Some(Box::new(move |l| left(Some(l), None))),
            Some(Box::new(move |r| right(None, Some(r)))),
        )
    }

    fn build<T: 'static>(
        self,
        joiner: impl Fn(&L, &R) -> T + Send + Sync + 'static,
        left_alone: Option<Alone<L, T>>,
        right_alone: Option<Alone<R, T>>,
    ) -> Stream<'t, K, T> {
        let Self { name, window, left, right } = self;
        let (results, outlet) = left.stream.alongside(&right.stream);
        if !left.stream.is_of_one_topology_with(&right.stream) {
            return results;
        }
        let mirrored = JoinWindow { before: window.after, after: window.before, ..window };
        let pairing = Arc::new(Pairing {
            left: left.side(&format!("{name}-left"), window, left_alone),
            right: right.side(&format!("{name}-right"), mirrored, right_alone),
            joiner,
            outlet,
        });
        if pairing.left.unmatched.is_some() {
            let pairing = pairing.clone();
            results.on_wake(move |scope| pairing.release_unmatched(scope));
        }
        let for_left = pairing.clone();
        left.stream.end(move |key, value, scope| for_left.receive_left(key, value, scope));
        right.stream.end(move |key, value, scope| pairing.receive_right(key, value, scope));
        results
    }
}

impl<'t, K: 'static, V: 'static> Input<'t, K, V> {
    fn late(&mut self, join: &str) -> Stream<'t, K, V> {
        let (stream, outlet) = self.stream.twin();
        if self.late.replace(outlet).is_some() {
            stream.topology.mistake(format!("the late records of one side of {join} are taken twice"));
        }
        stream
    }

    fn side<T>(&self, name: &str, window: JoinWindow, alone: Option<Alone<V, T>>) -> Side<K, V, T> {
        let codecs = self.stream.codecs_for(name);
        let spec = StoreSpec { name, kind: "one side of a join of streams".into(), codecs: codecs.clone() };
        let kept = Series::new(&self.stream, spec, Some(window.retention()));
        let unmatched = alone.map(|alone| {
            let (name, kind) = (&format!("{name}-unmatched"), "records with no partner yet".into());
            let waiting = Schedule::new(&self.stream, StoreSpec { name, kind, codecs: codecs.clone() });
            let wait = window.after.saturating_add(window.grace).saturating_add(1);
            Unmatched { waiting, wait, codecs: codecs.clone(), alone }
        });
        Side { name: name.to_owned(), window, codecs, kept, unmatched, late: self.late.clone() }
    }
}
