pub(crate) mod format_check;
mod manifest;
mod plan;
mod supervisor;
mod topics;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use self::plan::Plan;
use crate::log::{Log, LogError, Offset, Partition, TopicInfo, TopicPartition};
use crate::topology::{Graph, SourceId, SourceKind, TopicId, TopicKind};
use crate::{Clock, CommitPolicy, Error, Topology};

/// How a topology is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobSettings {
    /// Names the consumer group and prefixes the internal topics. Instances that share it share the work.
    pub application_id: String,
    /// Process what the inputs hold at the start, commit, and finish.
    pub stop_at_end: bool,
    /// Stop if no record of an input decodes, and do not turn them all into dead letters. On by default.
    pub check_formats: bool,
    /// When to commit.
    pub commit: CommitPolicy,
}

impl JobSettings {
    /// The defaults.
    pub fn new(application_id: &str) -> Self {
        let application_id = application_id.to_owned();
        Self { application_id, stop_at_end: false, check_formats: true, commit: CommitPolicy::default() }
    }
}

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
    plans: Vec<Plan>,
    /// Where each source partition ended when the job was prepared.
    ends_at_start: HashMap<TopicPartition, Offset>,
    totals: Mutex<Totals>,
}

impl Job {
    /// Checks the topology against the log and against what earlier runs have stored there,
    /// and creates the internal topics.
    pub fn prepare(
        topology: Topology,
        settings: JobSettings,
        log: Arc<dyn Log>,
        clock: Arc<dyn Clock>,
    ) -> Result<Arc<Self>, Error> {
        let mut graph = topology.graph.into_inner();
        let dead_letters = graph.topic(TopicKind::DeadLetters, "");
        let manifest = graph.topic(TopicKind::Manifest, "");
        let plans = Plan::all(&graph)?;

        let survey = topics::Survey::take(&graph, &settings.application_id, &*log)?;
        let update = manifest::check(&graph, &survey, manifest, &*log)?;
        let topics = survey.complete(&graph, &*log)?;
        if let Some(update) = update {
            update.write(&topics[manifest.0], &*log, clock.wall())?;
        }

        let sources: Vec<_> =
            graph.sources.iter().flat_map(|node| topics[node.topic.0].all_partitions()).collect();
        let ends = log.offsets(&sources)?.into_iter().map(|held| held.end);
        let ends_at_start = sources.into_iter().zip(ends).collect();
        let totals = Mutex::default();
        Ok(Arc::new(Self { graph, settings, log, clock, topics, dead_letters, plans, ends_at_start, totals }))
    }

    /// How many tasks there are, and so how many workers can be of use.
    pub fn task_count(&self) -> usize {
        self.plans.iter().map(|plan| self.source_topic(plan.anchor).partitions as usize).sum()
    }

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

    pub(crate) fn anchors(&self) -> Vec<&str> {
        self.plans.iter().map(|plan| &*self.source_topic(plan.anchor).name).collect()
    }

    pub(crate) fn plan_of(&self, anchor: &TopicPartition) -> Result<&Plan, Error> {
        let has = |topic: &TopicInfo| topic.name == anchor.topic && anchor.partition.0 < topic.partitions;
        let plan = self.plans.iter().find(|plan| has(self.source_topic(plan.anchor)));
        plan.ok_or_else(|| topics::changed_while_running(&anchor.topic))
    }

    /// Where a task stops reading a source, if anywhere. Internal topics are read for as long as they are fed.
    pub(crate) fn stop_offset(&self, source: SourceId, partition: Partition) -> Option<Offset> {
        let stops =
            self.settings.stop_at_end && matches!(self.graph.sources[source.0].kind, SourceKind::External);
        stops.then(|| self.ends_at_start[&self.source_topic(source).partition(partition)])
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
        let partitions = self.source_partitions(kind);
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
