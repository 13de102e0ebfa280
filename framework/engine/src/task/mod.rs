//! A task: one partition of a sub-topology, with its inputs and its part of the stores.

mod agenda;
mod input;
mod latest;
mod opening;
mod outbox;
mod record;
mod restoring;
mod scope;
mod wake;

use std::collections::HashMap;
use std::time::{Duration, Instant};

pub(crate) use self::agenda::Agenda;
use self::agenda::Times;
use self::input::Input;
pub(crate) use self::opening::Opening;
pub(crate) use self::outbox::{Delivery, Outbox};
use self::restoring::{Progress, Restoring};
pub(crate) use self::scope::{Held, Scope};
use crate::Error;
use crate::coding::Encoder;
use crate::job::Job;
use crate::log::{Checkpoint, Member, Offset, Reader, Record, RecordTime, TopicPartition};
use crate::state::{Restore, Stores};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What the tasks of one worker share.
pub(crate) struct Desk {
    pub(crate) encoder: Encoder,
    pub(crate) outbox: Outbox,
}

pub(crate) struct Task {
    /// The partition by which the group knows this task.
    pub(crate) anchor: TopicPartition,
    pub(crate) stores: Stores,
    inputs: Vec<Input>,
    agenda: Agenda,
    committed_times: Times,
    /// Whether a wake has written anything since the last commit.
    has_output: bool,
    restoring: Option<Restoring>,
    /// Whether the restore waits for the disk.
    is_writing: bool,
    has_committed: bool,
    pause: Option<Pause>,
}

/// A wait after a passing fault.
struct Pause {
    until: Instant,
    length: Duration,
}

impl Task {
    /// Opens the task of an anchor where the last commit left it.
    pub(crate) fn open(job: &Job, anchor: &TopicPartition, opening: &mut Opening) -> Result<Self, Error> {
        let (plan, since) = (job.plan_of(anchor)?, job.clock.now());
        let (mut inputs, mut has_checkpoint) = (Vec::new(), false);
        for &id in &plan.sources {
            let at = job.source_topic(id).partition(anchor.partition);
            let (checkpoint, held) = (opening.checkpoints[&at].as_ref(), opening.held[&at].clone());
            has_checkpoint |= checkpoint.is_some();
            inputs.push(Input::new(job, id, at, checkpoint, held)?);
        }
        let (mut stores, mut changelogs) = (Stores::default(), Vec::new());
        for &index in &plan.stores {
            let (changelog, at) = (job.changelog(index), job.changelog(index).partition(anchor.partition));
            let replica = opening.replicas.remove(&at).expect("an opening has the replicas of its anchors");
            changelogs.push(Restore::new(&replica, changelog, &opening.held[&at], opening.time, since));
            stores.insert(index, (job.graph.stores[index].open)(changelog.clone(), replica));
        }
        let restoring = Some(Restoring { changelogs, since, has_checkpoint });
        Ok(Self {
            anchor: anchor.clone(),
            stores,
            inputs,
            agenda: Agenda::new(Times::default()),
            committed_times: Times::default(),
            has_output: false,
            restoring,
            is_writing: false,
            has_committed: false,
            pause: None,
        })
    }

    /// Restores a batch, or processes up to `quota` records. Says whether there was anything to do.
    pub(crate) fn step(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        desk: &mut Desk,
        quota: usize,
    ) -> Result<bool, Error> {
        if let Some(restoring) = &mut self.restoring {
            let progress = restoring.step(job, reader, &self.anchor, &mut self.stores)?;
            self.is_writing = matches!(progress, Progress::Writing);
            self.restoring.take_if(|_| matches!(progress, Progress::Done));
            return Ok(matches!(progress, Progress::Busy | Progress::Done));
        }
        if self.paused_until().is_some_and(|until| job.clock.now() < until) {
            return Ok(false);
        }
        let last_pause = self.pause.take();
        self.agenda.begin_turn(job.clock.wall(), job.graph.time.future);
        let swept = self.stores.begin_turn(self.agenda.wall)?;
        let processed = self.process(job, reader, desk, quota);
        // Whatever user code made of a failed read, nothing that came after it may be committed.
        self.stores.check()?;
        let (busy, obstacle) = processed?;
        if let Some(reason) = obstacle {
            let repeated = last_pause.filter(|_| !busy);
            let length = repeated.map_or(FIRST_PAUSE, |pause| LONGEST_PAUSE.min(2 * pause.length));
            tracing::warn!("{} waits {length:?}: {reason}", self.anchor);
            self.pause = Some(Pause { until: job.clock.now() + length, length });
        }
        Ok(busy || swept)
    }

