use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::job::Job;
use crate::log::{Reader, TopicPartition};
use crate::state::{Keeper, Lease, Restore, Share, Stamp};
use crate::worker::{MAX_IDLE, Warnings};
use crate::{Error, Step};

/// How often it looks for state that its instance has handed over, and asks where the changelogs end.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);

/// Follows the changelogs of the tasks that its instance does not run, so that taking one over replays only
/// the tail. Like a [`Worker`](crate::Worker), it is a step function.
pub struct Standby {
    job: Arc<Job>,
    copies: BTreeMap<TopicPartition, (Lease, Restore)>,
    reader: Box<dyn Reader>,
    share: Share,
    next_survey: Instant,
    warnings: Warnings,
}

impl Standby {
    /// Starts with the first step.
    pub fn new(job: Arc<Job>) -> Result<Self, Error> {
        let reader = job.log.reader(job.changelog_partitions().count(), job.budget.client)?;
        let now = job.clock.now();
        let (share, warnings) = (Share::new(job.budget.clone(), now), Warnings::new(now));
        Ok(Self { job, copies: BTreeMap::new(), reader, share, next_survey: now, warnings })
    }

    /// Gives up the copies that tasks ask for, and reads a batch for each of the others.
    pub fn step(&mut self) -> Result<Step, Error> {
        match self.work() {
            Err(error) if error.passes() => {
                self.warnings.warn(self.job.clock.now(), "the standby waits", &error);
                self.copies.retain(|_, (replica, _)| replica.check().is_ok());
                Ok(Step::Idle(MAX_IDLE))
            }
            other => other,
        }
    }

    /// Saves what it has read.
    pub fn close(mut self) -> Result<(), Error> {
        let saved = self.copies.values_mut().try_for_each(|(replica, _)| replica.save());
        let written = self.copies.values_mut().try_for_each(|(replica, _)| replica.finish_write());
        saved.and(written).or_else(Error::unless_passing)
    }

    fn work(&mut self) -> Result<Step, Error> {
        let now = self.job.clock.now();
        // What is staged goes along, and the task writes it with its tail.
        self.copies.retain(|_, (replica, _)| !replica.is_claimed(now));
        if now >= self.next_survey {
            self.next_survey = now + SURVEY_INTERVAL;
            self.survey(now)?;
        }
        let mut busy = false;
        for (replica, restore) in self.copies.values_mut() {
            busy |= restore.step(replica, &*self.reader, &*self.job.clock)?;
        }
        let mut keepers: Vec<_> =
            self.copies.values_mut().map(|(replica, _)| replica as &mut dyn Keeper).collect();
        self.share.tend(&mut keepers, now)?;
        Ok(if busy { Step::Busy } else { Step::Idle(MAX_IDLE) })
    }

    fn survey(&mut self, now: Instant) -> Result<(), Error> {
        let job = &*self.job;
        // Borrowed first, so that no replica can move past the offsets that are found.
        let candidates =
            job.changelog_partitions().map(|(changelog, at)| (changelog, job.shelf.borrow(&at, now), at));
        let followed: Vec<_> =
            candidates.filter(|(_, lease, at)| lease.is_some() || self.copies.contains_key(at)).collect();
        let time = job.clock.wall();
        let held = job.log.offsets(&followed.iter().map(|(_, _, at)| at.clone()).collect::<Vec<_>>())?;
        for ((changelog, lease, at), held) in followed.into_iter().zip(held) {
            if let Some(mut replica) = lease {
                replica.reconcile(&held, time, changelog.tombstone_retention)?;
                let restore = Restore::new(&replica, changelog, &held, time, now).endless();
                self.copies.insert(at, (replica, restore));
            } else if let Some((_, restore)) = self.copies.get_mut(&at) {
                restore.aim_at(Stamp { offset: held.end, time });
            }
        }
        Ok(())
    }
}
