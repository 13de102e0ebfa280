//! How a row of an aggregate changes, and how its table hears of that.

use std::sync::Arc;

use tidemill_api::codecs::Nullable;
use tidemill_api::{Fault, SharedCodec};

use crate::log::RecordTime;
use crate::state::Stamped;
use crate::table::{Change, Demand};
use crate::task::Scope;
use crate::topology::Outlet;
use crate::{Stream, Table};

/// The change of a row, with its timestamp. It is not made if nothing would read it.
pub(crate) type Update<A> = Option<Stamped<Change<A>>>;

/// The end of a table at which an aggregate puts its changes.
pub(crate) struct Updates<K, A> {
    outlet: Arc<Outlet<K, Change<A>>>,
    old_values: Demand,
    codec: SharedCodec<A>,
}

impl<K: 'static, A: Clone + 'static> Updates<K, A> {
    /// Also gives the table, which has no view yet.
    pub(crate) fn new<'t, V: 'static>(
        site: &Stream<'t, K, V>,
        codec: SharedCodec<A>,
    ) -> (Self, Table<'t, K, A>) {
        let ((changes, outlet), old_values) = (site.sibling_values(), Demand::default());
        let table =
            Table::new(changes, Some(Arc::new(Nullable::new(codec.clone()))), None, old_values.clone());
        (Self { outlet, old_values, codec }, table)
    }

    /// What `fold` makes of a row for a record at `time`.
    #[inline]
    pub(crate) fn fold(
        &self,
        row: Option<&Stamped<A>>,
        time: RecordTime,
        fold: impl FnOnce(Option<A>) -> Result<Option<A>, Fault>,
    ) -> Result<(Option<Stamped<A>>, Update<A>), Fault> {
        let time = row.map_or(time, |row| row.time.max(time));
        // The store keeps the original, in case the record is undone.
        Ok(self.replace(row, fold(row.map(|row| row.value.clone()))?, time))
    }

    /// The row to store in place of `row`, and the update. An aggregate that its codec calls null is none.
    #[inline]
    pub(crate) fn replace(
        &self,
        row: Option<&Stamped<A>>,
        new: Option<A>,
        time: RecordTime,
    ) -> (Option<Stamped<A>>, Update<A>) {
        let new = new.filter(|new| !self.codec.is_null(new));
        let update = self.describe(row.map(|row| &row.value), new.as_ref(), time);
        (new.map(|value| Stamped { time, value }), update)
    }

    #[inline]
    pub(crate) fn describe(&self, old: Option<&A>, new: Option<&A>, time: RecordTime) -> Update<A> {
        self.outlet.is_used().then(|| {
            let (is_insert, old) = (old.is_none(), old.filter(|_| self.old_values.is_raised()).cloned());
            Stamped { time, value: Change { new: new.cloned(), old, is_insert, is_latest: true } }
        })
    }

    /// Call it once the store has the new row, which a join downstream may look up.
    #[inline]
    pub(crate) fn send(
        &self,
        key: impl FnOnce() -> K,
        update: Update<A>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        let Some(Stamped { time, value: change }) = update else { return Ok(()) };
        scope.at(time, |scope| self.outlet.push(key(), change, scope))
    }
}
