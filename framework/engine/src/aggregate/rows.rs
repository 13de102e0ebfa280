use std::sync::Arc;

use tidemill_api::{Fault, SharedCodec};

use super::{Aggregator, Step, Updates};
use crate::coding::Codecs;
use crate::state::{Keyed, Stamped, StampedCodec, StoreSpec};
use crate::task::Scope;
use crate::window::Late;
use crate::{Stream, Table};

/// One aggregate for each key.
pub(crate) struct Rows<K, A> {
    store: Keyed<K, Stamped<A>>,
    updates: Updates<K, A>,
}

impl<K: 'static, A: Clone + 'static> Rows<K, A> {
    /// Declares the store `name` for the tasks and keys of `site`, and gives the table of its rows.
    pub(crate) fn new<'t, V: 'static>(
        site: &Stream<'t, K, V>,
        name: &str,
        codec: SharedCodec<A>,
    ) -> (Self, Table<'t, K, A>) {
        let codecs = Codecs::new(site.key_codec_for(name), StampedCodec(codec.clone()));
        let store = Keyed::new(site, StoreSpec { name, kind: "aggregates by key".into(), codecs });
        let (updates, mut table) = Updates::new(site, codec);
        table.view = Some(Arc::new(move |key, _, scope| Ok(store.entry(scope, key)?.get().cloned())));
        (Self { store, updates }, table)
    }

    /// Says that the final rows are the same in whatever order the records come.
    pub(crate) fn ignore_order<V>(&self, site: &Stream<'_, K, V>) {
        site.topology.graph.borrow_mut().stores[self.store.index].minds_order = false;
    }

    /// Replaces a key's row with what `fold` makes of it, and passes the change on.
    #[inline]
    pub(crate) fn update(
        &self,
        key: K,
        scope: &mut Scope<'_>,
        fold: impl FnOnce(&K, Option<A>) -> Result<Option<A>, Fault>,
    ) -> Result<(), Fault> {
        let time = scope.time;
        let place = self.store.entry(scope, &key)?;
        let (row, update) = self.updates.fold(place.get(), time, |last| fold(&key, last))?;
        place.set(row)?;
        self.updates.send(|| key, update, scope)
    }
}

impl<K: 'static, A: Clone + 'static> Aggregator<K, A> for Rows<K, A> {
    fn add(&self, key: K, step: Step<'_, K, A>, scope: &mut Scope<'_>) -> Result<Option<Late<K>>, Fault> {
        self.update(key, scope, step).map(|()| None)
    }
}
