//! A task: one partition of a sub-topology, with its inputs and its part of the stores.

mod feed;
mod input;
mod record;
mod restore;
mod scope;

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use tidemill_api::{Fault, FaultKind};

use self::input::Input;
use self::restore::Restore;
pub(crate) use self::scope::{Outbox, Scope};
use crate::Error;
use crate::job::{Job, Totals};
use crate::log::{Checkpoint, LogError, Member, Offset, Reader, Record, TopicPartition};
use crate::state::Stores;
use crate::topic::Encoder;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What the tasks of one worker share.
pub(crate) struct Desk {
    pub(crate) encoder: Encoder,
    pub(crate) outbox: Outbox,
    /// What the open transaction holds.
    pub(crate) tally: Totals,
}

pub(crate) struct Task {
    /// The partition by which the group knows this task.
    pub(crate) anchor: TopicPartition,
    pub(crate) stores: Stores,
    inputs: Vec<Input>,
    phase: Phase,
    pause: Option<Pause>,
}

enum Phase {
    Restoring { changelogs: Vec<Restore>, since: Instant, has_checkpoint: bool },
    Running,
}

/// A wait after a passing fault.
struct Pause {
    until: Instant,
    length: Duration,
}

impl Task {
    /// Opens the tasks of these anchors where the last commit left them, in two requests for all.
    pub(crate) fn open_all(job: &Job, anchors: &[TopicPartition]) -> Result<Vec<Self>, Error> {
        let (mut inputs, mut changelogs) = (Vec::new(), Vec::new());
        for anchor in anchors {
            let plan = job.plan_of(anchor)?;
            inputs.extend(plan.sources.iter().map(|&id| job.source_topic(id).partition(anchor.partition)));
            changelogs
                .extend(plan.stores.iter().map(|&index| job.changelog(index).partition(anchor.partition)));
        }
        // Checkpoints first: once they are settled, the changelogs hold all state that goes with them.
        let checkpoints = inputs.iter().cloned().zip(job.log.checkpoints(&inputs)?).collect();
        let all = [inputs, changelogs].concat();
        let held = all.iter().cloned().zip(job.log.offsets(&all)?).collect();
        anchors.iter().map(|anchor| Self::open(job, anchor, &checkpoints, &held)).collect()
    }

    fn open(
        job: &Job,
        anchor: &TopicPartition,
        checkpoints: &HashMap<TopicPartition, Option<Checkpoint>>,
        held: &HashMap<TopicPartition, Range<Offset>>,
    ) -> Result<Self, Error> {
        let (plan, since) = (job.plan_of(anchor)?, job.clock.now());
        let (mut inputs, mut has_checkpoint) = (Vec::new(), false);
        for &id in &plan.sources {
            let at = job.source_topic(id).partition(anchor.partition);
            let (checkpoint, held) = (checkpoints[&at].as_ref(), held[&at].clone());
            has_checkpoint |= checkpoint.is_some();
            inputs.push(Input::new(job, id, at, checkpoint, held)?);
        }
        let (mut stores, mut changelogs) = (Stores::default(), Vec::new());
        for &index in &plan.stores {
            let at = job.changelog(index).partition(anchor.partition);
            stores.insert(index, (job.graph.stores[index].open)(job.changelog(index).clone()));
            changelogs.push(Restore::new(index, at.clone(), held[&at].clone(), since));
        }
        let phase = Phase::Restoring { changelogs, since, has_checkpoint };
        Ok(Self { anchor: anchor.clone(), stores, inputs, phase, pause: None })
    }

    /// Restores a batch, or processes up to `quota` records. Says whether there was anything to do.
    pub(crate) fn step(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        desk: &mut Desk,
        quota: usize,
    ) -> Result<bool, Error> {
        if self.paused_until().is_some_and(|until| job.clock.now() < until) {
            return Ok(false);
        }
        let last_pause = self.pause.take();
        let (busy, obstacle) = match self.phase {
            Phase::Restoring { .. } => self.restore(job, reader)?,
            Phase::Running => self.process(job, reader, desk, quota)?,
        };
        if let Some(reason) = obstacle {
            let repeated = last_pause.filter(|_| !busy);
            let length = repeated.map_or(FIRST_PAUSE, |pause| LONGEST_PAUSE.min(2 * pause.length));
            tracing::warn!("{} waits {length:?}: {reason}", self.anchor);
            self.pause = Some(Pause { until: job.clock.now() + length, length });
        }
        Ok(busy)
    }

