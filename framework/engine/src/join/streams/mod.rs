//! Joins of two streams.

mod builder;
mod pairing;
mod unmatched;
mod window;

pub use builder::StreamJoin;
pub use window::JoinWindow;

use crate::Stream;

impl<'t, K: Clone + 'static, L: Clone + 'static> Stream<'t, K, L> {
    /// Gives a result for each pair of records, one from each stream, that have equal keys and timestamps within the
    /// `window`. It has the later timestamp, and the headers of the record that came last.
    ///
    /// A record with a null key or value becomes a dead letter. A late one joins the partners that are still kept; if it
    /// is too late to be kept itself, it becomes a dead letter too, unless [`pair_with`](Self::pair_with) takes it.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{JoinWindow, TestDriver, Topic, Topology, log::RecordTime};
    /// # let [orders, payments, paid] = ["o", "p", "r"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// let window = JoinWindow::of(Duration::from_secs(10));
    /// app.stream(&orders)
    ///     .join("paid", app.stream(&payments), window, |order, payment| format!("{order} by {payment}"))
    ///     .to(&paid);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&orders, "17", "tea", RecordTime(0))?;
    /// driver.pipe_at(&payments, "17", "card", RecordTime(10_000))?;
    /// driver.pipe_at(&payments, "17", "cash", RecordTime(10_001))?;
    /// assert_eq!(driver.read(&paid)?, [("17".into(), "tea by card".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join<R: Clone + 'static, T: 'static>(
        self,
        name: &str,
        right: Stream<'t, K, R>,
        window: JoinWindow,
        joiner: impl Fn(&L, &R) -> T + Send + Sync + 'static,
    ) -> Stream<'t, K, T> {
        self.pair_with(name, right, window).inner(joiner)
    }

    /// Like [`join`](Self::join), but a record of this stream that finds no partner gives a result too, with its own
    /// timestamp, once its window and the grace have passed.
    ///
    /// It gives it at once if its key is null, or if its window has passed by the time that it comes.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{JoinWindow, TestDriver, Topic, Topology, log::RecordTime};
    /// # let [orders, payments, unpaid] = ["o", "p", "r"].map(|name| Topic::new(name, Utf8, Utf8));
    /// # let app = Topology::new();
    /// let window = JoinWindow::between(Duration::ZERO, Duration::from_secs(10));
    /// app.stream(&orders)
    ///     .left_join("paid", app.stream(&payments), window, |order, payment| payment.is_none().then(|| order.clone()))
    ///     .filter_map(|_, unpaid| unpaid)
    ///     .to(&unpaid);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe_at(&orders, "17", "tea", RecordTime(0))?;
    /// driver.pipe_at(&orders, "18", "rice", RecordTime(10_001))?;
    /// assert_eq!(driver.read(&unpaid)?, [("17".into(), "tea".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn left_join<R: Clone + 'static, T: 'static>(
        self,
        name: &str,
        right: Stream<'t, K, R>,
        window: JoinWindow,
        joiner: impl Fn(&L, Option<&R>) -> T + Send + Sync + 'static,
    ) -> Stream<'t, K, T> {
        self.pair_with(name, right, window).left(joiner)
    }

    /// Like [`left_join`](Self::left_join), for the records of both streams.
    pub fn outer_join<R: Clone + 'static, T: 'static>(
        self,
        name: &str,
        right: Stream<'t, K, R>,
        window: JoinWindow,
        joiner: impl Fn(Option<&L>, Option<&R>) -> T + Send + Sync + 'static,
    ) -> Stream<'t, K, T> {
        self.pair_with(name, right, window).outer(joiner)
    }
}
