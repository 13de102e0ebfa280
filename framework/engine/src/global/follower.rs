//! Reads all partitions of a global table's topic into one replica, a batch at a time and for good.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::rows::SharedRows;
use crate::Error;
use crate::background::Errand;
use crate::feed::Feed;
use crate::job::Job;
use crate::log::{LogError, Offset, Reader, RecordTime, TopicInfo};
use crate::state::{Generation, Keeper, Lease, Replica};

/// How often it asks where the topic ends, to know up to which time it has seen every deletion.
const SURVEY_INTERVAL: Duration = Duration::from_secs(30);
const SURVEY_RETRY: Duration = Duration::from_secs(1);

/// What each partition held, and when at the earliest.
type Survey = (Vec<Range<Offset>>, RecordTime);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    /// It has all that has arrived.
    Idle,
    /// For the log or the disk.
    Waiting,
    Busy,
}

pub(crate) struct Follower {
    rows: Arc<dyn SharedRows>,
    topic: TopicInfo,
    replica: Lease,
    /// There are none until the replica has been reconciled with the topic.
    feeds: Vec<Feed>,
    reader: Box<dyn Reader>,
    /// The oldest survey that the feeds have not caught up with.
    goal: Option<Survey>,
    survey: Option<Errand<Result<Survey, LogError>>>,
    next_survey: Instant,
    /// The rows have forgotten the changes of this many writes.
    forgotten: Generation,
    /// Of the rows at the last look. Other workers add to them at any time, and a budget's sums must hold still.
    memory: usize,
}

impl Follower {
    /// Gives `None` if another worker follows the global table of this index.
    pub(crate) fn claim(job: &Job, index: usize, now: Instant) -> Result<Option<Self>, Error> {
        let node = &job.graph.globals[index];
        let Some(replica) = job.shelf.claim(&node.replica, now) else { return Ok(None) };
        let topic = job.topics[node.topic.0].clone();
        let reader = job.log.reader(topic.partitions as usize, job.budget.client)?;
        node.rows.close();
        Ok(Some(Self {
            rows: node.rows.clone(),
            topic,
            replica,
            feeds: Vec::new(),
            reader,
            goal: None,
            survey: None,
            next_survey: now,
            forgotten: 0,
            memory: 0,
        }))
    }

    pub(crate) fn step(&mut self, job: &Job, now: Instant) -> Result<Progress, Error> {
        if let Some(error) = self.rows.take_failure() {
            self.replica.fail(error);
        }
        if self.has_begun() && self.replica.check().is_err() {
            // Reconciling rebuilds it, or says why not.
            self.rows.close();
            (self.feeds, self.goal, self.survey, self.next_survey) = (Vec::new(), None, None, now);
        }
        self.survey(job, now)?;
        let progress = if self.has_begun() { self.read(job)? } else { Progress::Waiting };
        self.forget_written();
        Ok(progress)
    }

    /// Whether it may be used as a [`Keeper`].
    pub(crate) fn has_begun(&self) -> bool {
        !self.feeds.is_empty()
    }

    fn survey(&mut self, job: &Job, now: Instant) -> Result<(), Error> {
        if self.survey.is_none() && now >= self.next_survey {
            let (log, time, all) =
                (job.log.clone(), job.clock.wall(), Vec::from_iter(self.topic.all_partitions()));
            self.survey = Some(job.background.start(move || Ok((log.offsets(&all)?, time))));
        }
        let Some(found) = self.survey.as_ref().and_then(Errand::take) else { return Ok(()) };
        (self.survey, self.next_survey) = (None, now + SURVEY_RETRY);
        let (held, time) = match found {
            Err(LogError::Unavailable(why)) => {
                tracing::warn!("waiting to learn where {} ends: {why}", self.topic.name);
                return Ok(());
            }
            found => found?,
        };
        if !self.has_begun() {
            let retention = self.tombstone_retention();
            self.replica.reconcile_all(&held, time, retention)?;
            let starts = self.topic.all_partitions().zip(self.replica.positions());
            self.feeds = starts.map(|(at, &from)| Feed::new(at, from, Offset(u64::MAX))).collect();
        } else if !self.rows.is_open() {
            let at = self.replica.positions();
            tracing::info!(
                "still loading {}, at the offsets {at:?}; a transaction may be open",
                self.topic.name
            );
        }
        self.next_survey = now + SURVEY_INTERVAL;
        self.goal.get_or_insert((held, time));
        Ok(())
    }

    fn read(&mut self, job: &Job) -> Result<Progress, Error> {
        let is_open = self.rows.is_open();
        if !is_open && self.is_at_goal() {
            return self.open(job);
        }
        if !self.replica.make_room()? {
            return Ok(Progress::Waiting);
        }
        let (mut records, mut bytes) = (0, 0);
        for feed in &mut self.feeds {
            feed.fill(&*self.reader, 0)?;
            while let Some(record) = feed.head() {
                if let Some(key) = record.key {
                    self.replica.stage_change(key, &record);
                    if is_open {
                        self.rows.change(key, &record, self.replica.next_write());
                    }
                }
                (records, bytes) = (records + 1, bytes + record.size());
                feed.advance(record.offset);
            }
        }
        let retention = self.tombstone_retention();
        self.replica.check_pace(job.clock.wall(), retention)?;
        let is_at_goal = self.is_at_goal();
        let reached = self.goal.take_if(|_| is_at_goal).map(|(_, time)| time);
        self.replica.advance_all(self.feeds.iter().map(Feed::position), reached, (records, bytes));
        Ok(match is_open {
            _ if records > 0 => Progress::Busy,
            true => Progress::Idle,
            false if is_at_goal => Progress::Busy,
            false => Progress::Waiting,
        })
    }

    fn is_at_goal(&self) -> bool {
        let ends = self.goal.iter().flat_map(|(held, _)| held.iter().map(|held| held.end));
        self.feeds.iter().zip(ends).all(|(feed, end)| feed.position() >= end)
    }

    /// The rows start empty, so the table must have it all.
    fn open(&mut self, job: &Job) -> Result<Progress, Error> {
        if !self.replica.is_writing()? && self.replica.has_staged() {
            self.replica.save()?;
        }
        if self.replica.is_writing()? || self.replica.has_staged() {
            return Ok(Progress::Waiting);
        }
        self.rows.open(&self.replica.reader(), job.budget.global_answers);
        Ok(Progress::Busy)
    }

    /// Only compaction takes a tombstone from the middle of a topic.
    fn tombstone_retention(&self) -> Duration {
        if self.topic.compacted { self.topic.tombstone_retention } else { Duration::MAX }
    }

    fn forget_written(&mut self) {
        if self.forgotten != self.replica.writes_done() {
            self.forgotten = self.replica.writes_done();
            self.rows.forget_written(self.forgotten);
        }
        self.memory = self.rows.memory();
    }
}

impl Keeper for Follower {
    fn replica(&mut self) -> &mut Replica {
        &mut self.replica
    }

    fn memory(&self) -> usize {
        self.memory + self.replica.memory()
    }

    fn stage(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn shed(&mut self) -> Result<(), Error> {
        self.save()?;
        self.replica.finish_write()?;
        self.rows.age();
        self.forget_written();
        Ok(())
    }
}
