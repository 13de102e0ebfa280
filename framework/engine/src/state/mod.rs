//! Stores: how a topology names one, and what stands behind it.
//!
//! A task reads and changes decoded values in a cache. What is committed goes to a replica, which is a table on
//! disk with the changelog offset that it reflects. A budget decides when.

mod arena;
mod audit;
mod budget;
mod cache;
mod dial;
mod entry;
mod expiry;
mod handle;
mod order;
mod place;
mod prefetch;
mod replica;
mod restore;
mod scan;
mod schedule;
mod series;
mod series_scan;
mod slot;
mod stamped;
mod stores;
pub(crate) mod table;
mod timeline;
mod typed;
mod waiting;
mod warm;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tidemill_api::Codec;

pub(crate) use self::arena::Key;
pub(crate) use self::budget::{Budget, Keeper, Share, save_all};
pub(crate) use self::expiry::Lifetime;
pub(crate) use self::handle::{Keyed, StoreSpec};
pub(crate) use self::replica::{Direction, Generation, Lease, Replica, Shelf, Stamp, TableReader};
pub(crate) use self::restore::Restore;
pub(crate) use self::scan::prefix_end;
pub(crate) use self::schedule::{Due, Schedule};
pub(crate) use self::series::Series;
pub(crate) use self::slot::{Slot, read_delimited, write_delimited};
pub(crate) use self::stamped::{Stamped, StampedCodec};
pub(crate) use self::stores::{Marks, Stores, TaskStore};
pub(crate) use self::typed::{Shape, TypedStore};
pub(crate) use self::waiting::{Waiting, WaitingCodec};
use crate::Topology;
use crate::coding::Codecs;
use crate::topology::{StoreNode, TopicKind};

/// A handle to a named key-value store. See [`Topology::store`].
#[derive(Debug)]
pub struct Store<K, V> {
    id: StoreId,
    types: PhantomData<fn() -> (K, V)>,
}

/// A [`Store`] without its types, so that several can be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoreId(usize);

impl<K, V> Store<K, V> {
    /// The id by which to connect it to a processor.
    pub fn id(self) -> StoreId {
        self.id
    }
}

impl<K, V> Clone for Store<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Store<K, V> {}

impl Topology {
    /// Declares a store for [processors](crate::Stream::process). Each task holds its own part, on disk
    /// behind a cache.
    ///
    /// Each commit writes the keys that changed to `<application-id>-<name>-changelog`, and a task that
    /// starts reads back what its disk lacks. Keys are equal, and ordered, as their bytes are.
    /// Neither a key nor a value may be null.
    pub fn store<K: 'static, V: 'static>(
        &self,
        name: &str,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
    ) -> Store<K, V> {
        self.add_store(name, Codecs::new(key, value), None)
    }

    /// Declares a [store](Self::store) whose values expire `ttl` after the commit of their last `put`,
    /// by the wall clock. From then on they are not seen, and in time they leave the disk and the changelog.
    pub fn store_with_ttl<K: 'static, V: 'static>(
        &self,
        name: &str,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
        ttl: Duration,
    ) -> Store<K, V> {
        self.add_store(name, Codecs::new(key, value), Some(ttl))
    }

    fn add_store<K: 'static, V: 'static>(
        &self,
        name: &str,
        codecs: Codecs<K, V>,
        ttl: Option<Duration>,
    ) -> Store<K, V> {
        let spec = StoreSpec { name, kind: "values by key".into(), codecs };
        Store { id: self.declare(spec, Shape::Keyed, ttl.map(Lifetime::AfterCommit)).0, types: PhantomData }
    }

    /// Adds a store that no task holds yet, and gives its id and its index in the graph.
    pub(crate) fn declare<K: 'static, V: 'static>(
        &self,
        StoreSpec { name, kind, codecs }: StoreSpec<'_, K, V>,
        shape: Shape,
        lifetime: Option<Lifetime>,
    ) -> (StoreId, usize) {
        // Unique in the process, so that a handle cannot be mistaken for one of another topology.
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let id = StoreId(NEXT_ID.fetch_add(1, Ordering::Relaxed));

        let (own_name, formats) = (name.to_owned(), codecs.formats());
        let open = move |changelog, replica| {
            Box::new(TypedStore::new(&own_name, codecs.clone(), (shape, lifetime), changelog, replica)) as _
        };
        let mut graph = self.graph.borrow_mut();
        let changelog = graph.topic(TopicKind::Changelog, name);
        graph.stores.push(StoreNode {
            id,
            name: name.to_owned(),
            kind,
            changelog,
            formats,
            open: Box::new(open),
            user: None,
            minds_order: true,
        });
        (id, graph.stores.len() - 1)
    }
}
