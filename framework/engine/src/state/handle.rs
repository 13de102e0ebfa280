//! How an operator declares its stores and reaches them from a record's scope.

use std::marker::PhantomData;

use tidemill_api::Fault;

use super::expiry::Lifetime;
use super::stores::Stores;
use super::typed::{Shape, TypedStore};
use crate::Stream;
use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::task::Scope;

/// What an operator says of a store that it declares.
pub(crate) struct StoreSpec<'a, K, V> {
    pub(crate) name: &'a str,
    /// What the entries mean, such as "windows of 60000 ms". State is not read under another kind than it was written.
    pub(crate) kind: String,
    pub(crate) codecs: Codecs<K, V>,
}

/// An operator's store of values by key. [`Series`](super::Series) and [`Schedule`](super::Schedule) are built on it.
pub(crate) struct Keyed<K, V> {
    pub(crate) index: usize,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K, V> Clone for Keyed<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Keyed<K, V> {}

impl<K: 'static, V: 'static> Keyed<K, V> {
    /// Declares a store for the tasks of a stream.
    pub(crate) fn new<SK, SV>(stream: &Stream<'_, SK, SV>, spec: StoreSpec<'_, K, V>) -> Self {
        Self::shaped(stream, spec, Shape::Keyed, None)
    }

    pub(super) fn shaped<SK, SV>(
        stream: &Stream<'_, SK, SV>,
        spec: StoreSpec<'_, K, V>,
        shape: Shape,
        lifetime: Option<Lifetime>,
    ) -> Self {
        let (id, index) = stream.topology.declare(spec, shape, lifetime);
        stream.topology.graph.borrow_mut().connect(id, &stream.sources);
        Self::at(index)
    }

    /// The store at this index of the graph, which must have these types.
    pub(crate) fn at(index: usize) -> Self {
        Self { index, types: PhantomData }
    }

    /// The task's part of it, which is a `KeyValueStore` and an `OrderedStore`.
    #[inline]
    pub(crate) fn open<'s>(self, scope: &'s mut Scope<'_>) -> &'s mut TypedStore<K, V> {
        self.among(scope.stores)
    }

    /// The same, for when the rest of the scope is needed meanwhile.
    #[inline]
    pub(crate) fn among(self, stores: &mut Stores) -> &mut TypedStore<K, V> {
        stores.typed(self.index).expect("an operator runs in the tasks that hold its stores")
    }

    pub(crate) fn codecs(self, scope: &mut Scope<'_>) -> Codecs<K, V> {
        self.open(scope).codecs.clone()
    }

    /// Moves the store's clock up to a record's time, and reads it.
    #[inline]
    pub(super) fn observe(self, scope: &mut Scope<'_>, time: RecordTime) -> Result<RecordTime, Fault> {
        scope.agenda.admit(time)?;
        let clock = &mut self.open(scope).dial.now.time;
        *clock = time.max(*clock);
        Ok(*clock)
    }
}
