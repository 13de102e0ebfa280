mod commit;
mod globals;
mod lookout;
mod pace;
mod tasks;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use self::commit::{CHECKPOINT_REFRESH, SURVEY_INTERVAL};
use self::globals::Globals;
use self::lookout::Lookout;
pub use self::pace::CommitPolicy;
use self::pace::{Load, Quota};
pub(crate) use self::pace::{WARNING_GAP, Warnings};
use self::tasks::Tasks;
use crate::Error;
use crate::coding::Encoder;
use crate::global::Progress;
use crate::job::Job;
use crate::log::{Applicant, Member, Reader, Rebalance};
use crate::state::{Share, save_all};
use crate::task::{Desk, Outbox, Task};

/// The longest that an idle worker leaves its group and a request to stop unheard.
pub(crate) const MAX_IDLE: Duration = Duration::from_millis(100);

/// What a [`Worker::step`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// There was work, and there may be more.
    Busy,
    /// There is nothing to do for this long, or until the log unparks the thread.
    Idle(Duration),
    /// The same, but work is under way in the background, such as opening a task or a call. That unparks the thread too.
    Starting(Duration),
}

/// Runs the tasks that the group gives it, in one transaction at a time.
///
/// A record whose state is cached touches nothing that other workers share. It is a step function:
/// [`Job::run`] gives each a thread, and a test can take turns with several on one.
pub struct Worker {
    job: Arc<Job>,
    pub(crate) tasks: Tasks,
    reader: Box<dyn Reader>,
    member: Box<dyn Member>,
    desk: Desk,
    lookout: Lookout,
    globals: Globals,
    /// Whether tasks wait while a global table has more to read, as a caller that has just written to one expects.
    globals_go_first: bool,
    share: Share,
    quota: Quota,
    /// Whose turn it is: a step may end before every task has had one.
    next_task: usize,
    transaction_opened: Option<Instant>,
    commits: u64,
    last_commit: Instant,
    next_refresh: Instant,
    next_survey: Instant,
    warnings: Warnings,
}

impl Worker {
    /// Joins the job's group. Keeping the `name` across restarts spares waiting for the old worker to time out.
    pub fn join(job: Arc<Job>, name: &str) -> Result<Self, Error> {
        let (anchors, memory) = (&job.anchors(), job.budget.client);
        let member = job.log.join(&Applicant { name, anchors, outputs: &job.topics, memory })?;
        let reader = job.log.reader(job.external_partitions(), memory)?;
        let outbox = Outbox::new(&job);
        let now = job.clock.now();
        Ok(Self {
            share: Share::new(job.budget.clone(), now),
            globals: Globals::new(&job),
            globals_go_first: false,
            job,
            tasks: Tasks::default(),
            reader,
            member,
            desk: Desk { encoder: Encoder::default(), outbox },
            lookout: Lookout::default(),
            quota: Quota::new(),
            next_task: 0,
            transaction_opened: None,
            commits: 0,
            last_commit: now,
            next_refresh: now + CHECKPOINT_REFRESH,
            next_survey: now + SURVEY_INTERVAL,
            warnings: Warnings::new(now),
        })
    }

    /// Attends to the group, gives each task a turn, and commits if that is due.
    /// It recovers from an outage of the log. After an error the worker must be closed.
    pub fn step(&mut self) -> Result<Step, Error> {
        let error = match self.work() {
            Ok(step) => return Ok(step),
            Err(error) => error,
        };
        match &error {
            // The record has left no trace, so the job can stop exactly in front of it.
            Error::Record { .. } | Error::Wake { .. } => {
                drop(self.commit().inspect_err(|also| tracing::warn!("{also}")))
            }
            _ => self.roll_back(),
        }
        if !error.passes() {
            return Err(error);
        }
        self.warnings.warn(self.job.clock.now(), "going back to the last commit", &error);
        self.tasks.reopen(|task| task.stores.check().is_err())?;
        Ok(self.rest(MAX_IDLE))
    }

    /// Steps and commits until the log has no more for it, short of waiting out a passing fault.
    pub fn work_until_idle(&mut self) -> Result<(), Error> {
        self.globals_go_first = true;
        let worked = self.step_until_idle();
        self.globals_go_first = false;
        worked
    }

    fn step_until_idle(&mut self) -> Result<(), Error> {
        let mut seen = None;
        loop {
            match self.step()? {
                Step::Busy => {}
                Step::Starting(time) => thread::park_timeout(time),
                Step::Idle(_) => {
                    // A commit may have fed a repartition topic, or be what a record has waited for.
                    self.commit()?;
                    if seen.replace(self.commits) == Some(self.commits)
                        && !self.lookout.has_news(&self.tasks.open)
                    {
                        return Ok(());
                    }
                    self.lookout.hurry();
                }
            }
        }
    }

