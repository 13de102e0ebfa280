//! Which tasks a worker has, and those that it is still opening.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Error;
use crate::background::Errand;
use crate::job::Job;
use crate::log::TopicPartition;
use crate::state::Keeper;
use crate::task::{Opening, Task};

const OPENING_RETRY: Duration = Duration::from_millis(20);

type Prepared = Result<Option<Opening>, Error>;

#[derive(Default)]
pub(crate) struct Tasks {
    pub(crate) open: Vec<Task>,
    /// Anchors that are assigned, but whose tasks are not open.
    unopened: Vec<TopicPartition>,
    /// Prepares this many of those, from the first on.
    opening: Option<(usize, Errand<Prepared>)>,
    next_attempt: Option<Instant>,
}

impl Tasks {
    pub(super) fn assign(&mut self, anchors: Vec<TopicPartition>) {
        self.unopened.extend(anchors);
    }

    /// Opens the tasks that are prepared, and has the others prepared.
    pub(super) fn open_assigned(&mut self, job: &Arc<Job>) -> Result<(), Error> {
        if let Some((count, errand)) = &self.opening {
            let (count, Some(prepared)) = (*count, errand.take()) else { return Ok(()) };
            (self.opening, self.next_attempt) = (None, Some(job.clock.now() + OPENING_RETRY));
            if let Some(mut opening) = prepared? {
                let tasks = self.unopened[..count].iter().map(|anchor| Task::open(job, anchor, &mut opening));
                self.open.extend(tasks.collect::<Result<Vec<_>, _>>()?);
                self.unopened.drain(..count);
                self.next_attempt = None;
            }
        }
        self.next_attempt.take_if(|time| job.clock.now() >= *time);
        if !self.unopened.is_empty() && self.next_attempt.is_none() {
            let (own_job, anchors) = (job.clone(), self.unopened.clone());
            self.opening =
                Some((anchors.len(), job.background.start(move || Opening::prepare(&own_job, &anchors))));
        }
        Ok(())
    }

    /// Gives these up. They must have nothing uncommitted.
    pub(super) fn release(&mut self, anchors: &[TopicPartition]) -> Result<(), Error> {
        if self.unopened.extract_if(.., |anchor| anchors.contains(anchor)).count() > 0 {
            // What it finds would be out of date if they came back.
            self.opening = None;
        }
        self.close(|task| anchors.contains(&task.anchor)).1
    }

    /// Opens these again from the log. They must have nothing uncommitted.
    pub(super) fn reopen(&mut self, which: impl FnMut(&mut Task) -> bool) -> Result<(), Error> {
        let (anchors, saved) = self.close(which);
        self.unopened.extend(anchors);
        saved
    }

    /// What is not saved is replayed later, so only a disk that cannot be written matters.
    fn close(&mut self, which: impl FnMut(&mut Task) -> bool) -> (Vec<TopicPartition>, Result<(), Error>) {
        let mut closed: Vec<_> = self.open.extract_if(.., which).collect();
        let saved = closed
            .iter_mut()
            .flat_map(|task| task.stores.keepers())
            .try_for_each(|store| store.save().or_else(Error::unless_passing));
        (closed.into_iter().map(|task| task.anchor).collect(), saved)
    }

    pub(super) fn keepers(&mut self) -> impl Iterator<Item = &mut dyn Keeper> {
        self.open.iter_mut().flat_map(|task| task.stores.keepers())
    }

    /// Whether a task will start or go on without anything happening in the log.
    pub(super) fn is_starting(&self) -> bool {
        !self.unopened.is_empty() || self.open.iter().any(|task| task.waits_for_disk() || task.awaits_bell())
    }

    /// When the first task that waits after a passing fault tries again.
    pub(super) fn next_retry(&self) -> Option<Instant> {
        self.open.iter().filter_map(Task::next_retry).chain(self.next_attempt).min()
    }
}
