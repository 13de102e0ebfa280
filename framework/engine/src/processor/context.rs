use std::sync::Arc;

use tidemill_api::{BoxError, Fault, Headers, OrderedStore};

use super::timers::Firing;
use crate::log::{Origin, RecordTime};
use crate::state::Keyed;
use crate::task::Scope;
use crate::topology::Outlet;
use crate::{Store, StoreId, Stream};

/// What a processor has at hand for one record, timer or punctuation: its stores, the time, and the way on.
pub struct Context<'a, 'r, K, V, FixedKey = ()> {
    pub(super) scope: &'a mut Scope<'r>,
    pub(super) wiring: &'a Wiring<K, V>,
    pub(super) key: FixedKey,
    pub(super) firing: Option<Firing>,
    /// Kept from the processor, which could otherwise swallow it and leave the record half done.
    pub(super) failure: Option<Fault>,
}

/// The [`Context`] of [`Stream::process_values`], which forwards values under the input's key.
pub type ValueContext<'a, 'r, K, V> = Context<'a, 'r, K, V, &'a K>;

/// What all handlers of one processor are connected to.
pub(super) struct Wiring<K, V> {
    pub(super) outlet: Arc<Outlet<K, V>>,
    /// With their indices in the graph.
    stores: Vec<(StoreId, usize)>,
}

impl<K, V> Wiring<K, V> {
    pub(super) fn new<SK, SV>(
        input: &Stream<'_, SK, SV>,
        stores: impl IntoIterator<Item = StoreId>,
        outlet: Arc<Outlet<K, V>>,
    ) -> Self {
        let connect = |id| Some((id, input.topology.graph.borrow_mut().connect(id, &input.sources)?));
        Self { outlet, stores: stores.into_iter().filter_map(connect).collect() }
    }

    #[inline]
    pub(super) fn run<'a, 'r, FixedKey>(
        &'a self,
        scope: &'a mut Scope<'r>,
        key: FixedKey,
        handler: impl FnOnce(&mut Context<'a, 'r, K, V, FixedKey>) -> Result<(), BoxError>,
    ) -> Result<(), Fault> {
        let mut context = Context { scope, wiring: self, key, firing: None, failure: None };
        let result = handler(&mut context);
        context.failure.map_or_else(|| Ok(result?), Err)
    }
}

impl<'r, K, V, FixedKey> Context<'_, 'r, K, V, FixedKey> {
    /// This task's part of a store. It is a fatal fault if the store's id was not passed to the processor.
    #[inline]
    pub fn store<SK: 'static, SV: 'static>(
        &mut self,
        store: Store<SK, SV>,
    ) -> Result<&mut (impl OrderedStore<SK, SV> + use<SK, SV, K, V, FixedKey>), Fault> {
        Ok(self.connected::<SK, SV>(store.id())?.open(self.scope))
    }

    /// Where the input was read. For a timer or a punctuation, only the partition has a meaning.
    pub fn origin(&self) -> Origin<&'r str> {
        self.scope.origin
    }

    /// The input's timestamp, the time that a timer was set to, or the time at which a punctuation runs.
    pub fn time(&self) -> RecordTime {
        self.scope.time
    }

    /// The input's headers. A timer or a punctuation has none.
    pub fn headers(&self) -> Headers<'r> {
        self.scope.headers
    }

    /// The latest timestamp that this task has read, the input's included, if it has read any.
    pub fn stream_time(&self) -> Option<RecordTime> {
        Some(self.scope.agenda.times.stream).filter(|&time| time != RecordTime::MIN)
    }

    /// The wall clock, which is read once for a batch of records. In the test driver it is the manual clock.
    pub fn wall_time(&self) -> RecordTime {
        self.scope.agenda.wall
    }

    #[inline]
    pub(super) fn connected<SK: 'static, SV: 'static>(&self, id: StoreId) -> Result<Keyed<SK, SV>, Fault> {
        let found = self.wiring.stores.iter().find(|(connected, _)| *connected == id);
        found.map(|&(_, index)| Keyed::at(index)).ok_or_else(not_connected)
    }
}

#[cold]
fn not_connected() -> Fault {
    Fault::fatal("a processor asked for a store that it is not connected to")
        .with_help("pass the store's id to Stream::process, or the timers to Processor::on_timer")
}
