//! One life of a simulated instance.

use std::sync::Arc;

use super::fate::Fate;
use crate::{Error, Job, Standby, Step, Worker};

pub(super) struct Process {
    pub(super) job: Arc<Job>,
    pub(super) fate: Arc<Fate>,
    pub(super) is_frozen: bool,
    workers: Vec<Worker>,
    standby: Option<Standby>,
}

pub(super) fn worker_name(instance: usize, worker: usize) -> String {
    format!("{instance}-{worker}")
}

impl Process {
    pub(super) fn start(instance: usize, job: Arc<Job>, fate: Arc<Fate>) -> Result<Self, Error> {
        let join = |worker| Worker::join(job.clone(), &worker_name(instance, worker));
        let workers = (0..job.settings.workers).map(join).collect::<Result<_, _>>()?;
        let standby = job.settings.standby.then(|| Standby::new(job.clone())).transpose()?;
        Ok(Self { job, fate, is_frozen: false, workers, standby })
    }

    /// How many things it does side by side: its workers, its standby and its errands.
    pub(super) fn threads(&self) -> usize {
        self.workers.len() + 2
    }

    /// Lets one of them take a step, and says whether more is to come without new input.
    pub(super) fn step(&mut self, thread: usize) -> Result<bool, Error> {
        let workers = self.workers.len();
        match (self.workers.get_mut(thread), &mut self.standby) {
            (Some(worker), _) => {
                Ok(!matches!(worker.step()?, Step::Idle(_)) || worker.next_retry().is_some())
            }
            (None, Some(standby)) if thread == workers => Ok(standby.step()? == Step::Busy),
            _ => Ok(self.job.background.run_one()),
        }
    }

    /// Stops as on a signal, and gives the job.
    pub(super) fn stop(mut self) -> Result<Arc<Job>, Error> {
        let closed = self.workers.drain(..).map(Worker::close).fold(Ok(()), Result::and);
        let closed = closed.and(self.standby.take().map_or(Ok(()), Standby::close));
        closed.map(|()| self.job.clone())
    }
}

impl Drop for Process {
    /// An errand holds on to its job, which holds on to the errands.
    fn drop(&mut self) {
        while self.job.background.run_one() {}
    }
}
