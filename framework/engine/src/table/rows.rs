//! The store of a table: the latest row of each key.

use std::sync::Arc;

use tidemill_api::{Fault, KeyValueStore};

use crate::Stream;
use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::state::{Keyed, Stamped, StampedCodec, StoreSpec};
use crate::task::Scope;

/// What a key has held since some time. The value is an `Option` because that is what a table's codec writes.
pub(super) type Version<V> = Stamped<Option<V>>;

/// Where a table keeps what it is told.
pub(super) trait Keep<K, V>: Send + Sync + 'static {
    /// The latest version, unless it is a deletion.
    fn latest<'s>(&self, key: &K, scope: &'s mut Scope<'_>) -> Result<Option<&'s Version<V>>, Fault>;

    /// The version that a record of this time is to see.
    fn as_of(&self, key: &K, time: RecordTime, scope: &mut Scope<'_>) -> Result<Option<Version<V>>, Fault>;

    fn put(&self, key: &K, version: Version<V>, scope: &mut Scope<'_>) -> Result<Arrival, Fault>;
}

/// How an update stands to those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    Latest,
    OutOfOrder,
    /// It has been set aside.
    TooLate,
}

/// Updates apply in the order in which they come, whatever their timestamps.
pub(super) struct Rows<K, V>(Keyed<K, Version<V>>);

impl<K: 'static, V: 'static> Rows<K, V> {
    pub(super) fn new(
        updates: &Stream<'_, K, Option<V>>,
        name: &str,
        kind: &str,
        codecs: &Codecs<K, Option<V>>,
    ) -> Self {
        let codecs = Codecs { key: codecs.key.clone(), value: Arc::new(StampedCodec(codecs.value.clone())) };
        Self(Keyed::new(updates, StoreSpec { name, kind: kind.into(), codecs }))
    }
}

impl<K: 'static, V: Clone + 'static> Keep<K, V> for Rows<K, V> {
    #[inline]
    fn latest<'s>(&self, key: &K, scope: &'s mut Scope<'_>) -> Result<Option<&'s Version<V>>, Fault> {
        self.0.open(scope).get(key)
    }

    #[inline]
    fn as_of(&self, key: &K, _: RecordTime, scope: &mut Scope<'_>) -> Result<Option<Version<V>>, Fault> {
        Ok(self.latest(key, scope)?.cloned())
    }

    #[inline]
    fn put(&self, key: &K, version: Version<V>, scope: &mut Scope<'_>) -> Result<Arrival, Fault> {
        let store = self.0.open(scope);
        if version.value.is_some() {
            store.put(key, version)?
        } else {
            store.delete(key)?
        }
        Ok(Arrival::Latest)
    }
}
