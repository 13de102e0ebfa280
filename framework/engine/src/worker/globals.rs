//! A worker's part in its instance's global tables: it follows those that no other worker does.

use std::time::Instant;

use crate::Error;
use crate::global::{Follower, Progress};
use crate::job::Job;
use crate::state::Keeper;
use crate::task::Task;

/// By the tables' indices in the graph.
pub(super) struct Globals(Vec<Option<Follower>>);

impl Globals {
    pub(super) fn new(job: &Job) -> Self {
        Self(job.graph.globals.iter().map(|_| None).collect())
    }

    /// Reads a batch of each.
    pub(super) fn step(&mut self, job: &Job, now: Instant) -> Result<Progress, Error> {
        let mut progress = Progress::Idle;
        for (index, follower) in self.0.iter_mut().enumerate() {
            if follower.is_none() {
                *follower = Follower::claim(job, index, now)?;
            }
            progress = progress
                .max(follower.as_mut().map_or(Ok(Progress::Idle), |follower| follower.step(job, now))?);
        }
        Ok(progress)
    }

    pub(super) fn keepers(&mut self) -> impl Iterator<Item = &mut dyn Keeper> {
        self.0.iter_mut().flatten().filter(|follower| follower.has_begun()).map(|follower| follower as _)
    }
}

/// Whether a task joins a table that is not loaded. It may restore its own state meanwhile.
pub(super) fn holds_up(job: &Job, task: &Task) -> bool {
    let is_own = |source| job.plans[task.plan].sources.contains(source);
    task.is_running()
        && job.graph.globals.iter().any(|table| !table.is_loaded() && table.users.iter().any(is_own))
}
