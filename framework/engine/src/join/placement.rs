//! Co-partitioning: a join meets only those records of a key that reach the same task.

use std::sync::Arc;

use tidemill_api::Fault;
use tidemill_api::codecs::Bytes;

use crate::coding::Codecs;
use crate::log::Partition;
use crate::task::Scope;
use crate::topology::TopicId;
use crate::{Stream, Topic};

/// Brings the two sides of the join `name` into the same tasks, with equal keys in one.
///
/// A side whose keys have moved goes through the topic `<name>-left` or `<name>-right`, to where the other side has
/// them. Any other side is checked. Both come back with a key codec.
pub(super) fn co_partition<'t, K: 'static, L: 'static, R: 'static>(
    name: &str,
    mut left: Stream<'t, K, L>,
    right: Stream<'t, K, R>,
) -> (Stream<'t, K, L>, Stream<'t, K, R>) {
    if !left.is_of_one_topology_with(&right) {
        return (left, right);
    }
    if !right.keys.are_at_home {
        left.keys.codec = left.keys.codec.or_else(|| right.keys.codec.clone());
        let left = left.by_key(&format!("{name}-left"));
        let right = right.beside(&left, name, &format!("{name}-right"));
        return (left, right);
    }
    (left.beside(&right, name, &format!("{name}-left")), right)
}

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Brings this side of the join `name` to the tasks of one whose keys are at home, if need be through the
    /// repartition topic `detour`.
    pub(crate) fn beside<V2: 'static>(mut self, host: &Stream<'_, K, V2>, name: &str, detour: &str) -> Self {
        if !self.is_of_one_topology_with(host) {
            return self;
        }
        // Both sides are held against one placement. Each might follow its own and still miss the other.
        let placement = match self.keys.are_at_home && self.keys.partitioner.is_some() {
            true if host.keys.partitioner.is_none() => Placement::of(&self, name),
            _ => Placement::of(host, name),
        };
        placement.check(host);
        let guest = if self.keys.are_at_home {
            placement.check(&self);
            self.keys.partitioner.clone_from(&placement.keys.partitioner);
            self
        } else {
            let codecs = Codecs { key: placement.keys.codecs.key.clone(), value: self.value_codec_for(name) };
            self.reroute(detour, codecs, placement.keys.partitioner.clone())
        };
        guest.topology.graph.borrow_mut().run_together(&[&host.sources[..], &guest.sources].concat());
        guest
    }
}

/// The partition on which a join expects each key.
pub(super) struct Placement<K> {
    join: String,
    /// A topic that the join's tasks read.
    topic: TopicId,
    /// Stands for that topic as the keys go.
    keys: Topic<K, Vec<u8>>,
}

impl<K: 'static> Placement<K> {
    /// That of a stream whose keys are at home.
    pub(super) fn of<V: 'static>(stream: &Stream<'_, K, V>, join: &str) -> Arc<Self> {
        let mut keys = Topic::of(join, Codecs { key: stream.key_codec_for(join), value: Arc::new(Bytes) });
        keys.partitioner = stream.keys.partitioner.clone();
        let topic = stream.topology.graph.borrow().sources[stream.sources[0].0].topic;
        Arc::new(Self { join: join.to_owned(), topic, keys })
    }

    /// Stops the job at a record of the stream that is on another partition than its key belongs on.
    pub(super) fn check<V: 'static>(self: &Arc<Self>, stream: &Stream<'_, K, V>) {
        let placement = self.clone();
        stream.watch(move |key, _, scope| placement.admit(key, scope));
    }

    #[inline]
    fn admit(&self, key: &K, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (info, here) = (&scope.job.topics[self.topic.0], scope.record.partition);
        if info.partitions == 1 {
            return Ok(());
        }
        // A null key belongs nowhere, and matches nothing.
        let Some(bytes) = scope.encoder.key(&*self.keys.codecs.key, &info.name, key)? else { return Ok(()) };
        let home = self.keys.route(info, (key, Some(bytes)), here)?;
        if home == here { Ok(()) } else { Err(self.refuse(bytes, here, home, &info.name)) }
    }

    #[cold]
    fn refuse(&self, key: &[u8], here: Partition, home: Partition, topic: &str) -> Fault {
        let (join, key) = (&self.join, key[..key.len().min(100)].escape_ascii());
        let rule = if self.keys.partitioner.is_some() { "partitioner" } else { "hash of the key's bytes" };
        Fault::fatal(format!(
            "the key \"{key}\" is on partition {}, but {join} looks for it on partition {}, \
             where the {rule} puts it in {topic}; its matches would be missed",
            here.0, home.0
        ))
        .with_help(
            "repartition this input with the key codec of the other, \
             or say how both topics are placed with Topic::partitioned_by",
        )
    }
}
