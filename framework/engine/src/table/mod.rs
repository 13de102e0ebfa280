//! Tables: streams of changes to the value of each key.

mod output;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tidemill_api::{Fault, SharedCodec};

use crate::Stream;
use crate::log::RecordTime;
use crate::state::Stamped;
use crate::task::Scope;

/// The latest value `V` of each key `K`.
///
/// An operator consumes its table. To use one twice, clone it.
#[must_use = "a table does nothing until it reaches a topic, a stream or a join"]
pub struct Table<'t, K, V> {
    pub(crate) changes: Stream<'t, K, Change<V>>,
    /// For rows and tombstones.
    pub(crate) codec: Option<SharedCodec<Option<V>>>,
    pub(crate) view: Option<View<K, V>>,
    pub(crate) old_values: Demand,
}

/// An update of a table's row. Its time is that of the scope.
#[derive(Clone)]
pub(crate) struct Change<V> {
    pub(crate) new: Option<V>,
    /// It is given only if there is a [`Demand`].
    pub(crate) old: Option<V>,
    /// Whether it is certain that the key had no row.
    pub(crate) is_insert: bool,
    /// It is not if it comes out of order to a versioned table.
    pub(crate) is_latest: bool,
}

/// Reads a row, in a task of the table. Given a time, a versioned table answers as of then.
pub(crate) type View<K, V> =
    Arc<dyn Fn(&K, Option<RecordTime>, &mut Scope<'_>) -> Result<Option<Stamped<V>>, Fault> + Send + Sync>;

/// Whether anything downstream needs [`Change::old`]. It is settled by the time that records flow.
#[derive(Clone, Default)]
pub(crate) struct Demand(Arc<AtomicBool>);

impl Demand {
    pub(crate) fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl<'t, K, V> Table<'t, K, V> {
    /// The table of an operator that makes changes, with old values if `old_values` is raised.
    pub(crate) fn new(
        changes: Stream<'t, K, Change<V>>,
        codec: Option<SharedCodec<Option<V>>>,
        view: Option<View<K, V>>,
        old_values: Demand,
    ) -> Self {
        Self { changes, codec, view, old_values }
    }
}

impl<K: Clone + 'static, V: Clone + 'static> Clone for Table<'_, K, V> {
    fn clone(&self) -> Self {
        Self::new(self.changes.clone(), self.codec.clone(), self.view.clone(), self.old_values.clone())
    }
}
