use std::sync::Arc;

use tidemill_api::codecs::Int64;
use tidemill_api::{BoxError, Codec, Fault, SharedCodec};

use super::Table;
use super::delta::{Delta, DeltaCodec};
use crate::aggregate::{Fold, Rows, fold};
use crate::coding::Codecs;
use crate::task::{Delivery, Scope};
use crate::topology::{SourceKind, TopicKind};
use crate::{Stream, Topic};

/// A table whose rows are on their way to an aggregate by other keys.
///
/// When a row changes, its old value is subtracted and then its new one is added: in one update if the row stays in
/// its group, and otherwise in two. A group that has lost all its rows stays. An aggregate has the latest timestamp
/// among its updates, and none is late. Its `name` is that of its store.
#[must_use = "a group does nothing until it is aggregated"]
pub struct GroupedTable<'t, K, V> {
    deltas: Stream<'t, K, Delta<V>>,
    values: SharedCodec<V>,
}

impl<'t, K: 'static, V: 'static> Table<'t, K, V> {
    /// Gives each row a group and a value, through `<application-id>-<name>-repartition`.
    ///
    /// A row for which either is null is in no group. `select` must give the same each time that it sees a row.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let homes = Topic::new("homes", Utf8, Nullable::new(Utf8));
    /// # let sizes = Topic::new("sizes", Utf8, Nullable::new(Int64));
    /// # let app = Topology::new();
    /// app.table("cities", &homes)
    ///     .group_by("by-city", Utf8, Utf8, |person, city| (city.clone(), person.clone()))
    ///     .count("residents")
    ///     .to(&sizes);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&homes, "ann", "Oslo".to_owned())?;
    /// driver.pipe(&homes, "ann", "Rome".to_owned())?;
    /// let counts = [("Oslo", 1), ("Oslo", 0), ("Rome", 1)].map(|(city, count)| (city.into(), Some(count)));
    /// assert_eq!(driver.read(&sizes)?, counts);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn group_by<K2: 'static, V2: 'static>(
        self,
        name: &str,
        key_codec: impl Codec<Item = K2>,
        value_codec: impl Codec<Item = V2>,
        select: impl Fn(&K, &V) -> (K2, V2) + Send + Sync + 'static,
    ) -> GroupedTable<'t, K2, V2> {
        self.need_old_values(name);
        let codecs = Codecs::new(key_codec, value_codec);
        let (keys, values, topology) = (codecs.key.clone(), codecs.value.clone(), self.changes.topology);
        let topic = Topic::new(name, keys, DeltaCodec(values.clone()));
        let id = topology.graph.borrow_mut().topic(TopicKind::Repartition, name);
        let deltas = topology.source(id, SourceKind::Repartitioned(self.changes.sources.clone()), &topic);

        self.changes.end(move |key, change, scope| {
            if !change.is_latest {
                return Ok(());
            }
            let [old, new] = [change.old, change.new].map(|row| {
                let (group, value) = select(&key, &row?);
                (!codecs.key.is_null(&group) && !codecs.value.is_null(&value)).then_some((group, value))
            });
            let send = |group, old, new, scope: &mut Scope<'_>| {
                scope.write(id, &topic, (&group, &Delta { old, new }), Delivery::Each)
            };
            match (old, new) {
                (Some((from, old)), Some((to, new)))
                    if scope.key_bytes(&*codecs.key, id, &from)?
                        == scope.key_bytes(&*codecs.key, id, &to)? =>
                {
                    send(to, Some(old), Some(new), scope)
                }
                (old, new) => {
                    old.map_or(Ok(()), |(from, old)| send(from, Some(old), None, scope))?;
                    new.map_or(Ok(()), |(to, new)| send(to, None, Some(new), scope))
                }
            }
        });
        GroupedTable { deltas, values }
    }
}

impl<'t, K: 'static, V: 'static> GroupedTable<'t, K, V> {
    /// How many rows each group has.
    pub fn count(self, name: &str) -> Table<'t, K, i64> {
        self.aggregate(name, Int64, || 0, |count, _| *count += 1, |count, _| *count -= 1)
    }

    /// Combines the values of each group, starting from its first.
    pub fn reduce(
        self,
        name: &str,
        add: impl Fn(V, &V) -> V + Send + Sync + 'static,
        subtract: impl Fn(V, &V) -> V + Send + Sync + 'static,
    ) -> Table<'t, K, V>
    where
        V: Clone,
    {
        let codec = self.values.clone();
        self.fold(name, codec, fold::reduce(add), move |_, sum, value| Ok(Some(subtract(sum, value))))
    }

    /// Keeps an aggregate of each group's values, which starts as `init()`.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [accounts, totals] = ["a", "t"].map(|name| Topic::new(name, Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.table("balances", &accounts)
    ///     .group_by("by-country", Utf8, Int64, |iban, cents| (iban.chars().take(2).collect(), *cents))
    ///     .aggregate("deposits", Int64, || 0, |sum, cents| *sum += cents, |sum, cents| *sum -= cents)
    ///     .to(&totals);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for (iban, cents) in [("NO93", 70), ("NO15", 5), ("NO93", 20)] {
    ///     driver.pipe(&accounts, iban, cents)?;
    /// }
    /// assert_eq!(driver.read(&totals)?.pop(), Some(("NO".into(), Some(25))));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
        subtract: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        self.fold(name, Arc::new(codec), fold::aggregate(init, add), move |_, mut aggregate, value| {
            subtract(&mut aggregate, value);
            Ok(Some(aggregate))
        })
    }

    /// Like [`aggregate`](Self::aggregate), but both functions see the key and may fail, which makes the update a dead
    /// letter. `None` deletes the group's row, and its next value is added to `init()`.
    pub fn try_aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
        subtract: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        let subtract = move |key: &K, aggregate, value: &V| Ok(subtract(key, aggregate, value)?);
        self.fold(name, Arc::new(codec), fold::try_aggregate(init, add), subtract)
    }

    fn fold<A: Clone + 'static>(
        self,
        name: &str,
        codec: SharedCodec<A>,
        add: impl Fold<K, V, A>,
        subtract: impl Fn(&K, A, &V) -> Result<Option<A>, Fault> + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        let (rows, table) = Rows::new(&self.deltas, name, codec);
        self.deltas.end(move |key, Delta { old, new }, scope| {
            rows.update(key, scope, |key, last| {
                let rest = match (last, old) {
                    (Some(last), Some(old)) => subtract(key, last, &old)?,
                    (last, _) => last,
                };
                match new {
                    Some(new) => add(key, rest, &new),
                    None => Ok(rest),
                }
            })
        });
        table
    }
}

/// For several aggregates of one [`group_by`](Table::group_by), which then share its topic.
impl<K: Clone + 'static, V: Clone + 'static> Clone for GroupedTable<'_, K, V> {
    fn clone(&self) -> Self {
        Self { deltas: self.deltas.clone(), values: self.values.clone() }
    }
}
