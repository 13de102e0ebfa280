use tidemill_api::{BoxError, Fault, Headers, OrderedStore};

use crate::log::{Origin, RecordTime};
use crate::task::Scope;
use crate::topology::Outlet;
use crate::{Store, StoreId, Stream};

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Runs `processor` on each record, with the use of these `stores`.
    ///
    /// What it puts and forwards is committed together with the record's offset. If it returns an error,
    /// or anything further on fails, all of that is undone. It is an `Fn` because state that lived in the
    /// closure could not be undone or restored.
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
        let connect = |id| Some((id, self.topology.graph.borrow_mut().connect(id, &self.sources)?));
        let stores: Vec<_> = stores.into_iter().filter_map(connect).collect();
        self.then(move |key, value, outlet, scope| {
            let mut context = Context { scope, outlet, stores: &stores, failure: None };
            let result = processor(&mut context, key, value);
            context.failure.map_or_else(|| Ok(result?), Err)
        })
    }
}

/// What a processor has at hand for one record: its stores, the record's metadata, and the way on.
pub struct Context<'a, 'r, K, V> {
    scope: &'a mut Scope<'r>,
    outlet: &'a Outlet<K, V>,
    stores: &'a [(StoreId, usize)],
    /// Kept from the processor, which could otherwise swallow it and leave the record half done.
    failure: Option<Fault>,
}

impl<'r, K, V> Context<'_, 'r, K, V> {
    /// Sends a record down the stream, with the input's timestamp and headers.
    #[inline]
    pub fn forward(&mut self, key: K, value: V) {
        if self.failure.is_none() {
            self.failure = self.outlet.push(key, value, self.scope).err();
        }
    }

    /// This task's part of a store. It is a fatal fault if the store was not passed to [`Stream::process`].
    #[inline]
    pub fn store<SK: 'static, SV: 'static>(
        &mut self,
        store: Store<SK, SV>,
    ) -> Result<&mut (impl OrderedStore<SK, SV> + use<SK, SV, K, V>), Fault> {
        let connected = self.stores.iter().find(|(id, _)| *id == store.id());
        connected.and_then(|&(_, index)| self.scope.stores.typed(index)).ok_or_else(|| {
            Fault::fatal("a processor asked for a store that it is not connected to")
                .with_help("pass the store's id to Stream::process")
        })
    }

    /// Where the input was read.
    pub fn origin(&self) -> Origin<&'r str> {
        self.scope.origin
    }

    /// The input's timestamp.
    pub fn time(&self) -> RecordTime {
        self.scope.time
    }

    /// The input's headers.
    pub fn headers(&self) -> Headers<'r> {
        self.scope.headers
    }
}
