use std::sync::{Arc, OnceLock};

use tidemill_api::{Fault, SharedCodec};

use super::{Keys, SourceId, Topology, WakeNode};
use crate::task::Scope;

/// Records of keys `K` and values `V`, on their way through a [`Topology`].
///
/// An operator consumes its stream. To use one twice, clone it: each record is then cloned too.
/// Unless an operator says otherwise, its results keep the timestamp and the headers of its input.
#[must_use = "a stream does nothing until it reaches a topic or a processor"]
pub struct Stream<'t, K, V> {
    pub(crate) topology: &'t Topology,
    /// The sources whose tasks run this part of the stream.
    pub(crate) sources: Vec<SourceId>,
    pub(crate) keys: Keys<K>,
    pub(crate) values: Option<SharedCodec<V>>,
    outlet: Arc<Outlet<K, V>>,
}

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// A stream, and the outlet through which it is fed.
    pub(crate) fn new(topology: &'t Topology, sources: Vec<SourceId>) -> (Self, Arc<Outlet<K, V>>) {
        let outlet = Arc::new(Outlet { next: OnceLock::new(), tee: OnceLock::new() });
        (Self { topology, sources, keys: Keys::default(), values: None, outlet: outlet.clone() }, outlet)
    }

    /// Another stream of the same tasks, with new keys and values.
    pub(crate) fn sibling<K2: 'static, V2: 'static>(&self) -> (Stream<'t, K2, V2>, Arc<Outlet<K2, V2>>) {
        Stream::new(self.topology, self.sources.clone())
    }

    /// Another stream of the same tasks and keys.
    pub(crate) fn sibling_values<V2: 'static>(&self) -> (Stream<'t, K, V2>, Arc<Outlet<K, V2>>) {
        let (stream, outlet) = self.sibling();
        (Stream { keys: self.keys.clone(), ..stream }, outlet)
    }

    /// Another stream of the same tasks, keys and values.
    pub(crate) fn twin(&self) -> (Self, Arc<Outlet<K, V>>) {
        let (stream, outlet) = self.sibling_values();
        (Self { values: self.values.clone(), ..stream }, outlet)
    }

    /// Puts both streams into the same tasks, and gives a stream of those with the keys of this one.
    pub(crate) fn alongside<K2, V2, R: 'static>(
        &self,
        other: &Stream<'_, K2, V2>,
    ) -> (Stream<'t, K, R>, Arc<Outlet<K, R>>) {
        let (mut stream, outlet) = self.sibling_values();
        if self.is_of_one_topology_with(other) {
            stream.sources.extend(other.sources.iter().filter(|source| !self.sources.contains(source)));
            self.topology.graph.borrow_mut().run_together(&stream.sources);
        }
        (stream, outlet)
    }

    /// If not, that is noted as a mistake.
    pub(crate) fn is_of_one_topology_with<K2, V2>(&self, other: &Stream<'_, K2, V2>) -> bool {
        let is_one = std::ptr::eq(self.topology, other.topology);
        if !is_one {
            self.topology.mistake("a stream of another topology is merged or joined in");
        }
        is_one
    }

    /// Has each of the stream's tasks call `wake` between records: when it starts, and when its
    /// [`Agenda`](crate::task::Agenda) says so. A task's wakes run together, upstream first, so one may find nothing to
    /// do. Each time it must ask again for what it still waits for. A bad record that it returns stops the job.
    pub(crate) fn on_wake(&self, wake: impl Fn(&mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static) {
        let node = WakeNode { sources: self.sources.clone(), wake: Box::new(wake) };
        self.topology.graph.borrow_mut().wakes.push(node);
    }

    /// Shows each record to `watcher`, after earlier watchers and clones, and before it goes on.
    pub(crate) fn watch(
        &self,
        watcher: impl Fn(&K, &V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static,
    ) {
        let mut free = &self.outlet.tee;
        while let Some(taken) = free.get() {
            free = &taken.more;
        }
        free.get_or_init(|| Box::new(Tee { watcher: Box::new(watcher), more: OnceLock::new() }));
    }

    /// Hands each record to `operator`. All tasks share it, which is why it can keep state in stores alone.
    pub(crate) fn end(
        self,
        operator: impl Fn(K, V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static,
    ) {
        self.outlet.next.get_or_init(|| Box::new(operator));
    }

    /// The general operator, on which the others are built.
    pub(crate) fn then<K2: 'static, V2: 'static>(
        self,
        operator: impl Fn(K, V, &Outlet<K2, V2>, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        let (stream, outlet) = self.sibling();
        self.end(move |key, value, scope| operator(key, value, &outlet, scope));
        stream
    }

    /// The same for one that passes keys on unchanged.
    pub(crate) fn then_values<V2: 'static>(
        self,
        operator: impl Fn(K, V, &Outlet<K, V2>, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Stream<'t, K, V2> {
        Stream { keys: self.keys.clone(), ..self.then(operator) }
    }

    /// The same for one that passes records on unchanged.
    pub(crate) fn then_same(
        self,
        operator: impl Fn(K, V, &Outlet<K, V>, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Self {
        Self { values: self.values.clone(), ..self.then_values(operator) }
    }
}

/// Each record goes to the clones, in the order in which they were made, and then to the original.
impl<K: Clone + 'static, V: Clone + 'static> Clone for Stream<'_, K, V> {
    fn clone(&self) -> Self {
        let (stream, outlet) = self.twin();
        self.watch(move |key, value, scope| outlet.push(key.clone(), value.clone(), scope));
        stream
    }
}

type Operator<K, V> = dyn Fn(K, V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync;
type Watcher<K, V> = dyn Fn(&K, &V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync;

/// Where an operator puts its results. What follows is plugged in later, once.
pub(crate) struct Outlet<K, V> {
    next: OnceLock<Box<Operator<K, V>>>,
    tee: OnceLock<Box<Tee<K, V>>>,
}

struct Tee<K, V> {
    watcher: Box<Watcher<K, V>>,
    more: OnceLock<Box<Self>>,
}

impl<K, V> Outlet<K, V> {
    /// Whether anything follows. If not, an operator may spare itself making results.
    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.next.get().is_some() || self.tee.get().is_some()
    }

    #[inline]
    pub(crate) fn push(&self, key: K, value: V, scope: &mut Scope<'_>) -> Result<(), Fault> {
        if let Some(tee) = self.tee.get() {
            tee.push(&key, &value, scope)?;
        }
        self.next.get().map_or(Ok(()), |next| next(key, value, scope))
    }
}

impl<K, V> Tee<K, V> {
    fn push(&self, key: &K, value: &V, scope: &mut Scope<'_>) -> Result<(), Fault> {
        (self.watcher)(key, value, scope)?;
        self.more.get().map_or(Ok(()), |more| more.push(key, value, scope))
    }
}
