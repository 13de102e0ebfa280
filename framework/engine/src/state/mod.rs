//! Stores: how a topology names one, and what a task needs of it.

mod memory;

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use tidemill_api::{Codec, Fault};

use self::memory::MemoryStore;
use crate::Topology;
use crate::log::{Batch, Record, TopicInfo};
use crate::topic::Codecs;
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
    /// Declares a store for [processors](crate::Stream::process). Each task holds its own part in memory.
    ///
    /// Each commit writes the keys that changed to `<application-id>-<name>-changelog`, and a task that
    /// starts reads them back. Keys are equal when their bytes are. Neither a key nor a value may be null.
    pub fn store<K: 'static, V: 'static>(
        &self,
        name: &str,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
    ) -> Store<K, V> {
        // Unique in the process, so that a handle cannot be mistaken for one of another topology.
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let id = StoreId(NEXT_ID.fetch_add(1, Ordering::Relaxed));

        let (key_format, value_format) = (key.format().to_owned(), value.format().to_owned());
        let codecs = Codecs::new(key, value);
        let open = move |changelog: TopicInfo| Box::new(MemoryStore::new(codecs.clone(), changelog)) as _;
        let mut graph = self.graph.borrow_mut();
        let changelog = graph.topic(TopicKind::Changelog, name);
        let (name, open) = (name.to_owned(), Box::new(open));
        graph.stores.push(StoreNode { id, name, changelog, key_format, value_format, open, user: None });
        Store { id, types: PhantomData }
    }
}

/// One task's part of a store, as the task sees it. Changes can be taken back at two levels: those of
/// the current record, and all since the last commit.
pub(crate) trait TaskStore: Any {
    /// Applies a record of the changelog.
    fn restore(&mut self, record: &Record<'_>) -> Result<(), Fault>;

    /// Hints that the keys of these records are about to be looked up, as in most jobs they are.
    fn warm(&self, records: &Batch);

    /// Makes the changes so far final as far as [`TaskStore::undo`] goes.
    fn begin_record(&mut self);

    /// Takes back the changes since [`TaskStore::begin_record`].
    fn undo(&mut self);

    /// The changelog record, but for its partition and time, of the `index`th key changed since the last commit.
    fn change(&mut self, index: usize) -> Option<Result<Record<'_>, Fault>>;

    /// Called when the changes have been committed.
    fn commit(&mut self);

    /// Takes back all changes since the last commit.
    fn roll_back(&mut self);

    /// About how much memory and changelog the changes since the last commit take.
    fn uncommitted_bytes(&self) -> usize;

    fn is_empty(&self) -> bool;
}

/// The stores of one task, each at its index in the graph.
#[derive(Default)]
pub(crate) struct Stores {
    slots: Vec<Option<Box<dyn TaskStore>>>,
    /// Those that the current record has asked for. The others need not hear of it.
    in_use: Vec<usize>,
}

impl Stores {
    pub(crate) fn insert(&mut self, index: usize, store: Box<dyn TaskStore>) {
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        self.slots[index] = Some(store);
    }

    pub(crate) fn get(&mut self, index: usize) -> Option<&mut dyn TaskStore> {
        self.slots.get_mut(index)?.as_deref_mut()
    }

    #[inline]
    pub(crate) fn typed<K: 'static, V: 'static>(&mut self, index: usize) -> Option<&mut MemoryStore<K, V>> {
        let store = (self.slots.get_mut(index)?.as_deref_mut()? as &mut dyn Any)
            .downcast_mut::<MemoryStore<K, V>>()?;
        if !self.in_use.contains(&index) {
            self.in_use.push(index);
            store.begin_record();
        }
        Some(store)
    }

    #[inline]
    pub(crate) fn begin_record(&mut self) {
        self.in_use.clear();
    }

    pub(crate) fn undo_record(&mut self) {
        for index in self.in_use.drain(..) {
            self.slots[index].iter_mut().for_each(|store| store.undo());
        }
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut dyn TaskStore)> {
        self.slots.iter_mut().enumerate().filter_map(|(index, slot)| Some((index, slot.as_deref_mut()?)))
    }
}
