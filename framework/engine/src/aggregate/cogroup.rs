use std::sync::Arc;

use tidemill_api::Codec;

use super::{Feed, NullValues, fold};
use crate::{Grouped, Table};

/// Several grouped streams, with values of any types, on their way to one aggregate `A`.
///
/// Their topics must have the same partition count. One whose keys have changed is repartitioned through a topic that
/// has the aggregate's name, followed from the second stream on by its place: `-2`, `-3`. Nulls, timestamps and
/// lateness are as for one [`Grouped`] stream.
#[must_use = "a cogroup does nothing until it is aggregated"]
pub struct Cogrouped<'t, K, A> {
    first: Member<'t, K, A>,
    others: Vec<Member<'t, K, A>>,
}

/// A stream and its fold, waiting for the name and the initial value.
type Member<'t, K, A> = Box<dyn FnOnce(&str, NullValues, Init<A>) -> Feed<'t, K, A> + 't>;

type Init<A> = Arc<dyn Fn() -> A + Send + Sync>;

impl<'t, K: 'static, V: 'static> Grouped<'t, K, V> {
    /// Starts an aggregate of several streams, to which `add` adds the values of this one.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (deliveries, sales) = (Topic::new("a", Utf8, Int64), Topic::new("b", Utf8, Utf8));
    /// # let (app, stock) = (Topology::new(), Topic::new("c", Utf8, Nullable::new(Int64)));
    /// app.stream(&deliveries)
    ///     .group_by_key()
    ///     .cogroup(|left, delivered| *left += delivered)
    ///     .cogroup(app.stream(&sales).group_by_key(), |left, _buyer| *left -= 1)
    ///     .aggregate("stock", Int64, || 0)
    ///     .to(&stock);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&deliveries, "tea", 10)?;
    /// driver.pipe(&sales, "tea", "ann")?;
    /// assert_eq!(driver.read(&stock)?, [("tea".into(), Some(10)), ("tea".into(), Some(9))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn cogroup<A: 'static>(
        self,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> Cogrouped<'t, K, A> {
        Cogrouped { first: self.member(add), others: Vec::new() }
    }

    fn member<A: 'static>(self, add: impl Fn(&mut A, &V) + Send + Sync + 'static) -> Member<'t, K, A> {
        Box::new(|name, null_values, init| {
            self.feed(name, null_values, fold::aggregate(move || init(), add), None)
        })
    }
}

impl<'t, K: 'static, A: Clone + 'static> Cogrouped<'t, K, A> {
    /// Takes in one more stream.
    pub fn cogroup<V: 'static>(
        mut self,
        other: Grouped<'t, K, V>,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> Self {
        self.others.push(other.member(add));
        self
    }

    /// The aggregate of each key, which starts as `init()`.
    pub fn aggregate(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        self.feed(name, NullValues::SetAside, init).into_table(name, codec)
    }

    pub(crate) fn feed(
        self,
        name: &str,
        null_values: NullValues,
        init: impl Fn() -> A + Send + Sync + 'static,
    ) -> Feed<'t, K, A> {
        let init = Arc::new(init);
        let first = (self.first)(name, null_values, init.clone());
        self.others.into_iter().zip(2..).fold(first, |feed, (member, place)| {
            feed.and(member(&format!("{name}-{place}"), null_values, init.clone()))
        })
    }
}
