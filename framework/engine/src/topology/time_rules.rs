use std::time::Duration;

use super::Topology;

/// How a topology treats time, whichever operator asks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeRules {
    pub(crate) future: Duration,
    pub(crate) idle: Option<Duration>,
}

impl Default for TimeRules {
    fn default() -> Self {
        Self { future: Duration::from_secs(3600), idle: None }
    }
}

impl Topology {
    /// Sets how far ahead of the wall clock a timestamp may be. The default is an hour.
    ///
    /// One that is further ahead moves no clock, and an operator that goes by time makes its record a dead letter.
    /// Otherwise a single record could close every window, and make all that follow it late.
    pub fn tolerate_future(&self, by: Duration) {
        self.graph.borrow_mut().time.future = by;
    }

    /// Lets time go on by the wall clock in a task that has had no record for this long, so that its windows close and
    /// its timers fire. It does not while anything that could reach the task is unread, or the log does not answer.
    ///
    /// A record that comes for a window which has closed in this way is late.
    pub fn close_when_idle(&self, after: Duration) {
        self.graph.borrow_mut().time.idle = Some(after);
    }
}
