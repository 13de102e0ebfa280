use std::time::Duration;

const MAX_CONCURRENCY: usize = 4096;

/// How [`Stream::map_async`](crate::Stream::map_async) makes its calls.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Calls {
    pub(super) concurrency: usize,
    pub(super) timeout: Duration,
    pub(super) attempts: Option<u32>,
    pub(super) keeps_input_order: bool,
}

impl Calls {
    /// This many at a time in each instance, each on a thread.
    pub fn at_most(concurrency: usize) -> Self {
        Self { concurrency, timeout: Duration::from_secs(30), attempts: None, keeps_input_order: false }
    }

    /// How long one call may take. The default is 30 s.
    ///
    /// A call that takes longer cannot be stopped. Its result is ignored, and another thread takes its place.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Makes a record a dead letter once this many calls for it have timed out or met a passing fault.
    /// By default it is tried for as long as it takes.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts: Some(attempts), ..self }
    }

    /// Keeps the order of all of a task's results, and not only of each key's, so that none is made late for a window.
    /// A slow call then holds back the results behind it.
    pub fn in_input_order(self) -> Self {
        Self { keeps_input_order: true, ..self }
    }

    /// How many records a task lets wait. It takes many to find enough different keys among them.
    pub(super) fn backlog(&self) -> usize {
        self.concurrency.saturating_mul(4).max(256)
    }

    pub(super) fn mistake(&self) -> Option<String> {
        if !(1..=MAX_CONCURRENCY).contains(&self.concurrency) {
            return Some(format!("must allow 1 to {MAX_CONCURRENCY} calls at a time"));
        }
        let lack = if self.timeout.is_zero() { "a timeout above zero" } else { "at least one attempt" };
        (self.timeout.is_zero() || self.attempts == Some(0)).then(|| format!("needs {lack}"))
    }
}
