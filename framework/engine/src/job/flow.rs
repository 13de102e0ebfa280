//! How records flow between sub-topologies, and which of them must be merged by time.

use super::Job;
use super::note::{MAX_LANES, Times};
use super::plan::Plan;
use crate::Error;
use crate::log::{Partition, RecordTime, TopicInfo};
use crate::topology::{Graph, SourceId, SourceKind, SourceNode, TopicId};

/// How the tasks of a job take in one source.
pub(crate) struct Inflow {
    /// One for each task that writes to the source's topic. An external topic has none.
    pub(crate) lanes: Vec<Lane>,
    /// Whether its records are merged by time, with those of the task's other such sources and across its lanes.
    pub(crate) is_ordered: bool,
    /// Whether what it brings may depend on the task's own progress. If the task waited for it, it could wait for ever.
    pub(crate) is_loop: bool,
}

/// The records that one task writes to a repartition topic. They keep their order in each partition.
pub(crate) struct Lane {
    pub(crate) plan: usize,
    pub(crate) partition: Partition,
    /// Those of the task's sources that the records come from.
    pub(crate) sources: Vec<SourceId>,
    pace: Pace,
}

/// How the times of a lane's records relate to those of its writer.
#[derive(Clone, Copy)]
enum Pace {
    /// They are the input itself.
    Forwarded,
    /// Each is made while its input is processed.
    Prompt,
    /// They may be held back, or wait for an answer, and so be far behind the stream time.
    Deferred,
}

impl Lane {
    /// A time that what the lane brings from now on will not be behind, if the writer's input is in order.
    pub(crate) fn watermark(&self, writer: Times) -> RecordTime {
        match self.pace {
            Pace::Forwarded => writer.order,
            Pace::Prompt => writer.stream,
            Pace::Deferred => writer.owed.unwrap_or(RecordTime::MIN),
        }
    }
}

pub(super) fn upstream(graph: &Graph, source: SourceId) -> &[SourceId] {
    match &graph.sources[source.0].kind {
        SourceKind::External => &[],
        SourceKind::Repartitioned(upstream) => upstream,
        SourceKind::Forwarded(external) => std::slice::from_ref(external),
    }
}

/// The sub-topologies that feed one, directly or not.
fn ancestors(graph: &Graph, plans: &[Plan], sources: &[SourceId]) -> Vec<usize> {
    let (mut found, mut unvisited) = (Vec::new(), sources.to_vec());
    while let Some(source) = unvisited.pop() {
        for (index, plan) in plans.iter().enumerate() {
            if !found.contains(&index) && upstream(graph, source).iter().any(|id| plan.sources.contains(id)) {
                found.push(index);
                unvisited.extend(&plan.sources);
            }
        }
    }
    found
}

/// By [`SourceId`].
pub(super) fn inflows(graph: &Graph, plans: &[Plan], topics: &[TopicInfo]) -> Result<Vec<Inflow>, Error> {
    let minding = plans.iter().enumerate().filter(|(_, plan)| {
        !plan.wakes.is_empty() || plan.stores.iter().any(|&store| graph.stores[store].minds_order)
    });
    // A task can put its lanes in order only if each of them is.
    let ordered: Vec<_> = minding
        .flat_map(|(index, plan)| [vec![index], ancestors(graph, plans, &plan.sources)].concat())
        .collect();

    let topic = |source: SourceId| &topics[graph.sources[source.0].topic.0];
    let inflow = |(id, node): (SourceId, &SourceNode)| {
        let own = plans.iter().position(|plan| plan.sources.contains(&id)).expect("each source has a plan");
        let (mut lanes, is_forwarded) = (Vec::new(), matches!(node.kind, SourceKind::Forwarded(_)));
        for (index, plan) in plans.iter().enumerate() {
            let sources: Vec<_> =
                upstream(graph, id).iter().copied().filter(|id| plan.sources.contains(id)).collect();
            let tasks = if sources.is_empty() { 0 } else { topic(plan.anchor).partitions };
            let is_prompt =
                plan.wakes.is_empty() && plan.sources.iter().all(|id| graph.sources[id.0].keeps_time_order);
            let pace = match is_prompt {
                _ if is_forwarded => Pace::Forwarded,
                true => Pace::Prompt,
                false => Pace::Deferred,
            };
            let lane =
                |task| Lane { plan: index, partition: Partition(task), sources: sources.clone(), pace };
            lanes.extend((0..tasks).map(lane));
        }
        // By name, so that two builds which differ in the order of their code number them alike.
        lanes.sort_by_key(|lane| &topic(plans[lane.plan].anchor).name);

        let is_ordered = node.keeps_time_order && (ordered.contains(&own) || is_forwarded);
        if is_ordered && lanes.len() > MAX_LANES as usize {
            return Err(Error::mismatch(
                format!(
                    "{} tasks write to {}, and at most {MAX_LANES} can be merged by time",
                    lanes.len(),
                    topic(id).name
                ),
                "use an input with fewer partitions, or have its producers key it so that it needs no repartitioning",
            ));
        }
        Ok(Inflow { lanes, is_ordered, is_loop: ancestors(graph, plans, &[id]).contains(&own) })
    };
    (0..).map(SourceId).zip(&graph.sources).map(inflow).collect()
}

impl Job {
    pub(crate) fn has_lanes(&self) -> bool {
        self.inflows.iter().any(|inflow| !inflow.lanes.is_empty())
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
            let ancestors = ancestors(&self.graph, &self.plans, &self.plans[index].sources);
            ancestors.into_iter().filter(|&other| other != index).count()
        });
        order
    }
}
