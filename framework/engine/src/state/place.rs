use tidemill_api::Fault;

use super::entry::Content;
use super::handle::Keyed;
use super::typed::TypedStore;
use crate::task::Scope;

/// Where one entry of a store is or would be. It is looked up once, to be read and then changed.
pub(crate) struct Place<'s, K, V> {
    pub(super) store: &'s mut TypedStore<K, V>,
    pub(super) index: usize,
}

impl<K: 'static, V: 'static> Place<'_, K, V> {
    #[inline]
    pub(crate) fn get(&self) -> Option<&V> {
        self.store.cache.at(self.index).value()
    }

    #[inline]
    pub(crate) fn put(self, value: V) -> Result<(), Fault> {
        self.store.put_at(self.index, value)
    }

    #[inline]
    pub(crate) fn delete(self) {
        if self.get().is_some() {
            self.store.cache.set(self.index, Content::Absent, self.store.cache.key(self.index).len());
        }
    }

    /// Puts a value, or deletes the entry if there is none.
    #[inline]
    pub(crate) fn set(self, value: Option<V>) -> Result<(), Fault> {
        match value {
            Some(value) => self.put(value)?,
            None => self.delete(),
        }
        Ok(())
    }
}

impl<K: 'static, V: 'static> Keyed<K, V> {
    /// The place of a key's entry, which may be empty.
    #[inline]
    pub(crate) fn entry<'s>(self, scope: &'s mut Scope<'_>, key: &K) -> Result<Place<'s, K, V>, Fault> {
        let store = self.open(scope);
        Ok(Place { index: store.locate(key, true)?, store })
    }
}
