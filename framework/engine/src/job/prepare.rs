//! Fits a topology to a log.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::manifest::Review;
use super::{Grid, Job, JobSettings, Plan, flow, topics};
use crate::background::Background;
use crate::log::{Log, TopicInfo};
use crate::state::table::{Directory, Tables};
use crate::state::{Budget, Shelf};
use crate::topology::TopicKind;
use crate::{Clock, Error, Topology};

/// State that is damaged again and again points to a failing disk.
const REBUILDS: u32 = 3;

const START_RETRY: Duration = Duration::from_secs(1);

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
