//! Calls to other systems, on a pool of threads.
//!
//! A record goes into a store, and with that it is processed: a slow call holds up no commit and no rebalance. Wakes
//! start the calls, and later forward each result and delete its record in one transaction. After a crash or an abort,
//! the calls for all that is in the store are made again.

mod backlog;
mod caller;
mod limits;
mod pool;
mod queued;
mod request;

use std::sync::Arc;

use tidemill_api::BoxError;
use tidemill_api::codecs::Int64;

use self::caller::Caller;
pub use self::limits::Calls;
use self::pool::Pool;
use self::queued::QueuedCodec;
use crate::Stream;
use crate::coding::Codecs;
use crate::state::{Keyed, StoreSpec};

impl<'t, K: Clone + Send + 'static, V: Clone + Send + 'static> Stream<'t, K, V> {
    /// Replaces each value by what a blocking `call` returns, with many calls under way at once.
    ///
    /// The calls for one key are made one after the other, and its results keep their order. Each result is written
    /// exactly once, but a call may be made again after a crash, so it should be safe to repeat. Records wait in the
    /// store `name`, for which the stream needs its codecs.
    ///
    /// An error makes the record a dead letter, unless it is a passing or a fatal [`Fault`](tidemill_api::Fault).
    /// A timeout is a passing fault, and a panic a fatal one.
    /// Null values are passed to `call`, and null keys have no order. A result has the timestamp and the headers of its
    /// record. No record is late here, but one that others overtake may be for a window that follows: see
    /// [`Calls::in_input_order`].
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{Calls, TestDriver, Topic, Topology};
    /// # fn ask_price_service(item: &str) -> std::io::Result<i64> { Ok(item.len() as i64) }
    /// let (orders, prices) = (Topic::new("orders", Utf8, Utf8), Topic::new("prices", Utf8, Int64));
    ///
    /// let app = Topology::new();
    /// let calls = Calls::at_most(16).timeout(Duration::from_secs(5));
    /// app.stream(&orders).map_async("price", calls, |_, item| Ok(ask_price_service(item)?)).to(&prices);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&orders, "ann", "tea")?;
    /// assert_eq!(driver.read(&prices)?, [("ann".into(), 3)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn map_async<R: Clone + Send + 'static>(
        self,
        name: &str,
        limits: Calls,
        call: impl Fn(&K, &V) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Stream<'t, K, R> {
        if let Some(mistake) = limits.mistake() {
            self.topology.mistake(format!("{name} {mistake}"));
        }
        let codecs = self.codecs_for(name);
        let stored = Codecs::new(Int64, QueuedCodec::new(codecs.clone()));
        let store = Keyed::new(
            &self,
            StoreSpec { name, kind: "records that wait for a call".into(), codecs: stored },
        );

        let ((stream, outlet), pool) = (self.sibling_values(), Pool::new(name, limits));
        let caller = Arc::new(Caller {
            name: name.to_owned(),
            limits,
            store,
            codecs,
            call: Arc::new(call),
            pool,
            outlet,
        });
        let woken = caller.clone();
        self.on_wake(move |scope| woken.wake(scope));
        self.end(move |key, value, scope| caller.enqueue(key, value, scope));
        stream
    }
}
