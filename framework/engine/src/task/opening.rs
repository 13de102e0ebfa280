//! Finds out where tasks left off. That can wait for another worker's transaction, so it runs in the background.

use std::collections::HashMap;
use std::ops::Range;

use crate::Error;
use crate::job::Job;
use crate::log::{Checkpoint, Offset, RecordTime, TopicPartition};
use crate::state::Lease;

/// All that it takes to open some tasks.
pub(crate) struct Opening {
    pub(super) checkpoints: HashMap<TopicPartition, Option<Checkpoint>>,
    pub(super) held: HashMap<TopicPartition, Range<Offset>>,
    /// When the partitions held that, at the earliest.
    pub(super) time: RecordTime,
    pub(super) replicas: HashMap<TopicPartition, Lease>,
}

impl Opening {
    /// Gives `None` while another worker or the standby still has one of the replicas.
    pub(crate) fn prepare(job: &Job, anchors: &[TopicPartition]) -> Result<Option<Self>, Error> {
        let (mut inputs, mut changelogs) = (Vec::new(), Vec::new());
        for anchor in anchors {
            let plan = &job.plans[job.plan_of(anchor)?];
            inputs.extend(plan.sources.iter().map(|&id| job.source_topic(id).partition(anchor.partition)));
            changelogs.extend(
                plan.stores.iter().map(|&index| (index, job.changelog(index).partition(anchor.partition))),
            );
        }
        // Replicas first, so that none can move past the offsets that are found. Each is claimed, even if one fails.
        let leases: Vec<_> = changelogs.iter().map(|(_, at)| job.shelf.claim(at, job.clock.now())).collect();
        let Some(leases) = leases.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };

        // Then checkpoints: once they are settled, the changelogs hold all state that goes with them.
        let checkpoints = inputs.iter().cloned().zip(job.log.checkpoints(&inputs)?).collect();
        let time = job.clock.wall();
        let own = inputs.into_iter().chain(changelogs.iter().map(|(_, at)| at.clone()));
        let all: Vec<_> = own.chain([job.manifest.partition()]).collect();
        let held: HashMap<_, _> = all.iter().cloned().zip(job.log.offsets(&all)?).collect();
        job.manifest.check(held[&job.manifest.partition()].end, &*job.log)?;

        let mut replicas = HashMap::new();
        for ((index, at), mut replica) in changelogs.into_iter().zip(leases) {
            replica.reconcile(&held[&at], time, job.changelog(index).tombstone_retention)?;
            replicas.insert(at, replica);
        }
        Ok(Some(Self { checkpoints, held, time, replicas }))
    }
}