    /// Commits, leaves the group and saves the state. Dropping a worker instead is like a crash.
    pub fn close(mut self) -> Result<(), Error> {
        let committed = self.commit().map(drop).or_else(|error| {
            if error.passes() {
                tracing::warn!("the next start goes on from the last commit that succeeded: {error}");
            }
            error.unless_passing()
        });
        // Others can take over while the disk is written.
        self.member.leave();
        let keepers = self.tasks.keepers().chain(self.globals.keepers());
        committed.and(if self.job.settings.state_dir.is_some() {
            save_all(keepers.collect())
        } else {
            Ok(())
        })
    }

    /// When the first task that waits after a passing fault tries again.
    pub(crate) fn next_retry(&self) -> Option<Instant> {
        self.tasks.next_retry()
    }

    fn work(&mut self) -> Result<Step, Error> {
        while let Some(rebalance) = self.member.poll()? {
            self.rebalance(rebalance)?;
        }
        self.tasks.open_assigned(&self.job)?;
        self.lookout.report(&self.job, &mut self.tasks.open);
        let following = self.globals.step(&self.job, self.job.clock.now())?;
        let mut busy = following == Progress::Busy;
        if following == Progress::Idle || !self.globals_go_first {
            busy |= self.run_tasks()?;
        }
        self.lookout.watch(&self.job, &self.tasks.open);

        let now = self.job.clock.now();
        let due = self.commit_due(now, busy);
        let memory = self.tasks.keepers().chain(self.globals.keepers()).map(|store| store.memory()).sum();
        if self.share.is_exceeded(memory) || due <= now {
            busy |= self.commit()? || due <= now;
        }
        if !self.tasks.open.iter().any(Task::has_moved) {
            self.share.tend(&mut Vec::from_iter(self.tasks.keepers().chain(self.globals.keepers())), now)?;
        }
        let times = [Some(due), self.next_retry(), self.lookout.next(&self.tasks.open)].into_iter().flatten();
        let waits = times.map(|time| time.saturating_duration_since(now));
        let wait = waits.chain(self.tasks.open.iter().map(Task::until_alarm)).fold(MAX_IDLE, Duration::min);
        Ok(match following {
            _ if busy => Step::Busy,
            Progress::Waiting => Step::Starting(wait),
            _ => self.rest(wait),
        })
    }

    fn rest(&self, time: Duration) -> Step {
        let is_held_up = self.tasks.open.iter().any(|task| globals::holds_up(&self.job, task));
        if self.tasks.is_starting() || self.lookout.is_sounding() || is_held_up {
            Step::Starting(time)
        } else {
            Step::Idle(time)
        }
    }

    fn rebalance(&mut self, rebalance: Rebalance) -> Result<(), Error> {
        let (anchors, settled) = match rebalance {
            Rebalance::Assign(anchors) => {
                self.tasks.assign(anchors);
                return Ok(());
            }
            Rebalance::Revoke(anchors) => (anchors, self.commit().map(drop)),
            Rebalance::Lost(anchors) => {
                self.roll_back();
                (anchors, Ok(()))
            }
        };
        self.tasks.release(&anchors).and(settled)
    }

    fn run_tasks(&mut self) -> Result<bool, Error> {
        let (job, started, mut busy) = (&*self.job, self.job.clock.now(), false);
        let mut turn_started = started;
        for _ in 0..self.tasks.open.len() {
            self.next_task = (self.next_task + 1) % self.tasks.open.len();
            let (task, records_before) =
                (&mut self.tasks.open[self.next_task], self.desk.outbox.tally.records);
            task.heed_bell(turn_started);
            if !globals::holds_up(job, task)
                && task.step(job, &*self.reader, &mut self.desk, self.quota.get())?
            {
                busy = true;
                self.desk.outbox.send(job, &mut *self.member)?;
                let now = job.clock.now();
                self.quota.adapt(self.desk.outbox.tally.records - records_before, now - turn_started);
                turn_started = now;
                if now - started >= job.settings.commit.interval {
                    break;
                }
            }
        }
        Ok(busy)
    }

    fn commit_due(&mut self, now: Instant, busy: bool) -> Instant {
        if !self.tasks.open.iter().any(Task::has_moved) {
            return self.next_refresh;
        }
        self.job.settings.commit.due(&Load {
            opened: *self.transaction_opened.get_or_insert(now),
            last_commit: self.last_commit,
            idle: !busy,
            has_first_results: self.tasks.open.iter().any(Task::has_first_results),
            lag: self.tasks.open.iter().map(Task::lag).sum(),
            uncommitted_bytes: self.tasks.open.iter().map(|task| task.stores.uncommitted_bytes()).sum(),
        })
    }
}