    fn process(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        desk: &mut Desk,
        quota: usize,
    ) -> Result<(bool, Option<String>), Error> {
        let wants_long_batches = self.stores.iter_mut().any(|(_, store)| store.wants_long_batches());
        let gather = if wants_long_batches { job.budget.long_batch / self.inputs.len() } else { 0 };
        for input in &mut self.inputs {
            if let Some(fresh) = input.feed.fill(reader, gather)? {
                self.stores.iter_mut().for_each(|(_, store)| store.expect(fresh));
            }
        }
        for (_, store) in self.stores.iter_mut() {
            if store.prefetch()? {
                return Ok((true, None));
            }
        }
        for done in 0..quota {
            if self.agenda.is_due() {
                if let Some(reason) = self.wake(job, desk, RecordTime::MIN)? {
                    return Ok((done > 0, Some(reason)));
                }
                if self.agenda.is_behind() {
                    break;
                }
            }
            if self.agenda.holds_input {
                return Ok((done > 0, None));
            }
            // Among the records at hand the earliest goes first, and on a tie the input declared first.
            let heads = self.inputs.iter_mut().filter_map(|input| Some((input.feed.head_time()?, input)));
            let Some((_, input)) = heads.min_by_key(|(time, _)| *time) else { return Ok((done > 0, None)) };
            if let Some(reason) = record::process(job, input, (&mut self.stores, &mut self.agenda), desk)? {
                return Ok((done > 0, Some(reason)));
            }
            // An input that has run out is refilled before the others may overtake it.
            if input.feed.head_time().is_none() || desk.outbox.is_full() {
                break;
            }
        }
        Ok((true, None))
    }

    pub(crate) fn paused_until(&self) -> Option<Instant> {
        self.pause.as_ref().map(|pause| pause.until)
    }

    pub(crate) fn waits_for_disk(&self) -> bool {
        self.is_writing
    }

    pub(crate) fn is_running(&self) -> bool {
        self.restoring.is_none()
    }

    /// Whether there is anything to commit.
    pub(crate) fn has_moved(&self) -> bool {
        self.has_output || self.inputs.iter().any(Input::has_moved) || self.stores.uncommitted_bytes() > 0
    }

    /// Whether it has its first results since it was opened, which somebody may have been waiting for.
    pub(crate) fn has_first_results(&self) -> bool {
        !self.has_committed && self.has_moved()
    }

    /// About how many records could be processed now.
    pub(crate) fn lag(&self) -> u64 {
        if self.pause.is_some() { 0 } else { self.inputs.iter().map(|input| input.feed.lag()).sum() }
    }

    /// How far each input has come.
    pub(crate) fn checkpoints(&self) -> impl Iterator<Item = (TopicPartition, Checkpoint)> {
        self.inputs.iter().map(Input::checkpoint)
    }

    /// Sends each key that has changed to its changelog, once.
    pub(crate) fn send_changes(
        &mut self,
        job: &Job,
        time: RecordTime,
        outbox: &mut Outbox,
        member: &mut dyn Member,
    ) -> Result<(), Error> {
        let partition = self.anchor.partition;
        for (index, store) in self.stores.iter_mut() {
            let changelog = job.graph.stores[index].changelog;
            for change in 0..store.prepare_commit() {
                let record = store.change(change);
                let stage = |record| {
                    outbox.stage(changelog, job.changelog(index), &Record { partition, time, ..record })
                };
                record
                    .and_then(stage)
                    .map_err(|fault| Error::of_store(&job.graph.stores[index].name, fault))?;
                if outbox.is_full() {
                    outbox.send(job, member)?;
                }
            }
        }
        Ok(())
    }

    /// `ends` may say where changelogs ended before the changes were sent.
    pub(crate) fn mark_committed(&mut self, time: RecordTime, ends: &HashMap<TopicPartition, Offset>) {
        for (_, store) in self.stores.iter_mut() {
            let end = ends.get(&store.replica().changelog).copied();
            store.commit(time, end.unwrap_or_default());
        }
        (self.has_committed, self.has_output, self.committed_times) = (true, false, self.agenda.times);
        self.inputs.iter_mut().for_each(|input| input.committed = input.feed.position());
    }

    /// Returns to the last commit.
    pub(crate) fn roll_back(&mut self) {
        self.stores.iter_mut().for_each(|(_, store)| store.roll_back());
        (self.agenda, self.has_output) = (Agenda::new(self.committed_times), false);
        self.inputs.iter_mut().for_each(|input| input.feed.rewind(input.committed));
    }
}
