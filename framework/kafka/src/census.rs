//! Finds partitions that the group has given to nobody.
//!
//! A cooperative hand-over takes two rounds, and the member that gives way asks for the second. If it crashes
//! first and comes back under its static id, it is handed its old assignment, and no second round ever comes.

use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer as _;

use crate::consumer::Consumer;

/// Long enough for a hand-over that is going well to end, and for both looks not to fall into one gap.
const INTERVAL: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_millis(250);

/// Where the group cannot be described, asking for ever would only hold up the worker.
const ATTEMPTS: u32 = 100;

/// Watches the group from when a member joins until it has been seen whole.
#[derive(Clone)]
pub(crate) struct Census {
    group_id: String,
    partitions: usize,
    next: Instant,
    attempts_left: u32,
    was_short: bool,
}

impl Census {
    pub(crate) fn new(group_id: &str, partitions: usize) -> Self {
        let (group_id, next) = (group_id.to_owned(), Instant::now() + INTERVAL);
        Self { group_id, partitions, next, attempts_left: ATTEMPTS, was_short: false }
    }

    /// For a member that joins again.
    pub(crate) fn anew(&self) -> Self {
        Self::new(&self.group_id, self.partitions)
    }

    /// Whether the group has twice in a row been at rest with partitions left over.
    pub(crate) fn finds_orphans(&mut self, member: &Consumer) -> bool {
        if self.attempts_left == 0 || Instant::now() < self.next {
            return false;
        }
        let assigned = self.count_assigned(member);
        let is_short = assigned.is_some_and(|assigned| assigned < self.partitions);
        self.attempts_left = if assigned.is_some() && !is_short { 0 } else { self.attempts_left - 1 };
        self.next = Instant::now() + INTERVAL;
        std::mem::replace(&mut self.was_short, is_short) && is_short
    }

    fn count_assigned(&self, member: &Consumer) -> Option<usize> {
        let list = member.fetch_group_list(Some(&self.group_id), PATIENCE).ok()?;
        let group = list.groups().iter().find(|group| group.state() == "Stable")?;
        group.members().iter().map(|member| member.assignment().map_or(Some(0), count_partitions)).sum()
    }
}

/// Reads the consumer protocol's assignment: a version, then each topic's name and partitions.
fn count_partitions(mut assignment: &[u8]) -> Option<usize> {
    let mut take = |len: usize| assignment.split_off(..len);
    let number = |bytes: &[u8]| bytes.iter().fold(0, |high, &low| high << 8 | usize::from(low));
    let mut total = 0;
    take(2)?;
    for _ in 0..number(take(4)?) {
        let name_len = number(take(2)?);
        take(name_len)?;
        let partitions = number(take(4)?);
        take(partitions.checked_mul(4)?)?;
        total += partitions;
    }
    Some(total)
}
