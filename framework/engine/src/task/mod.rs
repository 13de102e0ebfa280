//! A task: one partition of a sub-topology, with its inputs and its part of the stores.

mod agenda;
mod commit;
mod detours;
mod envelope;
mod input;
mod inputs;
mod inspect;
mod intake;
mod lanes;
mod latest;
mod opening;
mod outbox;
mod pack;
mod record;
mod restoring;
mod routes;
mod scope;
mod volatile;
mod vouch;
mod wake;

use std::time::{Duration, Instant};

pub(crate) use self::agenda::Agenda;
use self::input::Input;
use self::inputs::Inputs;
pub(crate) use self::opening::Opening;
pub(crate) use self::outbox::{Delivery, Outbox};
use self::restoring::{Progress, Restoring};
pub(crate) use self::scope::{Held, Scope};
pub(crate) use self::volatile::{Promise, Volatile};
use crate::Error;
use crate::coding::Encoder;
use crate::job::{Job, Note, Round, Sounding, Times};
use crate::log::{Reader, RecordTime, TopicPartition};
use crate::state::{Restore, Stores};
use crate::topology::TopicId;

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
    /// Its index among the job's.
    pub(crate) plan: usize,
    inputs: Inputs,
    /// Its lane on each repartition topic that it writes to.
    lanes: Vec<(TopicId, u16)>,
    agenda: Agenda,
    committed_times: Times,
    /// The wall clock at the last record, or when it began to run.
    last_record: RecordTime,
    /// Where time has got to since that record.
    drift: RecordTime,
    /// Whether time would go on if the task knew that nothing is on its way.
    would_drift: bool,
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
        let (index, since) = (job.plan_of(anchor)?, job.clock.now());
        let (plan, mut inputs, mut has_checkpoint, mut times) = (&job.plans[index], Vec::new(), false, None);
        for &id in &plan.sources {
            let at = job.source_topic(id).partition(anchor.partition);
            let (checkpoint, held) = (opening.checkpoints[&at].as_ref(), opening.held[&at].clone());
            has_checkpoint |= checkpoint.is_some();
            times = times.or_else(|| Some(Note::read(checkpoint?)?.times));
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
            plan: index,
            agenda: Agenda::new(times.unwrap_or_default(), &inputs),
            inputs: Inputs::new(job, inputs),
            lanes: job.lanes_of(index, anchor.partition),
            committed_times: times.unwrap_or_default(),
            last_record: RecordTime::MIN,
            drift: RecordTime::MIN,
            would_drift: false,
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
        desk.outbox.begin_turn(&self.lanes);
        (self.last_record, self.would_drift) = (self.last_record.max(self.agenda.wall_started), false);
        let has_read = self.inputs.fill(job, reader, &mut self.stores)?;
        for (_, store) in self.stores.iter_mut() {
            if store.prefetch()? {
                return Ok((true, None));
            }
        }
        for done in 0..quota {
            if self.agenda.is_due() {
                if let Some(reason) = self.wake(job, desk)? {
                    return Ok((done > 0, Some(reason)));
                }
                if self.agenda.is_behind() {
                    break;
                }
            }
            let was_waiting = self.inputs.is_waiting();
            let next = if self.agenda.holds_input { None } else { self.inputs.pick(&self.agenda) };
            let Some((input, lane)) = next else {
                self.drift_while_idle(job);
                // A head that has just had to wait may need no more than a look at the lanes that it waits for.
                let is_news = has_read || self.inputs.is_waiting() && !was_waiting;
                return Ok((done > 0 || is_news || self.agenda.is_due(), None));
            };
            (self.last_record, self.drift) = (self.agenda.wall, RecordTime::MIN);
            let input = (&mut self.inputs[input], lane);
            if let Some(reason) = record::process(job, input, (&mut self.stores, &mut self.agenda), desk)? {
                return Ok((done > 0, Some(reason)));
            }
            if desk.outbox.is_full() {
                break;
            }
        }
        Ok((true, None))
    }

    /// Whether it waits for a sounding.
    pub(crate) fn wants_news(&self) -> bool {
        self.would_drift || self.inputs.wants_news()
    }

    pub(crate) fn hear(&mut self, job: &Job, sounding: &Sounding, rounds: &[Round]) {
        self.inputs.iter_mut().for_each(|input| input.hear(job, sounding, rounds));
    }

    /// How long it can be left alone, as far as the wall clock goes.
    pub(crate) fn until_alarm(&self) -> Duration {
        if self.is_running() && self.pause.is_none() { self.agenda.until_alarm() } else { Duration::MAX }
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

    /// About how many records could be processed now.
    pub(crate) fn lag(&self) -> u64 {
        let is_held_up = self.pause.is_some() || self.inputs.wants_news() || self.agenda.holds_input;
        if is_held_up { 0 } else { self.inputs.iter().map(|input| input.intake.lag()).sum() }
    }
}