    fn restore(&mut self, job: &Job, reader: &dyn Reader) -> Result<(bool, Option<String>), Error> {
        let Phase::Restoring { changelogs, since, has_checkpoint } = &mut self.phase else {
            return Ok((false, None));
        };
        let (now, mut busy) = (job.clock.now(), false);
        for restore in changelogs.iter_mut() {
            if restore.fill(reader, now)?
                && let Some(store) = self.stores.get(restore.store)
            {
                match restore.apply(store) {
                    Ok(()) => busy = true,
                    Err(fault) if fault.kind() == FaultKind::Passing => {
                        return Ok((busy, Some(fault.to_string())));
                    }
                    Err(fault) => return Err(state_error(job, restore.store, fault)),
                }
            }
        }
        if !changelogs.iter().all(Restore::is_finished) {
            return Ok((busy, None));
        }
        if self.stores.iter_mut().any(|(_, store)| !store.is_empty()) {
            if !*has_checkpoint {
                return Err(offsets_are_gone(job, &self.anchor));
            }
            tracing::info!("restored the state of {} in {:.1?}", self.anchor, now - *since);
        }
        self.phase = Phase::Running;
        Ok((true, None))
    }

    fn process(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        desk: &mut Desk,
        quota: usize,
    ) -> Result<(bool, Option<String>), Error> {
        for input in &mut self.inputs {
            if let Some(fresh) = input.feed.fill(reader)? {
                self.stores.iter_mut().for_each(|(_, store)| store.warm(fresh));
            }
        }
        for done in 0..quota {
            // Among the records at hand the earliest goes first, and on a tie the input declared first.
            let heads = self.inputs.iter_mut().filter_map(|input| Some((input.feed.head_time()?, input)));
            let Some((_, input)) = heads.min_by_key(|(time, _)| *time) else { return Ok((done > 0, None)) };
            if let Some(reason) = record::process(job, input, &mut self.stores, desk)? {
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

    pub(crate) fn has_moved(&self) -> bool {
        self.inputs.iter().any(Input::has_moved)
    }

    /// About how many records could be processed now.
    pub(crate) fn lag(&self) -> u64 {
        if self.pause.is_some() { 0 } else { self.inputs.iter().map(|input| input.feed.lag()).sum() }
    }

    pub(crate) fn uncommitted_bytes(&mut self) -> usize {
        self.stores.iter_mut().map(|(_, store)| store.uncommitted_bytes()).sum()
    }

    /// How far each input has come, unless the task is still restoring.
    pub(crate) fn checkpoints(&self) -> impl Iterator<Item = (TopicPartition, Checkpoint)> {
        self.inputs.iter().filter(|_| matches!(self.phase, Phase::Running)).map(Input::checkpoint)
    }

    /// Sends each key that has changed to its changelog, once.
    pub(crate) fn send_changes(
        &mut self,
        job: &Job,
        outbox: &mut Outbox,
        member: &mut dyn Member,
    ) -> Result<(), Error> {
        let (partition, time) = (self.anchor.partition, job.clock.wall());
        for (index, store) in self.stores.iter_mut() {
            let changelog = job.graph.stores[index].changelog;
            for change in 0.. {
                let Some(record) = store.change(change) else { break };
                let stage = |record| {
                    outbox.stage(changelog, job.changelog(index), &Record { partition, time, ..record })
                };
                record.and_then(stage).map_err(|fault| match fault.kind() {
                    FaultKind::Passing => LogError::Unavailable(fault.to_string()).into(),
                    _ => state_error(job, index, fault),
                })?;
                if outbox.is_full() {
                    outbox.send(&job.topics, member)?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn mark_committed(&mut self) {
        self.stores.iter_mut().for_each(|(_, store)| store.commit());
        self.inputs.iter_mut().for_each(|input| input.committed = input.feed.position());
    }

    /// Returns to the last commit.
    pub(crate) fn roll_back(&mut self) {
        self.stores.iter_mut().for_each(|(_, store)| store.roll_back());
        self.inputs.iter_mut().for_each(|input| input.feed.rewind(input.committed));
    }
}

fn state_error(job: &Job, store: usize, fault: Fault) -> Error {
    Error::State { store: job.graph.stores[store].name.clone(), fault }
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
