//! Runs a job's workers on threads, and does what concerns the job as a whole.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{Job, Round, Sounding, Totals, topics};
use crate::log::LogError;
use crate::topology::TopicKind;
use crate::worker::WARNING_GAP;
use crate::{Error, Standby, Step, Worker};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(30);
const DISCARD_INTERVAL: Duration = Duration::from_secs(3600);

/// Under the 30 s after which Kubernetes kills a pod. Nothing is lost by giving up: the log holds every commit.
const STOP_DEADLINE: Duration = Duration::from_secs(20);

impl Job {
    /// Runs until `stop` is set, a worker fails, or the end is reached under
    /// [`stop_at_end`](crate::JobSettings::stop_at_end). Then each worker commits and leaves.
    ///
    /// The workers are named after the `instance`, which should be the same after a restart and must differ
    /// between instances.
    pub fn run(self: &Arc<Self>, instance: &str, stop: &AtomicBool) -> Result<(), Error> {
        let halt = Arc::new(AtomicBool::new(false));
        let mut workers = Vec::new();
        let started = (0..self.settings.workers + usize::from(self.settings.standby)).try_for_each(|index| {
            let (job, halt, name) = (self.clone(), halt.clone(), format!("{instance}-{index}"));
            let thread = thread::Builder::new();
            let spawned = match index < self.settings.workers {
                true => thread
                    .name(format!("worker-{index}"))
                    .spawn(move || drive(Worker::join(job, &name)?, Worker::step, Worker::close, &halt)),
                false => thread
                    .name("standby".into())
                    .spawn(move || drive(Standby::new(job)?, Standby::step, Standby::close, &halt)),
            };
            spawned.map(|worker| workers.push(worker))
        });
        let watched =
            started.map_err(|error| Error::Worker(format!("could not start: {error}"))).and_then(|()| {
                self.watch(|| stop.load(Ordering::Relaxed) || workers.iter().any(JoinHandle::is_finished))
            });

        halt.store(true, Ordering::Relaxed);
        workers.iter().for_each(|worker| worker.thread().unpark());
        let deadline = Instant::now() + STOP_DEADLINE;
        workers.into_iter().map(|worker| join(worker, deadline)).fold(watched, Result::and)
    }

    fn watch(&self, interrupted: impl Fn() -> bool) -> Result<(), Error> {
        let mut finish = self
            .settings
            .stop_at_end
            .then(|| Round::up_to(self, self.clock.wall(), self.ends_at_start.clone()));
        let mut next_upkeep = Instant::now() + UPKEEP_INTERVAL;
        let mut next_discard = Instant::now() + DISCARD_INTERVAL;
        let (mut reported, mut next_report) = (0, Instant::now());
        while !interrupted() {
            let Totals { dead_letters, recent_failure, .. } = self.totals();
            if let Some(failure) =
                recent_failure.filter(|_| dead_letters > reported && Instant::now() >= next_report)
            {
                tracing::warn!(
                    "set {} aside in {}, such as {failure}",
                    dead_letters - reported,
                    self.dead_letter_topic()
                );
                (reported, next_report) = (dead_letters, Instant::now() + WARNING_GAP);
            }
            if let Some(finish) = &mut finish
                && unless_unavailable(self.has_finished(finish))? == Some(true)
            {
                return unless_unavailable(self.upkeep()).map(drop);
            }
            if Instant::now() >= next_upkeep {
                unless_unavailable(self.upkeep())?;
                next_upkeep = Instant::now() + UPKEEP_INTERVAL;
            }
            if Instant::now() >= next_discard {
                unless_unavailable(self.discard_outdated_state())?;
                next_discard = Instant::now() + DISCARD_INTERVAL;
            }
            thread::sleep(WATCH_INTERVAL);
        }
        Ok(())
    }

    /// Whether all of a round has been processed, by any instance.
    pub(crate) fn has_finished(&self, round: &mut Round) -> Result<bool, Error> {
        let sounding = Sounding::take(self, true)?;
        round.advance(self, &sounding);
        Ok(round.is_over(self, &sounding))
    }

    pub(crate) fn upkeep(&self) -> Result<(), Error> {
        // The group notices only an anchor's new partitions, and nobody a deleted topic that is idle.
        let found = self.log.describe(&self.topics.iter().map(|topic| &*topic.name).collect::<Vec<_>>())?;
        for (known, found) in self.topics.iter().zip(found) {
            if found.is_none_or(|found| found.partitions != known.partitions || found.id != known.id) {
                return Err(topics::changed_while_running(&known.name));
            }
        }
        Ok(self.trim_sources(TopicKind::Repartition)?)
    }

    /// Frees the disk of state that moved to another instance too long ago to be of use.
    pub(crate) fn discard_outdated_state(&self) -> Result<(), Error> {
        for (changelog, at) in self.changelog_partitions() {
            let Some(mut replica) = self.shelf.borrow(&at, self.clock.now()) else { continue };
            let held = self.log.offsets(&[at])?.remove(0);
            replica.discard_if_outdated(&held, self.clock.wall(), changelog.tombstone_retention)?;
        }
        Ok(())
    }
}

fn drive<T>(
    mut driven: T,
    step: fn(&mut T) -> Result<Step, Error>,
    close: fn(T) -> Result<(), Error>,
    halt: &AtomicBool,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    while outcome.is_ok() && !halt.load(Ordering::Relaxed) {
        outcome = step(&mut driven).map(|step| {
            if let Step::Idle(time) | Step::Starting(time) = step {
                thread::park_timeout(time);
            }
        });
    }
    outcome.and(close(driven))
}

fn join(worker: JoinHandle<Result<(), Error>>, deadline: Instant) -> Result<(), Error> {
    while !worker.is_finished() {
        if Instant::now() >= deadline {
            return Err(Error::Worker(format!(
                "did not stop within {STOP_DEADLINE:?}; what it had committed stands"
            )));
        }
        thread::sleep(Duration::from_millis(5));
    }
    worker.join().unwrap_or_else(|_| Err(Error::Worker("panicked; what it had committed stands".into())))
}

/// The workers report an outage and wait for its end, so the supervisor only skips a round.
fn unless_unavailable<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Log(LogError::Unavailable(_))) => Ok(None),
        other => other.map(Some),
    }
}
