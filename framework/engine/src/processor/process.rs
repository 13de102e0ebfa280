use tidemill_api::BoxError;

use super::{Context, ValueContext, Wiring};
use crate::{StoreId, Stream};

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Runs `processor` on each record, with the use of these `stores`.
    ///
    /// What it puts and forwards is committed together with the record's offset. If it returns an error,
    /// or anything further on fails, all of that is undone. It is an `Fn` because state that lived in the
    /// closure could not be undone or restored. For punctuation and timers, see [`processor`](Self::processor).
    ///
    /// ```
    /// # use tidemill_api::KeyValueStore;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (payments, balances) = (Topic::new("p", Utf8, Int64), Topic::new("b", Utf8, Int64));
    /// # let app = Topology::new();
    /// let accounts = app.store("accounts", Utf8, Int64);
    /// app.stream(&payments)
    ///     .process([accounts.id()], move |context, owner, cents| {
    ///         let accounts = context.store(accounts)?;
    ///         let balance = accounts.get(&owner)?.unwrap_or(&0) + cents;
    ///         accounts.put(&owner, balance)?;
    ///         context.forward(owner, balance);
    ///         Ok(())
    ///     })
    ///     .to(&balances);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&payments, "ann", 70)?;
    /// driver.restart()?;
    /// driver.pipe(&payments, "ann", -20)?;
    /// assert_eq!(driver.get(accounts, "ann")?, Some(50));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn process<K2: 'static, V2: 'static>(
        self,
        stores: impl IntoIterator<Item = StoreId>,
        processor: impl Fn(&mut Context<'_, '_, K2, V2>, K, V) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        self.processor(stores).process(processor)
    }

    /// Like [`process`](Self::process), but what it forwards keeps the input's key, so that no aggregate or join
    /// further on has to repartition.
    ///
    /// ```
    /// # use tidemill_api::KeyValueStore;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (meters, usage) = (Topic::new("m", Utf8, Int64), Topic::new("u", Utf8, Int64));
    /// # let app = Topology::new();
    /// let last = app.store("last", Utf8, Int64);
    /// app.stream(&meters)
    ///     .process_values([last.id()], move |context, meter, reading| {
    ///         if let Some(&before) = context.store(last)?.get(meter)? {
    ///             context.forward(reading - before);
    ///         }
    ///         Ok(context.store(last)?.put(meter, reading)?)
    ///     })
    ///     .to(&usage);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&meters, "gas", 70)?;
    /// driver.pipe(&meters, "gas", 75)?;
    /// assert_eq!(driver.read(&usage)?, [("gas".into(), 5)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn process_values<V2: 'static>(
        self,
        stores: impl IntoIterator<Item = StoreId>,
        processor: impl Fn(&mut ValueContext<'_, '_, K, V2>, &K, V) -> Result<(), BoxError>
        + Send
        + Sync
        + 'static,
    ) -> Stream<'t, K, V2> {
        let (stream, outlet) = self.sibling_values();
        let wiring = Wiring::new(&self, stores, outlet);
        self.end(move |key, value, scope| wiring.run(scope, &key, |context| processor(context, &key, value)));
        stream
    }
}
