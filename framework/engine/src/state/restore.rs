use std::ops::Range;
use std::time::{Duration, Instant};

use super::replica::{Replica, Stamp};
use crate::Clock;
use crate::Error;
use crate::feed::Feed;
use crate::log::{Offset, Reader, RecordTime, TopicInfo};

/// Longer than the broker takes to abort the transaction of a worker that died.
const STALL_WARNING: Duration = Duration::from_secs(30);

/// Reads a changelog partition into its replica, as bytes, and a batch at a time so that other tasks keep running.
pub(crate) struct Restore {
    feed: Feed,
    /// Where the changelog ended, and when.
    goal: Stamp,
    tombstone_retention: Duration,
    last_progress: Instant,
    pub(crate) from: Offset,
    pub(crate) records: u64,
}

impl Restore {
    /// Goes on from a replica that has been reconciled with what its changelog `held` at that `time`.
    pub(crate) fn new(
        replica: &Replica,
        changelog: &TopicInfo,
        held: &Range<Offset>,
        time: RecordTime,
        now: Instant,
    ) -> Self {
        let from = replica.stamp().offset;
        Self {
            feed: Feed::new(replica.changelog.clone(), from, held.end),
            goal: Stamp { offset: held.end, time },
            tombstone_retention: changelog.tombstone_retention,
            last_progress: now,
            from,
            records: 0,
        }
    }

    /// Reads on past the goal.
    pub(crate) fn endless(self) -> Self {
        Self { feed: Feed::new(self.feed.at.clone(), self.from, Offset(u64::MAX)), ..self }
    }

    pub(crate) fn is_at_goal(&self) -> bool {
        self.feed.position() >= self.goal.offset
    }

    /// Takes note of where the changelog ends by now, once the goal before has been reached.
    pub(crate) fn aim_at(&mut self, goal: Stamp) {
        if self.is_at_goal() {
            self.goal = goal;
        }
    }

    /// Stages the records that have arrived, and says whether there were any.
    pub(crate) fn step(
        &mut self,
        replica: &mut Replica,
        reader: &dyn Reader,
        clock: &dyn Clock,
    ) -> Result<bool, Error> {
        if !replica.make_room()? {
            return Ok(false);
        }
        self.feed.fill(reader, 0)?;
        replica.check_pace(clock.wall(), self.tombstone_retention)?;

        let (mut records, mut bytes) = (0, 0);
        while let Some(record) = self.feed.head() {
            let offset = record.offset;
            // A compacted topic takes no record without a key.
            replica.stage_change(record.key.unwrap_or_default(), &record);
            (records, bytes) = (records + 1, bytes + record.size());
            self.feed.advance(offset);
        }
        let time = if self.is_at_goal() { self.goal.time } else { replica.stamp().time };
        replica.advance(Stamp { offset: self.feed.position(), time }, records, bytes);
        replica.mark_staged();
        self.records += records as u64;
        self.watch(records > 0, clock.now());
        Ok(records > 0)
    }

    fn watch(&mut self, has_moved: bool, now: Instant) {
        if has_moved || self.is_at_goal() {
            self.last_progress = now;
        } else if now - self.last_progress >= STALL_WARNING {
            let (changelog, offset) = (&self.feed.at, self.feed.position().0);
            tracing::warn!(
                "{changelog} has not moved past offset {offset}: is a broker away, or a transaction open?"
            );
            self.last_progress = now;
        }
    }
}
