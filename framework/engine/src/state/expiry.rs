//! Time to live: an expired value is hidden at once, and deleted when a sweep over the table comes by.

use std::ops::Bound;
use std::time::Duration;

use super::cache::Content;
use super::replica::Direction;
use super::typed::TypedStore;
use crate::Error;
use crate::log::RecordTime;

/// Few enough that the records behind them hardly wait.
const ROWS_PER_TURN: usize = 512;

pub(super) struct Expiry {
    ttl: Duration,
    now: RecordTime,
    last_sweep: Option<RecordTime>,
    /// Where the sweep under way goes on.
    resume: Option<Bound<Vec<u8>>>,
}

impl Expiry {
    pub(super) fn new(ttl: Duration) -> Self {
        Self { ttl, now: RecordTime::default(), last_sweep: None, resume: None }
    }

    #[inline]
    pub(super) fn covers(&self, committed: RecordTime) -> bool {
        self.now.since(committed) >= self.ttl
    }

    /// With a sweep per lifetime, each value is looked at about twice.
    fn take_turn(&mut self, now: RecordTime) -> Option<Bound<Vec<u8>>> {
        self.now = now;
        let period = self.ttl.clamp(Duration::from_secs(1), Duration::from_secs(24 * 3600));
        if self.resume.is_none() && self.last_sweep.is_none_or(|last| now.since(last) >= period) {
            (self.last_sweep, self.resume) = (Some(now), Some(Bound::Unbounded));
        }
        self.resume.take()
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    /// Sets the time, deletes some of what has expired, and says whether there was any sweeping to do.
    pub(super) fn sweep(&mut self, now: RecordTime) -> Result<bool, Error> {
        let Some(start) = self.expiry.as_mut().and_then(|expiry| expiry.take_turn(now)) else {
            return Ok(false);
        };
        let rows = self.replica.rows((start, Bound::Unbounded), Direction::Ascending);
        for (row, count) in rows.take(ROWS_PER_TURN).zip(1..) {
            let row = row.map_err(|error| self.replica.fail(error))?;
            let has_expired = self.has_expired(row.record().time)
                && self
                    .cache
                    .peek(row.key())
                    .is_none_or(|entry| entry.value().is_some() && self.live(entry).is_none());
            if has_expired {
                let index = self.cache.locate(row.key());
                self.cache.set(index, Content::Absent, row.key().len());
            }
            if let Some(expiry) = self.expiry.as_mut().filter(|_| count == ROWS_PER_TURN) {
                expiry.resume = Some(Bound::Excluded(row.key().to_vec()));
            }
        }
        Ok(true)
    }
}
