//! The foreign-key join. A left row subscribes to the right row that it names, through one topic, and hears of that
//! row and its updates through another.

mod left;
mod messages;
mod right;

use std::sync::Arc;

use tidemill_api::codecs::Bytes;

use self::left::{ForeignKey, Left};
use self::messages::{ReplyCodec, RequestCodec};
use self::right::Right;
use super::Kind;
use super::placement::Placement;
use crate::coding::Codecs;
use crate::table::Demand;
use crate::topology::{SourceId, SourceKind, TopicId, TopicKind};
use crate::{Stream, Table, Topic, Topology};

impl<'t, K: 'static, V: 'static> Table<'t, K, V> {
    /// Joins each row with the row of `other` that `foreign_key` names. The result has this table's keys, and follows
    /// the updates of both. A row that names none, or one that is not there, has no result.
    ///
    /// The tables may differ in partition count. An update of this table is stamped with the later of the two rows'
    /// timestamps, and one of `other` with its own. One that comes out of order to a versioned table is ignored.
    /// The result has no store: [`materialize`](Self::materialize) it to join or regroup it.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let [orders, homes, routes] = ["o", "h", "r"].map(|name| Topic::new(name, Utf8, Nullable::new(Utf8)));
    /// # let app = Topology::new();
    /// let cities = app.table("cities", &homes);
    /// app.table("buyers", &orders).join_on("routed", cities, |_, buyer| Some(buyer.clone()), |_, city| city).to(&routes);
    ///
    /// let mut driver = TestDriver::with_partitions(app, 3)?;
    /// driver.pipe(&homes, "ann", "Oslo".to_owned())?;
    /// driver.pipe(&orders, "order-1", "ann".to_owned())?;
    /// driver.pipe(&homes, "ann", "Bergen".to_owned())?;
    /// let cities: Vec<_> = driver.read(&routes)?.into_iter().filter_map(|(_, city)| city).collect();
    /// assert_eq!(cities, ["Oslo", "Bergen"]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn join_on<K2: 'static, V2: 'static, R: 'static>(
        self,
        name: &str,
        other: Table<'t, K2, V2>,
        foreign_key: impl Fn(&K, &V) -> Option<K2> + Send + Sync + 'static,
        join: impl Fn(V, V2) -> R + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.subscribe(name, other, Kind::Inner, Box::new(foreign_key), move |left, right| {
            Some(join(left, right?))
        })
    }

    /// Like [`join_on`](Self::join_on), but a row with no match is joined with `None`.
    pub fn left_join_on<K2: 'static, V2: 'static, R: 'static>(
        self,
        name: &str,
        other: Table<'t, K2, V2>,
        foreign_key: impl Fn(&K, &V) -> Option<K2> + Send + Sync + 'static,
        join: impl Fn(V, Option<V2>) -> R + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        self.subscribe(name, other, Kind::Left, Box::new(foreign_key), move |left, right| {
            Some(join(left, right))
        })
    }

    fn subscribe<K2: 'static, V2: 'static, R: 'static>(
        self,
        name: &str,
        other: Table<'t, K2, V2>,
        kind: Kind,
        foreign_key: Box<ForeignKey<K, V, K2>>,
        join: impl Fn(V, Option<V2>) -> Option<R> + Send + Sync + 'static,
    ) -> Table<'t, K, R> {
        let topology = self.changes.topology;
        if !self.changes.is_of_one_topology_with(&other.changes) {
            return Table::new(self.changes.sibling_values().0, None, None, Demand::unmeetable());
        }
        self.need_old_values(name);
        Placement::of(&other.changes, name).check(&other.changes);

        let codecs = Codecs::new(other.changes.key_codec_for(name), RequestCodec);
        let mut request_topic = Topic::of(&format!("{name}-subscriptions"), codecs);
        request_topic.partitioner = other.changes.keys.partitioner.clone();
        let (request_id, requests) =
            topology.loop_leg(&request_topic, &self.changes.sources, &other.changes.sources);

        let keys = self.changes.key_codec_for(name);
        let reply_codec = Arc::new(ReplyCodec(topology.need(other.codec.clone(), name, "value")));
        let reply_topic = Topic::new(&format!("{name}-responses"), keys.clone(), reply_codec.clone());
        let repliers = [&other.changes.sources[..], &requests.sources].concat();
        let (reply_id, replies) = topology.loop_leg(&reply_topic, &repliers, &self.changes.sources);

        let replying = (reply_id, Codecs::new(Bytes, reply_codec));
        let right = Arc::new(Right::new(&other.changes, name, other.view_for(name), request_id, replying));
        let [asked, woken] = [right.clone(), right.clone()];
        requests.end(move |key, request, scope| asked.on_request(&key, &request, scope));
        other.changes.on_wake(move |scope| woken.on_wake(scope));
        other.changes.end(move |key, change, scope| right.on_change(&key, change, scope));

        let (changes, outlet) = self.changes.alongside(&replies);
        let (rows, requests) = (self.view_for(name), (request_id, request_topic));
        let left =
            Arc::new(Left { kind, keys, rows, foreign_key, requests, replies: reply_id, join, outlet });
        let answered = left.clone();
        replies.end(move |key, reply, scope| answered.on_reply(key, reply, scope));
        self.changes.end(move |key, change, scope| left.on_change(key, change, scope));
        Table::new(changes, None, None, Demand::unmeetable())
    }
}

impl Topology {
    /// An internal topic from the tasks of `writers` to those of `readers`. It is part of a loop, so if its readers
    /// waited for it to catch up with their time, they would wait for themselves.
    fn loop_leg<K: 'static, V: 'static>(
        &self,
        topic: &Topic<K, V>,
        writers: &[SourceId],
        readers: &[SourceId],
    ) -> (TopicId, Stream<'_, K, V>) {
        let id = self.graph.borrow_mut().topic(TopicKind::Repartition, topic.name());
        let stream = self.source(id, SourceKind::Repartitioned(writers.to_vec()), topic);
        let mut graph = self.graph.borrow_mut();
        graph.sources[stream.sources[0].0].keeps_time_order = false;
        graph.run_together(&[readers, &stream.sources].concat());
        (id, stream)
    }
}
