//! Entries that expire: one is hidden at once, and deleted when a sweep comes by.

use std::ops::Bound;
use std::time::Duration;

use super::entry::Content;
use super::replica::Direction;
use super::slot::split_delimited;
use super::typed::TypedStore;
use crate::Error;
use crate::log::RecordTime;

/// Few enough that the records behind them hardly wait, and more than a turn's records add.
const ROWS_PER_TURN: usize = 4096;

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
const LONGEST_PERIOD: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy)]
pub(crate) enum Lifetime {
    /// By the wall clock, from the commit of the last `put`.
    AfterCommit(Duration),
    /// Until the slot of a series' entry is more than this many milliseconds behind the store's clock.
    BehindClock(i64),
}

pub(super) struct Expiry {
    lifetime: Lifetime,
    now: RecordTime,
    /// When the last sweep began, and the horizon then.
    last_sweep: Option<(RecordTime, RecordTime)>,
    resume: Option<Sweep>,
}

/// Where a sweep goes on.
enum Sweep {
    Cache(usize),
    Table(Bound<Vec<u8>>),
}

impl Expiry {
    pub(super) fn new(lifetime: Lifetime) -> Self {
        Self { lifetime, now: RecordTime::default(), last_sweep: None, resume: None }
    }

    #[inline]
    pub(super) fn covers(&self, committed: RecordTime) -> bool {
        matches!(self.lifetime, Lifetime::AfterCommit(ttl) if self.now.since(committed) >= ttl)
    }

    /// With a sweep per lifetime, each value is looked at about twice.
    fn take_turn(&mut self, now: RecordTime, horizon: RecordTime) -> Option<Sweep> {
        self.now = now;
        let is_due = self.last_sweep.is_none_or(|(then, last_horizon)| {
            let has_waited =
                |period: Duration| now.since(then) >= period.clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
            match self.lifetime {
                Lifetime::AfterCommit(ttl) => has_waited(ttl),
                Lifetime::BehindClock(_) if horizon <= last_horizon => false,
                // In a backlog, a lifetime passes much sooner than by the wall clock.
                Lifetime::BehindClock(millis) if horizon >= last_horizon.plus(millis) => {
                    has_waited(Duration::ZERO)
                }
                Lifetime::BehindClock(millis) => has_waited(Duration::from_millis(millis.unsigned_abs())),
            }
        });
        if self.resume.is_none() && is_due {
            (self.last_sweep, self.resume) = (Some((now, horizon)), Some(Sweep::Cache(0)));
        }
        self.resume.take()
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// The first time of a series that has not expired.
    #[inline]
    pub(super) fn horizon(&self) -> RecordTime {
        match self.expiry.as_ref().map(|expiry| expiry.lifetime) {
            Some(Lifetime::BehindClock(millis)) => self.dial.now.time.minus(millis),
            _ => RecordTime::MIN,
        }
    }

    /// Sets the time, deletes some of what has expired, and says whether there was any sweeping to do.
    pub(super) fn sweep(&mut self, now: RecordTime) -> Result<bool, Error> {
        let horizon = self.horizon();
        let resume = match self.expiry.as_mut().and_then(|expiry| expiry.take_turn(now, horizon)) {
            None => return Ok(false),
            Some(Sweep::Cache(start)) => self.sweep_cache(start)?,
            Some(Sweep::Table(start)) => self.sweep_table(start)?,
        };
        if let Some(expiry) = &mut self.expiry {
            expiry.resume = resume;
        }
        Ok(true)
    }

    fn sweep_cache(&mut self, start: usize) -> Result<Option<Sweep>, Error> {
        let end = self.cache.len().min(start + ROWS_PER_TURN);
        for index in start..end {
            let (key, entry) = (self.cache.key(index), self.cache.at(index));
            if entry.value().is_some() && (self.live(entry).is_none() || self.is_behind_horizon(key)) {
                self.cache.set(index, Content::Absent, key.len());
            }
        }
        if end < self.cache.len() { Ok(Some(Sweep::Cache(end))) } else { self.sweep_table(Bound::Unbounded) }
    }

    fn sweep_table(&mut self, start: Bound<Vec<u8>>) -> Result<Option<Sweep>, Error> {
        let rows = self.replica.rows((start, Bound::Unbounded), Direction::Ascending);
        for (row, count) in rows.zip(1..) {
            let row = row.map_err(|error| self.replica.fail(error))?;
            let has_expired = self.has_expired(row.record().time) || self.is_behind_horizon(row.key());
            if has_expired && self.cache.peek(row.key()).is_none() {
                let index = self.cache.locate(row.key());
                self.cache.set(index, Content::Absent, row.key().len());
            }
            if count == ROWS_PER_TURN {
                return Ok(Some(Sweep::Table(Bound::Excluded(row.key().to_vec()))));
            }
        }
        Ok(None)
    }

    fn is_behind_horizon(&self, key: &[u8]) -> bool {
        split_delimited(key).is_some_and(|(_, slot)| slot.time < self.horizon())
    }
}
