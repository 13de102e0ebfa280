//! Tables: streams of changes to the value of each key.

mod delta;
mod demand;
mod emit_on_change;
mod filter;
mod map_values;
mod output;
mod probe;
mod regroup;
mod rows;
mod source;
mod versions;

use std::sync::Arc;
use std::time::Duration;

use tidemill_api::codecs::Nullable;
use tidemill_api::{Codec, Fault, SharedCodec};

pub(crate) use self::demand::Demand;
pub use self::probe::Probe;
pub use self::regroup::GroupedTable;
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
    /// How far back a versioned table can be read.
    pub(crate) history: Option<Duration>,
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

impl<'t, K, V> Table<'t, K, V> {
    /// The table of an operator that makes changes, with old values if `old_values` is raised.
    pub(crate) fn new(
        changes: Stream<'t, K, Change<V>>,
        codec: Option<SharedCodec<Option<V>>>,
        view: Option<View<K, V>>,
        old_values: Demand,
    ) -> Self {
        Self { changes, codec, view, old_values, history: None }
    }
}

impl<K: 'static, V: 'static> Table<'_, K, V> {
    /// Says how to write the values, should [`materialize`](Self::materialize) or the right side of a
    /// [foreign-key join](Self::join_on) follow. A table knows its codec until an operator replaces the values.
    pub fn with_value_codec(self, codec: impl Codec<Item = V>) -> Self {
        Self { codec: Some(Arc::new(Nullable::new(codec))), ..self }
    }

    /// The way to read rows, without which the operator `name` is a mistake.
    pub(crate) fn view_for(&self, name: &str) -> View<K, V> {
        self.view.clone().unwrap_or_else(|| {
            self.lacks_store(name, "reads the rows");
            Arc::new(|_, _, _| Ok(None))
        })
    }

    /// Asks for old values, without which the operator `name` is a mistake.
    pub(crate) fn need_old_values(&self, name: &str) {
        if !self.old_values.try_raise() {
            self.lacks_store(name, "needs the previous values");
        }
    }

    fn lacks_store(&self, name: &str, need: &str) {
        self.changes.topology.mistake(format!(
            "{name} {need} of a table that does not keep them; call materialize on that table"
        ));
    }
}

impl<K: Clone + 'static, V: Clone + 'static> Clone for Table<'_, K, V> {
    fn clone(&self) -> Self {
        let table =
            Self::new(self.changes.clone(), self.codec.clone(), self.view.clone(), self.old_values.clone());
        Self { history: self.history, ..table }
    }
}
