mod flow;
pub(crate) mod format_check;
mod manifest;
mod note;
mod plan;
mod settings;
mod sounding;
mod supervisor;
mod topics;

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

pub(crate) use self::flow::Inflow;
use self::manifest::{ManifestWatch, Review};
pub(crate) use self::note::{MAX_LANES, Note, Times};
use self::plan::Plan;
pub use self::settings::JobSettings;
pub(crate) use self::sounding::{Grid, Round, Sounding};
pub(crate) use self::topics::check_name;
use crate::background::Background;
use crate::log::{Log, LogError, Offset, Partition, TopicInfo, TopicPartition};
use crate::state::table::{Directory, Tables};
use crate::state::{Budget, Shelf};
use crate::topology::{Graph, SourceId, SourceKind, SourceNode, TopicId, TopicKind};
use crate::{Clock, Error, Topology};

/// State that is damaged again and again points to a failing disk.
const REBUILDS: u32 = 3;

const START_RETRY: Duration = Duration::from_secs(1);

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
    /// Checks the topology against the log and against what earlier runs have stored there,
    /// and creates the internal topics.
    pub fn prepare(
        topology: Topology,
        settings: JobSettings,
        log: Arc<dyn Log>,
        clock: Arc<dyn Clock>,
    ) -> Result<Arc<Self>, Error> {
        let tables = Directory::open(settings.state_dir.as_deref(), Budget::for_blocks(&settings))?;
        Self::prepare_on(topology, settings, log, clock, &tables, Background::Threads)
    }

    pub(crate) fn prepare_on(
        topology: Topology,
        settings: JobSettings,
        log: Arc<dyn Log>,
        clock: Arc<dyn Clock>,
        tables: &dyn Tables,
        background: Background,
    ) -> Result<Arc<Self>, Error> {
        settings.check()?;
        let mut graph = topology.graph.into_inner();
        let dead_letters = graph.topic(TopicKind::DeadLetters, "");
        let manifest = graph.topic(TopicKind::Manifest, "");
        let plans = Plan::all(&graph)?;

        let (topics, inflows, manifest, review) = outlasting_outages(|| {
            let survey = topics::Survey::take(&graph, &settings.application_id, &*log)?;
            let review = Review::of((&graph, &plans), (&survey, manifest), &settings.application_id, &*log)?;
            let topics = survey.complete(&graph, &*log)?;
            let inflows = flow::inflows(&graph, &plans, &topics)?;
            let manifest = review.adopt(&topics[manifest.0], &*log, clock.wall())?;
            Ok((topics, inflows, manifest, review))
        })?;

        let sources = || graph.sources.iter().map(|node| &topics[node.topic.0]);
        let partitions: Vec<_> = sources().flat_map(TopicInfo::all_partitions).collect();
        let held = outlasting_outages(|| Ok(log.offsets(&partitions)?))?;
        let ends_at_start = Arc::new(Grid::new(sources(), held.into_iter().map(|held| held.end)));

        let changelogs = graph.stores.iter().flat_map(|store| {
            let changelog = &topics[store.changelog.0];
            let source = format!("{} {}", changelog.id, review.first_formats(&store.name));
            changelog.all_partitions().map(move |at| (at, source.clone()))
        });
        let globals =
            graph.globals.iter().map(|table| (table.replica.clone(), topics[table.topic.0].id.to_string()));
        // A one-off run trims its changelogs, so it has nothing to rebuild from.
        let rebuilds = if settings.state_dir.is_some() { REBUILDS } else { 0 };
        let shelf = Shelf::new(changelogs.chain(globals), tables, &background, rebuilds);
        let tasks = plans.iter().map(|plan| topics[graph.sources[plan.anchor.0].topic.0].partitions as usize);
        let tasks = tasks.sum();
        let settings = JobSettings { workers: settings.workers.clamp(1, tasks), ..settings };
        Ok(Arc::new(Self {
            budget: Arc::new(Budget::new(&settings, tasks, graph.globals.len())),
            graph,
            settings,
            log,
            clock,
            topics,
            dead_letters,
            manifest,
            shelf,
            background,
            plans,
            inflows,
            ends_at_start,
            totals: Mutex::default(),
        }))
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

    pub(crate) fn has_lanes(&self) -> bool {
        self.inflows.iter().any(|inflow| !inflow.lanes.is_empty())
    }

    /// The index of an anchor's plan.
    pub(crate) fn plan_of(&self, anchor: &TopicPartition) -> Result<usize, Error> {
        let has = |topic: &TopicInfo| topic.name == anchor.topic && anchor.partition.0 < topic.partitions;
        let plan = self.plans.iter().position(|plan| has(self.source_topic(plan.anchor)));
        plan.ok_or_else(|| topics::changed_while_running(&anchor.topic))
    }

    /// The lane of one task on each repartition topic that it writes to.
    pub(crate) fn lanes_of(&self, plan: usize, partition: Partition) -> Vec<(TopicId, u16)> {
        let lane = |(node, inflow): (&SourceNode, &Inflow)| {
            let number =
                inflow.lanes.iter().position(|lane| lane.plan == plan && lane.partition == partition)?;
            Some((node.topic, number.min(MAX_LANES as usize) as u16))
        };
        self.graph.sources.iter().zip(&self.inflows).filter_map(lane).collect()
    }

    /// The indices of the plans, each behind those that feed it.
    pub(crate) fn plans_downstream(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.plans.len()).collect();
        order.sort_by_cached_key(|&index| {
            let ancestors = flow::ancestors(&self.graph, &self.plans, &self.plans[index].sources);
            ancestors.into_iter().filter(|&other| other != index).count()
        });
        order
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

/// A job that starts while a broker is away waits for it, as one that is running does.
fn outlasting_outages<T>(attempt: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    loop {
        match attempt() {
            Err(error) if error.passes() => tracing::warn!("waiting to start: {error}"),
            result => return result,
        }
        thread::sleep(START_RETRY);
    }
}
