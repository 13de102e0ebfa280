use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::log::RecordTime;

/// Where the engine takes its time from.
pub trait Clock: Send + Sync {
    /// A time that never goes back, for intervals.
    fn now(&self) -> Instant;

    /// The time of day, for stamping records.
    fn wall(&self) -> RecordTime;
}

/// The machine's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wall(&self) -> RecordTime {
        RecordTime(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
    }
}

/// A clock that starts in 1970 and moves only when it is told to.
#[derive(Debug)]
pub struct ManualClock {
    start: Instant,
    elapsed: Mutex<Duration>,
}

impl ManualClock {
    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        *self.elapsed.lock().unwrap_or_else(PoisonError::into_inner) += by;
    }

    fn elapsed(&self) -> Duration {
        *self.elapsed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self { start: Instant::now(), elapsed: Mutex::default() }
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Instant {
        self.start + self.elapsed()
    }

    fn wall(&self) -> RecordTime {
        RecordTime(self.elapsed().as_millis() as i64)
    }
}
