//! Passes replicas between an instance's workers and its standby, so that each has one user at a time.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Replica;
use crate::background::Background;
use crate::log::TopicPartition;
use crate::state::table::Tables;

/// A worker repeats its claim much sooner, for as long as the task is its own.
const CLAIM_LIFETIME: Duration = Duration::from_secs(1);

/// The replicas of all of a job's changelog partitions.
pub(crate) struct Shelf(HashMap<TopicPartition, Arc<Mutex<Slot>>>);

struct Slot {
    replica: Option<Box<Replica>>,
    /// When a worker last asked for it.
    claimed: Option<Instant>,
}

/// The use of a replica. It goes back on the shelf when this is dropped.
pub(crate) struct Lease {
    replica: Option<Box<Replica>>,
    slot: Arc<Mutex<Slot>>,
}

impl Shelf {
    /// Takes each partition with the name of its source. Each may be rebuilt after damage this many times.
    pub(crate) fn new(
        changelogs: impl Iterator<Item = (TopicPartition, String)>,
        tables: &dyn Tables,
        background: &Background,
        rebuilds: u32,
    ) -> Self {
        let slot = |(at, source): (TopicPartition, String)| {
            let replica = Replica::new(at.clone(), source, tables.table(&at), background.clone(), rebuilds);
            (at, Arc::new(Mutex::new(Slot { replica: Some(Box::new(replica)), claimed: None })))
        };
        Self(changelogs.map(slot).collect())
    }

    /// A replica for a task. If it is in use, its user is asked to give it up.
    pub(crate) fn claim(&self, changelog: &TopicPartition, now: Instant) -> Option<Lease> {
        let slot = self.0.get(changelog)?;
        let mut locked = lock(slot);
        locked.claimed = Some(now);
        Some(Lease { replica: Some(locked.replica.take()?), slot: slot.clone() })
    }

    /// A replica that no task has or wants.
    pub(crate) fn borrow(&self, changelog: &TopicPartition, now: Instant) -> Option<Lease> {
        let slot = self.0.get(changelog)?;
        let mut locked = lock(slot);
        let is_claimed = locked.is_claimed(now);
        Some(Lease { replica: Some(locked.replica.take_if(|_| !is_claimed)?), slot: slot.clone() })
    }
}

impl Slot {
    fn is_claimed(&self, now: Instant) -> bool {
        self.claimed.is_some_and(|time| now.saturating_duration_since(time) < CLAIM_LIFETIME)
    }
}

fn lock(slot: &Mutex<Slot>) -> MutexGuard<'_, Slot> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lease {
    /// Whether a task waits for this borrowed replica.
    pub(crate) fn is_claimed(&self, now: Instant) -> bool {
        lock(&self.slot).is_claimed(now)
    }
}

impl Deref for Lease {
    type Target = Replica;

    #[inline]
    fn deref(&self) -> &Replica {
        self.replica.as_ref().expect("only dropping takes it")
    }
}

impl DerefMut for Lease {
    #[inline]
    fn deref_mut(&mut self) -> &mut Replica {
        self.replica.as_mut().expect("only dropping takes it")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.slot).replica = self.replica.take();
    }
}
