use std::sync::Arc;

use tidemill_api::codecs::Int64;
use tidemill_api::{BoxError, Codec};

use super::{Feed, Fold, NullValues, OnLate, Rows, fold};
use crate::coding::Nothing;
use crate::{Stream, Table};

/// A stream on its way to an aggregate by key.
///
/// Without windows, a record with a null key or value is set aside, none is late, and a row has the latest timestamp
/// among its records. The `name` of an aggregate is that of its store.
#[must_use = "a group does nothing until it is aggregated"]
pub struct Grouped<'t, K, V>(pub(crate) Stream<'t, K, V>);

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Groups the records by their keys. If those have changed, the aggregate that follows repartitions them.
    pub fn group_by_key(self) -> Grouped<'t, K, V> {
        Grouped(self)
    }

    /// Groups the records by new keys, through `<application-id>-<name>-repartition`. A null key is set aside.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (visits, views) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.stream(&visits).group_by("by-page", Utf8, |_, page| page.clone()).count("views").to(&views);
    ///
    /// let mut driver = TestDriver::with_partitions(app, 3)?;
    /// driver.pipe(&visits, "ann", "/")?;
    /// driver.pipe(&visits, "bob", "/")?;
    /// assert_eq!(driver.read(&views)?, [("/".into(), Some(1)), ("/".into(), Some(2))]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn group_by<K2: 'static>(
        self,
        name: &str,
        key_codec: impl Codec<Item = K2>,
        select: impl Fn(&K, &V) -> K2 + Send + Sync + 'static,
    ) -> Grouped<'t, K2, V> {
        Grouped(
            self.select_key(select).with_key_codec(key_codec).foldable(name, NullValues::Folded).by_key(name),
        )
    }
}

impl<'t, K: 'static, V: 'static> Grouped<'t, K, V> {
    /// How many records each key has had. If it has to repartition, it sends the keys alone.
    pub fn count(self, name: &str) -> Table<'t, K, i64> {
        let keys = self.0.foldable(name, NullValues::SetAside).map_values(drop).with_value_codec(Nothing);
        let feed = Feed::new(keys.by_key(name), name, fold::count(), None);
        let (rows, table) = Rows::new(&feed.site, name, Arc::new(Int64));
        rows.ignore_order(&feed.site);
        feed.plug_into(Arc::new(rows));
        table
    }

    /// Combines the values of each key, starting from its first.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (bids, best) = (Topic::new("a", Utf8, Int64), Topic::new("b", Utf8, Nullable::new(Int64)));
    /// # let app = Topology::new();
    /// app.stream(&bids).group_by_key().reduce("best-bids", |best, bid| best.max(*bid)).to(&best);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&bids, "vase", 70)?;
    /// driver.pipe(&bids, "vase", 50)?;
    /// assert_eq!(driver.read(&best)?.pop(), Some(("vase".into(), Some(70))));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn reduce(self, name: &str, reduce: impl Fn(V, &V) -> V + Send + Sync + 'static) -> Table<'t, K, V>
    where
        V: Clone,
    {
        let codec = self.0.value_codec_for(name);
        self.feed(name, NullValues::SetAside, fold::reduce(reduce), None).into_table(name, codec)
    }

    /// Adds the values of each key to an aggregate that starts as `init()`.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (keys, texts) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Nullable::new(Utf8)));
    /// # let app = Topology::new();
    /// app.stream(&keys).group_by_key().aggregate("typed", Utf8, String::new, |text, key| text.push_str(key)).to(&texts);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&keys, "ann", "h")?;
    /// driver.pipe(&keys, "ann", "i")?;
    /// assert_eq!(driver.read(&texts)?.pop(), Some(("ann".into(), Some("hi".into()))));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&mut A, &V) + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        self.feed(name, NullValues::SetAside, fold::aggregate(init, add), None).into_table(name, codec)
    }

    /// Like [`aggregate`](Self::aggregate), but `add` sees the key and may fail, which makes the record a dead letter.
    /// `None` deletes the row, and the key's next record starts from `init()`.
    pub fn try_aggregate<A: Clone + 'static>(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
    ) -> Table<'t, K, A> {
        self.feed(name, NullValues::SetAside, fold::try_aggregate(init, add), None).into_table(name, codec)
    }

    /// Readies the records for the aggregate `name`.
    pub(crate) fn feed<A: 'static>(
        self,
        name: &str,
        null_values: NullValues,
        fold: impl Fold<K, V, A>,
        on_late: Option<OnLate<'t, K, V>>,
    ) -> Feed<'t, K, A> {
        Feed::new(self.0.foldable(name, null_values).by_key(name), name, fold, on_late)
    }
}

impl<'t, K: 'static, A: Clone + 'static> Feed<'t, K, A> {
    pub(super) fn into_table(self, name: &str, codec: impl Codec<Item = A>) -> Table<'t, K, A> {
        let (rows, table) = Rows::new(&self.site, name, Arc::new(codec));
        self.plug_into(Arc::new(rows));
        table
    }
}

/// For several aggregates of one [`group_by`](Stream::group_by), which then share its topic.
impl<K: Clone + 'static, V: Clone + 'static> Clone for Grouped<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
