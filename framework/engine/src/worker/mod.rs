mod pace;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::pace::CommitPolicy;
use self::pace::{Load, Quota};
use crate::Error;
use crate::job::{Job, Totals};
use crate::log::{Applicant, LogError, Member, Reader, Rebalance, TopicPartition};
use crate::task::{Desk, Outbox, Task};
use crate::topic::Encoder;

/// The longest that an idle worker leaves its group and a request to stop unheard.
const MAX_IDLE: Duration = Duration::from_millis(100);

/// Kafka forgets the offsets of a topic that the group does not subscribe to a week after their last commit.
const CHECKPOINT_REFRESH: Duration = Duration::from_secs(3600);

/// Warnings of one kind are this far apart, so that a bad hour does not flood the logs.
pub(crate) const WARNING_GAP: Duration = Duration::from_secs(5);

/// What a [`Worker::step`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// There was work, and there may be more.
    Busy,
    /// There is nothing to do for this long, or until the log unparks the thread.
    Idle(Duration),
}

/// Runs the tasks that the group gives it, in one transaction at a time.
///
/// It shares nothing with other workers, so the record path takes no lock. It is a step function:
/// [`Job::run`] gives each a thread, and a test can take turns with several on one.
pub struct Worker {
    job: Arc<Job>,
    pub(crate) tasks: Vec<Task>,
    /// Anchors that are assigned, but whose tasks are not open.
    unopened: Vec<TopicPartition>,
    reader: Box<dyn Reader>,
    member: Box<dyn Member>,
    desk: Desk,
    quota: Quota,
    /// Whose turn it is: a step may end before every task has had one.
    next_task: usize,
    transaction_opened: Option<Instant>,
    last_commit: Instant,
    next_refresh: Instant,
    next_outage_warning: Instant,
}

