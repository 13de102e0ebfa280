//! Ending a worker's transaction.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use super::Worker;
use crate::log::{LogError, Offset, TopicPartition};
use crate::task::{Outbox, Task};
use crate::{Error, Job};

/// Kafka forgets the offsets of a topic that the group does not subscribe to a week after their last commit.
pub(super) const CHECKPOINT_REFRESH: Duration = Duration::from_secs(3600);

/// A store counts its records to know its changelog offset, which misses the markers. This corrects the count.
pub(super) const SURVEY_INTERVAL: Duration = Duration::from_secs(20);

impl Worker {
    /// Commits now, and says whether there was anything to commit. If it fails, the work is done again.
    pub fn commit(&mut self) -> Result<bool, Error> {
        let result = self.try_commit();
        if result.is_err() {
            self.roll_back();
        }
        if let Err(Error::Log(LogError::Uncertain(_))) = result {
            // Only the log knows which state is the committed one.
            self.tasks.reopen(|task| task.is_running())?;
        }
        result
    }

    fn try_commit(&mut self) -> Result<bool, Error> {
        let (job, member) = (&*self.job, &mut *self.member);
        let (now, time) = (job.clock.now(), job.clock.wall());
        let refresh = now >= self.next_refresh;
        let takes_part = |task: &&mut Task| task.is_running() && (refresh || task.has_moved());
        let mut tasks: Vec<_> = self.tasks.open.iter_mut().filter(takes_part).collect();
        let has_work = !tasks.is_empty();

        if has_work {
            let mut ends = HashMap::new();
            if now >= self.next_survey {
                self.next_survey = now + SURVEY_INTERVAL;
                // Before the commit, whose success then shows that no other owner's records are in front.
                ends = changelog_ends(job, &mut tasks)?;
            }
            for task in &mut tasks {
                task.send_changes(job, time, &mut self.desk.outbox, member)?;
            }
            self.desk.outbox.flush(job, member)?;
            // Offsets go into every transaction: without them the log cannot fence a worker that lost its partitions.
            member.commit(&tasks.iter().flat_map(|task| task.checkpoints()).collect::<Vec<_>>())?;
            tasks.iter_mut().for_each(|task| task.mark_committed(time, &ends));
            self.commits += 1;
        }

        (self.transaction_opened, self.last_commit) = (None, job.clock.now());
        if refresh {
            self.next_refresh = self.last_commit + CHECKPOINT_REFRESH;
        }
        job.count(mem::take(&mut self.desk.outbox.tally));
        Ok(has_work)
    }

    pub(super) fn roll_back(&mut self) {
        self.member.abort();
        self.tasks.open.iter_mut().for_each(Task::roll_back);
        (self.desk.outbox, self.transaction_opened) = (Outbox::new(&self.job), None);
    }
}

fn changelog_ends(job: &Job, tasks: &mut [&mut Task]) -> Result<HashMap<TopicPartition, Offset>, LogError> {
    let stores = tasks.iter_mut().flat_map(|task| task.stores.keepers());
    let changelogs: Vec<_> = stores.map(|store| store.replica().changelog.clone()).collect();
    let ends = job.log.offsets(&changelogs)?.into_iter().map(|held| held.end);
    Ok(changelogs.into_iter().zip(ends).collect())
}
