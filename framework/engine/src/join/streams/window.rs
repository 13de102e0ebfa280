use std::time::Duration;

use crate::log::millis;

/// How far apart the timestamps of two records may be for them to [join](crate::Stream::join). Both ends count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct JoinWindow {
    pub(super) before: i64,
    pub(super) after: i64,
    pub(super) grace: i64,
}

impl JoinWindow {
    /// At most this far apart, in either order.
    pub fn of(difference: Duration) -> Self {
        Self::between(difference, difference)
    }

    /// The right record is at most `before` earlier than the left one, and at most `after` later.
    pub fn between(before: Duration, after: Duration) -> Self {
        Self { before: millis(before), after: millis(after), grace: 0 }
    }

    /// Waits this much longer for records that come out of order. The default is not to wait.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace: millis(grace), ..self }
    }

    /// How far behind the latest of its side a record is still kept.
    pub(super) fn retention(self) -> i64 {
        // Kafka Streams keeps less than before + after + grace, which is too little if either is zero.
        let span = (self.before.saturating_add(self.after) - 1).max(self.before).max(self.after);
        span.saturating_add(self.grace)
    }
}
