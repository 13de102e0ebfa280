//! Global tables: all of a topic on every instance, so that a join needs no repartitioning.
//!
//! One of an instance's workers [follows](Follower) the topic into a replica. All of them read the same [`Rows`].

mod follower;
mod join;
mod rows;
mod shard;

use std::sync::Arc;

pub(crate) use self::follower::{Follower, Progress};
use self::rows::{Rows, SharedRows};
use crate::log::{Partition, TopicPartition};
use crate::topology::{SourceId, TopicId, TopicKind};
use crate::{Topic, Topology};

/// The latest value of every key of a topic. See [`Topology::global_table`].
#[must_use = "a global table is loaded by every instance, whether or not a stream joins it"]
pub struct GlobalTable<'t, K, V> {
    topology: &'t Topology,
    /// Its index in the graph.
    index: usize,
    rows: Arc<Rows<K, V>>,
}

/// What the runtime must know of a global table.
pub(crate) struct GlobalNode {
    /// The name under which its replica is shelved and stored. No changelog's name ends as this does.
    pub(crate) replica: TopicPartition,
    pub(crate) topic: TopicId,
    /// The sources whose tasks look it up.
    pub(crate) users: Vec<SourceId>,
    rows: Arc<dyn SharedRows>,
}

impl GlobalNode {
    pub(crate) fn is_loaded(&self) -> bool {
        self.rows.is_open()
    }
}

impl Topology {
    /// Keeps all of a topic on every instance, on disk behind a cache, for [`Stream::join_global`](crate::Stream::join_global).
    ///
    /// Tasks that join it start once it is loaded to the topic's end. After that it follows the topic as fast as it
    /// can, with no regard to timestamps. A null value deletes its key, and a record with a null key is passed over.
    /// The topic may have any partition count and partitioner, but each key should stay on one partition.
    pub fn global_table<K: 'static, V: Clone + Send + Sync + 'static>(
        &self,
        name: &str,
        topic: &Topic<K, Option<V>>,
    ) -> GlobalTable<'_, K, V> {
        if let Err(error) = crate::job::check_name("name for a global table", name) {
            self.mistake(format!("{error}; {}", error.help().unwrap_or_default()));
        }
        let replica = TopicPartition { topic: format!("{name}-global").into(), partition: Partition(0) };
        if self.graph.borrow().globals.iter().any(|known| known.replica == replica) {
            self.mistake(format!("the name {name:?} is used twice"));
        }
        let (mut graph, rows) = (self.graph.borrow_mut(), Arc::new(Rows::new(name, topic.clone())));
        let topic = graph.topic(TopicKind::External, topic.name());
        graph.globals.push(GlobalNode { replica, topic, users: Vec::new(), rows: rows.clone() });
        GlobalTable { topology: self, index: graph.globals.len() - 1, rows }
    }
}
