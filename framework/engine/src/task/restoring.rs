//! The first phase of a task, in which its stores catch up with their changelogs.

use std::ops::Bound;
use std::time::Instant;

use crate::Error;
use crate::job::Job;
use crate::log::{Reader, TopicPartition};
use crate::state::{Direction, Restore, Stores};

pub(super) struct Restoring {
    /// In the order of the task's stores.
    pub(super) changelogs: Vec<Restore>,
    pub(super) since: Instant,
    pub(super) has_checkpoint: bool,
}

pub(super) enum Progress {
    Busy,
    Idle,
    /// All is read, and being written to disk.
    Writing,
    Done,
}

impl Restoring {
    pub(super) fn step(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        anchor: &TopicPartition,
        stores: &mut Stores,
    ) -> Result<Progress, Error> {
        let (mut busy, mut writing) = (false, false);
        for (restore, (_, store)) in self.changelogs.iter_mut().zip(stores.iter_mut()) {
            let replica = store.replica();
            busy |= restore.step(replica, reader, &*job.clock)?;
            // The cache starts empty, so the table must have it all.
            if restore.is_at_goal() && replica.has_staged() && !replica.is_writing()? {
                replica.save()?;
            }
            writing |= replica.is_writing()? || replica.has_staged() && restore.is_at_goal();
        }
        Ok(match (busy, writing) {
            (true, _) => Progress::Busy,
            (_, true) => Progress::Writing,
            _ if self.changelogs.iter().all(Restore::is_at_goal) => {
                self.finish(job, anchor, stores).map(|()| Progress::Done)?
            }
            _ => Progress::Idle,
        })
    }

    fn finish(&self, job: &Job, anchor: &TopicPartition, stores: &mut Stores) -> Result<(), Error> {
        let took = job.clock.now() - self.since;
        for (Restore { from, records, .. }, (_, store)) in self.changelogs.iter().zip(stores.iter_mut()) {
            let replica = store.replica();
            if !self.has_checkpoint
                && let Some(row) =
                    replica.rows((Bound::Unbounded, Bound::Unbounded), Direction::Ascending).next()
            {
                return Err(row.map_or_else(|error| replica.fail(error), |_| offsets_are_gone(job, anchor)));
            }
            if *records > 0 {
                tracing::info!(
                    "restored the state of {anchor} in {took:.1?}: {records} records from offset {}",
                    from.0
                );
            }
        }
        Ok(())
    }
}

fn offsets_are_gone(job: &Job, anchor: &TopicPartition) -> Error {
    Error::mismatch(
        format!(
            "{anchor} has state but no committed offset, so its records would be applied to that state again"
        ),
        format!(
            "Kafka forgets the offsets of a group that has been stopped for offsets.retention.minutes; set them with \
             kafka-consumer-groups.sh --group {} --reset-offsets, or start afresh under another application id",
            job.settings.application_id
        ),
    )
}
