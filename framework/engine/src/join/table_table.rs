use std::sync::Arc;

use super::Kind;
use crate::Table;
use crate::state::Stamped;
use crate::table::{Change, Demand, View};
use crate::task::Scope;
use crate::topology::Outlet;

/// It has neither a store nor a topic, and so no name of its own.
const NAME: &str = "a join of two tables";

impl<'t, K: 'static, V: Clone + 'static> Table<'t, K, V> {
    /// Has a row for each key that both tables have. An update of either gives a result, with the later of the two
    /// rows' timestamps.
    ///
    /// The result has no store, so `join` may be called again for the same rows. An update that comes out of order
    /// to a versioned table is ignored.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [stock, prices, worth] = ["s", "p", "w"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("stock", &stock).join(app.table("prices", &prices), |pieces, price| pieces * price).to(&worth);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&stock, "tea", 4)?;
    /// driver.pipe(&prices, "tea", 3)?;
    /// driver.pipe(&stock, "tea", None)?;
    /// assert_eq!(driver.read(&worth)?, [("tea".into(), Some(12)), ("tea".into(), None)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join<V2: Clone + 'static, R: 'static>(
        self,
        other: Table<'t, K, V2>,
        join: impl Fn(V, V2) -> R + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.pair(other, Kind::Inner, move |left, right| Some(join(left?, right?)))
    }

    /// Like [`join`](Self::join), with a row for each key that this table has.
    pub fn left_join<V2: Clone + 'static, R: 'static>(
        self,
        other: Table<'t, K, V2>,
        join: impl Fn(V, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.pair(other, Kind::Left, move |left, right| Some(join(left?, right)))
    }

    /// Like [`join`](Self::join), with a row for each key that either table has.
    pub fn outer_join<V2: Clone + 'static, R: 'static>(
        self,
        other: Table<'t, K, V2>,
        join: impl Fn(Option<V>, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.pair(other, Kind::Outer, move |left, right| {
            (left.is_some() || right.is_some()).then(|| join(left, right))
        })
    }

    fn pair<V2: Clone + 'static, R: 'static>(
        mut self,
        other: Table<'t, K, V2>,
        kind: Kind,
        join: impl Fn(Option<V>, Option<V2>) -> Option<R> + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.changes = self.changes.beside(&other.changes, NAME, NAME);
        let (changes, outlet) = self.changes.alongside(&other.changes);
        let (left_rows, right_rows, join) = (self.view_for(NAME), other.view_for(NAME), Arc::new(join));
        let view = view_of(left_rows.clone(), right_rows.clone(), join.clone());

        // If one record can change both sides, each may find the other changed before it is told so. The result from
        // before that record is then unknown, and when both rows go, neither finds a partner.
        let are_related = self.changes.sources.iter().any(|source| other.changes.sources.contains(source));
        let old_values = match are_related {
            true => Demand::unmeetable(),
            false => Demand::passed_to(&[&self.old_values, &other.old_values]),
        };
        let side = |stands_alone, other_stands_alone: bool, deletes_alone| Side {
            stands_alone,
            deletes_alone,
            knows_inserts: !are_related && !other_stands_alone,
            old_values: old_values.clone(),
        };
        let (keeps_left, keeps_right, flipped) = (kind.keeps_left(), kind.keeps_right(), join.clone());
        side(keeps_left, keeps_right, keeps_left || are_related).feed(
            self,
            right_rows,
            outlet.clone(),
            move |left, right| join(left, right),
        );
        side(keeps_right, keeps_left, keeps_right)
            .feed(other, left_rows, outlet, move |right, left| flipped(left, right));
        Table::new(changes, None, Some(view), old_values)
    }
}

/// What the updates of one table do to the result.
struct Side {
    /// Whether a row with no partner has a result.
    stands_alone: bool,
    /// Whether the deletion of such a row is passed on.
    deletes_alone: bool,
    /// Whether a new row of this table is a new row of the result.
    knows_inserts: bool,
    old_values: Demand,
}

impl Side {
    fn feed<K: 'static, A: 'static, B: Clone + 'static, R: 'static>(
        self,
        table: Table<'_, K, A>,
        partners: View<K, B>,
        outlet: Arc<Outlet<K, Change<R>>>,
        join: impl Fn(Option<A>, Option<B>) -> Option<R> + Send + Sync + 'static,
    ) {
        let is_told_old = self.deletes_alone && table.old_values.try_raise();
        table.changes.end(move |key, change, scope| {
            if !change.is_latest {
                return Ok(());
            }
            let partner = partners(&key, None, scope)?;
            let matters_alone = match change.new {
                Some(_) => self.stands_alone,
                None => self.deletes_alone && (change.old.is_some() || !is_told_old),
            };
            if partner.is_none() && !matters_alone {
                return Ok(());
            }
            let time = partner.as_ref().map_or(scope.time, |partner| partner.time.max(scope.time));
            let partner = partner.map(|partner| partner.value);
            let old = if self.old_values.is_raised() { join(change.old, partner.clone()) } else { None };
            let is_insert = self.knows_inserts && change.is_insert;
            let change = Change { new: join(change.new, partner), old, is_insert, is_latest: true };
            scope.at(time, |scope| outlet.push(key, change, scope))
        });
    }
}

fn view_of<K: 'static, V: 'static, V2: 'static, R>(
    left: View<K, V>,
    right: View<K, V2>,
    join: Arc<impl Fn(Option<V>, Option<V2>) -> Option<R> + Send + Sync + 'static>,
) -> View<K, R> {
    Arc::new(move |key: &K, _, scope: &mut Scope<'_>| {
        let (left_time, left) = left(key, None, scope)?.map(|row| (row.time, row.value)).unzip();
        let (right_time, right) = right(key, None, scope)?.map(|row| (row.time, row.value)).unzip();
        Ok(join(left, right).zip(left_time.max(right_time)).map(|(value, time)| Stamped { time, value }))
    })
}
