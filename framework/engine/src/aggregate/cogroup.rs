use std::sync::Arc;

use tidemill_api::Codec;

use super::{Feed, NullValues, fold};
use crate::{Grouped, Stream, Table};

/// Several grouped streams, with values of any types, on their way to one aggregate `A`.
///
/// They are brought together like the sides of a join: their topics must have the same partition count, and a key on
/// the wrong partition stops the job. The `n`th stream goes through the topic `<name>-<n>` if its keys have changed.
/// Nulls, timestamps and lateness are as for one [`Grouped`] stream.
#[must_use = "a cogroup does nothing until it is aggregated"]
pub struct Cogrouped<'t, K, A> {
    /// There is at least one.
    members: Vec<Member<'t, K, A>>,
}

struct Member<'t, K, A> {
    /// Has the stream's tasks and keys, and no records.
    site: Stream<'t, K, ()>,
    feed: Box<MakeFeed<'t, K, A>>,
}

type MakeFeed<'t, K, A> = dyn FnOnce(Terms<'_, 't, K, A>) -> Feed<'t, K, A> + 't;

/// What a member learns once the cogroup is aggregated.
struct Terms<'a, 't, K, A> {
    name: &'a str,
    detour: String,
    null_values: NullValues,
    init: Init<A>,
    /// The stream whose placement of keys all follow.
    host: Option<&'a Stream<'t, K, ()>>,
}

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
        Cogrouped { members: vec![self.member(add)] }
    }

    fn member<A: 'static>(self, add: impl Fn(&mut A, &V) + Send + Sync + 'static) -> Member<'t, K, A> {
        let site = self.0.sibling_values().0;
        let feed = move |Terms { name, detour, null_values, init, host }: Terms<'_, 't, K, A>| {
            let stream = self.0.foldable(name, null_values);
            let stream = match host {
                Some(host) => stream.beside(host, name, &detour),
                None => stream.by_key(&detour),
            };
            Feed::new(stream, name, fold::aggregate(move || init(), add), None)
        };
        Member { site, feed: Box::new(feed) }
    }
}

impl<'t, K: 'static, A: Clone + 'static> Cogrouped<'t, K, A> {
    /// Takes in one more stream.
    pub fn cogroup<V: 'static>(
        mut self,
        other: Grouped<'t, K, V>,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> Self {
        self.members.push(other.member(add));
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
        let (init, sites) = (Arc::new(init), self.members.iter().map(|member| &member.site));
        // A stream that is placed by a partitioner of its own has the first say. If none is placed, the first will be.
        let host =
            sites.filter(|site| site.keys.are_at_home).min_by_key(|site| site.keys.partitioner.is_none());
        let mut host = host.map(|site| site.twin().0);
        let feeds = self.members.into_iter().zip(1..).map(|(member, place)| {
            let (detour, init) = (format!("{name}-{place}"), init.clone());
            let feed = (member.feed)(Terms { name, detour, null_values, init, host: host.as_ref() });
            host.get_or_insert_with(|| feed.site.twin().0);
            feed
        });
        feeds.reduce(Feed::and).expect("a cogroup starts from a stream")
    }
}
