mod flow;
pub(crate) mod format_check;
mod manifest;
mod note;
mod plan;
mod prepare;
mod settings;
mod sounding;
mod supervisor;
mod topics;

use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use self::flow::Inflow;
use self::manifest::ManifestWatch;
pub(crate) use self::note::{MAX_LANES, Note, Times};
use self::plan::Plan;
pub use self::settings::JobSettings;
pub(crate) use self::sounding::{Grid, Round, Sounding};
pub(crate) use self::topics::check_name;
use crate::background::Background;
use crate::log::{Log, LogError, Offset, Partition, TopicInfo, TopicPartition};
use crate::state::{Budget, Shelf};
use crate::topology::{Graph, SourceId, SourceKind, TopicId, TopicKind};
use crate::{Clock, Error};

/// What this process has committed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Records read. One that passes through a repartition topic counts again.
    pub records: u64,
    /// Those of them that became dead letters.
    pub dead_letters: u64,
    /// The origin and cause of one of the latest dead letters.
    pub recent_failure: Option<String>,
}

/// A topology fitted to the topics of a log, ready for [`Worker`](crate::Worker)s.
pub struct Job {
    pub(crate) graph: Graph,
    pub(crate) settings: JobSettings,
    pub(crate) log: Arc<dyn Log>,
    pub(crate) clock: Arc<dyn Clock>,
    /// By [`TopicId`].
    pub(crate) topics: Vec<TopicInfo>,
    pub(crate) dead_letters: TopicId,
    pub(crate) manifest: ManifestWatch,
    pub(crate) budget: Arc<Budget>,
    pub(crate) shelf: Shelf,
    pub(crate) background: Background,
    pub(crate) plans: Vec<Plan>,
    /// By [`SourceId`].
    pub(crate) inflows: Vec<Inflow>,
    /// Where each source partition ended when the job was prepared.
    ends_at_start: Arc<Grid<Offset>>,
    totals: Mutex<Totals>,
}

impl Job {
    /// The topic that bad records go to.
    pub fn dead_letter_topic(&self) -> &str {
        &self.topics[self.dead_letters.0].name
    }

    /// What this process has committed so far.
    pub fn totals(&self) -> Totals {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn count(&self, committed: Totals) {
        let mut totals = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        totals.records += committed.records;
        totals.dead_letters += committed.dead_letters;
        totals.recent_failure = committed.recent_failure.or(totals.recent_failure.take());
    }

    pub(crate) fn source_topic(&self, source: SourceId) -> &TopicInfo {
        &self.topics[self.graph.sources[source.0].topic.0]
    }

    pub(crate) fn changelog(&self, store: usize) -> &TopicInfo {
        &self.topics[self.graph.stores[store].changelog.0]
    }

    pub(crate) fn changelog_partitions(&self) -> impl Iterator<Item = (&TopicInfo, TopicPartition)> {
        let changelogs = (0..self.graph.stores.len()).map(|store| self.changelog(store));
        changelogs.flat_map(|changelog| changelog.all_partitions().map(move |at| (changelog, at)))
    }

    pub(crate) fn anchors(&self) -> Vec<&str> {
        self.plans.iter().map(|plan| &*self.source_topic(plan.anchor).name).collect()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = SourceId> + use<> {
        (0..self.graph.sources.len()).map(SourceId)
    }

    /// The index of an anchor's plan.
    pub(crate) fn plan_of(&self, anchor: &TopicPartition) -> Result<usize, Error> {
        let has = |topic: &TopicInfo| topic.name == anchor.topic && anchor.partition.0 < topic.partitions;
        let plan = self.plans.iter().position(|plan| has(self.source_topic(plan.anchor)));
        plan.ok_or_else(|| topics::changed_while_running(&anchor.topic))
    }

    /// Where a task stops reading a source. Internal topics are read for as long as they are fed.
    pub(crate) fn stop_offset(&self, source: SourceId, partition: Partition) -> Offset {
        let stops =
            self.settings.stop_at_end && matches!(self.graph.sources[source.0].kind, SourceKind::External);
        if stops { self.ends_at_start.at(source, partition) } else { Offset(u64::MAX) }
    }

    /// The partitions of the sources that read topics of this kind.
    pub(crate) fn source_partitions(&self, kind: TopicKind) -> Vec<TopicPartition> {
        let sources = self.graph.sources.iter().filter(|node| self.graph.topics[node.topic.0].kind == kind);
        sources.flat_map(|node| self.topics[node.topic.0].all_partitions()).collect()
    }

    pub(crate) fn external_partitions(&self) -> usize {
        self.source_partitions(TopicKind::External).len()
    }

    /// Deletes what is committed as read from the sources of this kind. An abort cannot go back to those records.
    pub(crate) fn trim_sources(&self, kind: TopicKind) -> Result<(), LogError> {
        let mut partitions = self.source_partitions(kind);
        // A global table has no other changelog.
        partitions
            .retain(|at| self.graph.globals.iter().all(|table| self.topics[table.topic.0].name != at.topic));
        let progress = self.log.checkpoints(&partitions)?.into_iter().zip(self.log.offsets(&partitions)?);
        let done: Vec<_> = partitions
            .into_iter()
            .zip(progress)
            .filter_map(|(at, (checkpoint, held))| {
                Some((at, checkpoint.filter(|to| to.offset > held.start)?.offset))
            })
            .collect();
        self.log.trim(&done)
    }
}