impl Worker {
    /// Joins the job's group. Keeping the `name` across restarts spares waiting for the old worker to time out.
    pub fn join(job: Arc<Job>, name: &str) -> Result<Self, Error> {
        let (anchors, memory) = (&job.anchors(), 32 << 20);
        let member = job.log.join(&Applicant { name, anchors, outputs: &job.topics, memory })?;
        let reader = job.log.reader(job.external_partitions(), memory)?;
        let outbox = Outbox::new(job.topics.len());
        let now = job.clock.now();
        Ok(Self {
            job,
            tasks: Vec::new(),
            unopened: Vec::new(),
            reader,
            member,
            desk: Desk { encoder: Encoder::default(), outbox, tally: Totals::default() },
            quota: Quota::new(),
            next_task: 0,
            transaction_opened: None,
            last_commit: now,
            next_refresh: now + CHECKPOINT_REFRESH,
            next_outage_warning: now,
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
            Error::Record { .. } => drop(self.commit().inspect_err(|also| tracing::warn!("{also}"))),
            _ => self.roll_back(),
        }
        if !matches!(error, Error::Log(LogError::Unavailable(_) | LogError::Uncertain(_))) {
            return Err(error);
        }
        if self.job.clock.now() >= self.next_outage_warning {
            self.next_outage_warning = self.job.clock.now() + WARNING_GAP;
            tracing::warn!("going back to the last commit: {error}");
        }
        Ok(Step::Idle(MAX_IDLE))
    }

    /// Commits now, and says whether there was anything to commit. If it fails, the work is done again.
    pub fn commit(&mut self) -> Result<bool, Error> {
        let result = self.try_commit();
        if result.is_err() {
            self.roll_back();
        }
        if let Err(Error::Log(LogError::Uncertain(_))) = result {
            // Only the log knows which state is the committed one.
            self.unopened.extend(self.tasks.drain(..).map(|task| task.anchor));
        }
        result
    }

    /// Commits and leaves the group. Dropping a worker instead is like a crash.
    pub fn close(mut self) -> Result<(), Error> {
        let committed = self.commit();
        self.tasks.clear();
        self.member.leave();
        match committed {
            Err(Error::Log(LogError::Unavailable(why) | LogError::Uncertain(why))) => {
                tracing::warn!("the next start goes on from the last commit that succeeded: {why}");
                Ok(())
            }
            other => other.map(drop),
        }
    }

    /// When the first task that waits after a passing fault tries again.
    pub(crate) fn next_retry(&self) -> Option<Instant> {
        self.tasks.iter().filter_map(Task::paused_until).min()
    }

    fn work(&mut self) -> Result<Step, Error> {
        while let Some(rebalance) = self.member.poll()? {
            self.rebalance(rebalance)?;
        }
        if !self.unopened.is_empty() {
            // Opening can wait for another worker's transaction, which ours should not sit through.
            self.commit()?;
            self.tasks.extend(Task::open_all(&self.job, &self.unopened)?);
            self.unopened.clear();
        }
        let busy = self.run_tasks()?;

        let now = self.job.clock.now();
        let due = self.commit_due(now, busy);
        if due <= now {
            self.commit()?;
            return Ok(Step::Busy);
        }
        let wake = self.next_retry().map_or(due, |retry| retry.min(due));
        Ok(if busy { Step::Busy } else { Step::Idle(MAX_IDLE.min(wake.saturating_duration_since(now))) })
    }

    fn rebalance(&mut self, rebalance: Rebalance) -> Result<(), Error> {
        let (anchors, settled) = match rebalance {
            Rebalance::Assign(anchors) => {
                self.unopened.extend(anchors);
                return Ok(());
            }
            Rebalance::Revoke(anchors) => (anchors, self.commit().map(drop)),
            Rebalance::Lost(anchors) => {
                self.roll_back();
                (anchors, Ok(()))
            }
        };
        self.tasks.retain(|task| !anchors.contains(&task.anchor));
        self.unopened.retain(|anchor| !anchors.contains(anchor));
        settled
    }

    fn run_tasks(&mut self) -> Result<bool, Error> {
        let (job, started, mut busy) = (&*self.job, self.job.clock.now(), false);
        let mut turn_started = started;
        for _ in 0..self.tasks.len() {
            self.next_task = (self.next_task + 1) % self.tasks.len();
            let records_before = self.desk.tally.records;
            if self.tasks[self.next_task].step(job, &*self.reader, &mut self.desk, self.quota.get())? {
                busy = true;
                self.desk.outbox.send(&job.topics, &mut *self.member)?;
                let now = job.clock.now();
                self.quota.adapt(self.desk.tally.records - records_before, now - turn_started);
                turn_started = now;
                if now - started >= job.settings.commit.interval {
                    break;
                }
            }
        }
        Ok(busy)
    }

    fn commit_due(&mut self, now: Instant, busy: bool) -> Instant {
        if !self.tasks.iter().any(Task::has_moved) {
            return self.next_refresh;
        }
        self.job.settings.commit.due(&Load {
            opened: *self.transaction_opened.get_or_insert(now),
            last_commit: self.last_commit,
            idle: !busy,
            lag: self.tasks.iter().map(Task::lag).sum(),
            uncommitted_bytes: self.tasks.iter_mut().map(Task::uncommitted_bytes).sum(),
        })
    }

    fn try_commit(&mut self) -> Result<bool, Error> {
        let (job, member) = (&*self.job, &mut *self.member);
        let refresh = job.clock.now() >= self.next_refresh;
        let mut checkpoints = Vec::new();
        for task in self.tasks.iter_mut().filter(|task| refresh || task.has_moved()) {
            task.send_changes(job, &mut self.desk.outbox, member)?;
            checkpoints.extend(task.checkpoints());
        }
        if !checkpoints.is_empty() {
            self.desk.outbox.send(&job.topics, member)?;
            // Offsets go into every transaction: without them the log cannot fence a worker that lost its partitions.
            member.commit(&checkpoints)?;
        }

        self.tasks.iter_mut().for_each(Task::mark_committed);
        (self.transaction_opened, self.last_commit) = (None, job.clock.now());
        if refresh {
            self.next_refresh = self.last_commit + CHECKPOINT_REFRESH;
        }
        job.count(std::mem::take(&mut self.desk.tally));
        Ok(!checkpoints.is_empty())
    }

    fn roll_back(&mut self) {
        self.member.abort();
        self.tasks.iter_mut().for_each(Task::roll_back);
        self.desk.outbox.clear();
        (self.desk.tally, self.transaction_opened) = Default::default();
    }
}
