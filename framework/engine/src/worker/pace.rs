//! How much to do at a time, when to commit, and how often to warn.

use std::fmt::Display;
use std::time::{Duration, Instant};

/// When a worker commits. Results become visible, and work safe from a crash, only then.
#[derive(Clone, Copy, Debug)]
pub struct CommitPolicy {
    /// How long a transaction stays open while records keep coming. The default is 100 ms.
    pub interval: Duration,
    /// The same while working off a backlog, when throughput matters more. The default is 1 s.
    pub backlog_interval: Duration,
    /// When the input is drained, a worker commits at once, but not more often than this. The default is 10 ms.
    pub min_gap: Duration,
    /// A worker commits early once changed state takes this much. The default is 64 MiB.
    pub max_uncommitted_bytes: usize,
}

impl Default for CommitPolicy {
    fn default() -> Self {
        Self {
            interval: Duration::from_millis(100),
            backlog_interval: Duration::from_secs(1),
            min_gap: Duration::from_millis(10),
            max_uncommitted_bytes: 64 << 20,
        }
    }
}

/// From this many unread records on, nobody is waiting for the result of the next one.
const BACKLOG_RECORDS: u64 = 20_000;

/// The state of an open transaction and of its inputs.
pub(super) struct Load {
    pub(super) opened: Instant,
    pub(super) last_commit: Instant,
    pub(super) idle: bool,
    pub(super) has_first_results: bool,
    pub(super) lag: u64,
    pub(super) uncommitted_bytes: usize,
}

impl CommitPolicy {
    pub(super) fn due(&self, load: &Load) -> Instant {
        if load.uncommitted_bytes >= self.max_uncommitted_bytes {
            load.opened
        } else if load.lag >= BACKLOG_RECORDS && !load.has_first_results {
            load.opened + self.backlog_interval.max(self.interval)
        } else if load.idle {
            load.last_commit + self.min_gap
        } else {
            load.opened + self.interval
        }
    }
}

/// How many records a task takes per turn. It adapts to their cost, so that slow user code cannot
/// outlast the transaction's timeout, and fast code need not read the clock for each record.
pub(super) struct Quota(usize);

const MAX_QUOTA: usize = 1024;
const TURN: Duration = Duration::from_millis(20);

impl Quota {
    pub(super) fn new() -> Self {
        Self(1)
    }

    pub(super) fn get(&self) -> usize {
        self.0
    }

    pub(super) fn adapt(&mut self, records: u64, took: Duration) {
        if records > 0 {
            let fit = TURN.as_nanos() * u128::from(records) / took.as_nanos().max(1);
            self.0 = fit.clamp(1, MAX_QUOTA.min(2 * self.0) as u128) as usize;
        }
    }
}

/// Warnings of one kind are this far apart, so that a bad hour does not flood the logs.
pub(crate) const WARNING_GAP: Duration = Duration::from_secs(5);

/// Logs some of a series of errors.
pub(crate) struct Warnings {
    next: Instant,
}

impl Warnings {
    pub(crate) fn new(now: Instant) -> Self {
        Self { next: now }
    }

    pub(crate) fn warn(&mut self, now: Instant, consequence: &str, error: &dyn Display) {
        if now >= self.next {
            self.next = now + WARNING_GAP;
            tracing::warn!("{consequence}: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_comes_soon_when_drained_and_late_under_a_backlog() {
        let opened = Instant::now();
        let millis = |idle, lag, uncommitted_bytes| {
            let load =
                Load { opened, last_commit: opened, idle, has_first_results: false, lag, uncommitted_bytes };
            (CommitPolicy::default().due(&load) - opened).as_millis()
        };
        assert_eq!(millis(true, 0, 0), 10);
        assert_eq!(millis(false, 10, 0), 100);
        assert_eq!(millis(false, 1_000_000, 0), 1000);
        assert_eq!(millis(true, 1_000_000, 0), 1000);
        assert_eq!(millis(false, 1_000_000, 64 << 20), 0);
    }

    #[test]
    fn the_quota_grows_for_cheap_records_and_drops_at_once_for_slow_ones() {
        let mut quota = Quota::new();
        for _ in 0..20 {
            quota.adapt(quota.get() as u64, Duration::from_micros(quota.get() as u64));
        }
        assert_eq!(quota.get(), MAX_QUOTA);
        quota.adapt(1024, Duration::from_secs(100));
        assert_eq!(quota.get(), 1);
    }
}
