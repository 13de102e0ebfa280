use std::sync::Arc;

use tidemill_api::Fault;

use super::TimeRules;
use crate::coding::Formats;
use crate::global::GlobalNode;
use crate::log::TopicInfo;
use crate::operators::Source;
use crate::state::{Lease, StoreId, TaskStore};
use crate::task::Scope;

/// An index into [`Graph::topics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TopicId(pub(crate) usize);

/// An index into [`Graph::sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceId(pub(crate) usize);

/// What the runtime must know of a topology. The operators hang off the sources and need no entry.
#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) topics: Vec<TopicNode>,
    pub(crate) sources: Vec<SourceNode>,
    pub(crate) stores: Vec<StoreNode>,
    pub(crate) globals: Vec<GlobalNode>,
    pub(crate) wakes: Vec<WakeNode>,
    pub(crate) time: TimeRules,
    /// The internal topics of earlier versions whose content is given up.
    pub(crate) retired: Vec<TopicNode>,
    /// Mistakes are kept until the job is built, so that the builder's methods need not fail.
    pub(crate) mistakes: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct TopicNode {
    pub(crate) name: String,
    pub(crate) kind: TopicKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TopicKind {
    External,
    Repartition,
    Changelog,
    DeadLetters,
    Manifest,
}

pub(crate) struct SourceNode {
    pub(crate) topic: TopicId,
    pub(crate) kind: SourceKind,
    pub(crate) source: Arc<dyn Source>,
    /// Sources with the same label form a sub-topology: one task reads the same partition of each.
    pub(crate) group: SourceId,
    /// On a tie of timestamps, a table's record goes before a stream's.
    pub(crate) feeds_table: bool,
    /// Whether its records take part in the task's order by time. If not, they neither wait nor are waited for.
    pub(crate) keeps_time_order: bool,
    /// The partition count that a repartition asks for.
    pub(crate) partitions: Option<u32>,
}

/// Work that time, and not a record, sets off in the tasks of some sources.
pub(crate) struct WakeNode {
    pub(crate) sources: Vec<SourceId>,
    pub(crate) wake: Box<Wake>,
}

type Wake = dyn Fn(&mut Scope<'_>) -> Result<(), Fault> + Send + Sync;

pub(crate) enum SourceKind {
    External,
    /// Records that these sources' tasks have encoded anew.
    Repartitioned(Vec<SourceId>),
    /// Records of an external source, unchanged but for a header that gives their origin.
    Forwarded(SourceId),
}

pub(crate) struct StoreNode {
    pub(crate) id: StoreId,
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) changelog: TopicId,
    pub(crate) formats: Formats,
    pub(crate) open: Box<OpenStore>,
    /// One of the sources whose tasks hold the store, once a processor uses it.
    pub(crate) user: Option<SourceId>,
    /// Whether the order of records from different partitions can change what it ends up with.
    pub(crate) minds_order: bool,
}

type OpenStore = dyn Fn(TopicInfo, Lease) -> Box<dyn TaskStore> + Send + Sync;

impl TopicKind {
    /// Whether any version of an application could have an internal topic of this name.
    pub(crate) fn is_internal_name(name: &str, application_id: &str) -> bool {
        name.strip_prefix(application_id).is_some_and(|rest| match rest {
            "-dead-letters" | "-manifest" => true,
            _ => rest.starts_with('-') && (rest.ends_with("-repartition") || rest.ends_with("-changelog")),
        })
    }
}

impl TopicNode {
    pub(crate) fn full_name(&self, application_id: &str) -> String {
        let name = &self.name;
        match self.kind {
            TopicKind::External => name.clone(),
            TopicKind::Repartition => format!("{application_id}-{name}-repartition"),
            TopicKind::Changelog => format!("{application_id}-{name}-changelog"),
            TopicKind::DeadLetters => format!("{application_id}-dead-letters"),
            TopicKind::Manifest => format!("{application_id}-manifest"),
        }
    }
}

impl Graph {
    pub(crate) fn topic(&mut self, kind: TopicKind, name: &str) -> TopicId {
        if let Some(known) = self.topics.iter().position(|topic| topic.kind == kind && topic.name == name) {
            if kind != TopicKind::External {
                self.mistakes.push(format!("the name {name:?} is used twice"));
            }
            return TopicId(known);
        }
        self.topics.push(TopicNode { name: name.to_owned(), kind });
        TopicId(self.topics.len() - 1)
    }

    /// The id that the next source will get.
    pub(crate) fn next_source(&self) -> SourceId {
        SourceId(self.sources.len())
    }

    pub(crate) fn add_source(
        &mut self,
        topic: TopicId,
        kind: SourceKind,
        source: Arc<dyn Source>,
    ) -> SourceId {
        if matches!(kind, SourceKind::External) && self.sources.iter().any(|known| known.topic == topic) {
            let name = &self.topics[topic.0].name;
            self.mistakes.push(format!("the topic {name} is read twice; read it once and clone the stream"));
        }
        let id = self.next_source();
        self.sources.push(SourceNode {
            topic,
            kind,
            source,
            group: id,
            feeds_table: false,
            keeps_time_order: true,
            partitions: None,
        });
        id
    }

    /// Puts the sources, and all that already run with any of them, into the same tasks.
    pub(crate) fn run_together(&mut self, sources: &[SourceId]) {
        let groups: Vec<_> = sources.iter().map(|source| self.sources[source.0].group).collect();
        for node in self.sources.iter_mut().filter(|node| groups.contains(&node.group)) {
            node.group = groups[0];
        }
    }

    /// Lets the tasks of `sources` use a store, and returns its index.
    pub(crate) fn connect(&mut self, store: StoreId, sources: &[SourceId]) -> Option<usize> {
        let Some(index) = self.stores.iter().position(|node| node.id == store) else {
            self.mistakes.push("a processor uses a store of another topology".into());
            return None;
        };
        let user = *self.stores[index].user.get_or_insert(sources[0]);
        self.run_together(&[&[user], sources].concat());
        Some(index)
    }
}
