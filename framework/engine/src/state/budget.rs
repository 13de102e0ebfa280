//! Divides an instance's memory, and decides when state goes to disk and leaves the caches.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::replica::{Lease, Replica};
use crate::{Error, JobSettings};

/// The most that one worker leaves to be replayed after a crash: about a second's work.
const MAX_UNSAVED_BYTES: usize = 160 << 20;
const SAVE_INTERVAL: Duration = Duration::from_secs(60);

/// An idle store's stamp is renewed so that a restart does not take it for stale.
const MAX_STAMP_LAG: Duration = Duration::from_secs(1800);

const MAX_LONG_BATCH: usize = 4 << 20;

pub(crate) struct Budget {
    /// For each of the log's readers and members.
    pub(crate) client: usize,
    /// The most that the decoded rows of each global table take, as part of the state.
    pub(crate) global_answers: usize,
    /// For each of the two batches of input that a task may hold.
    pub(crate) long_batch: usize,
    /// For decoded values, uncommitted changes and what is on its way to disk.
    state: usize,
    /// The workers and the standby.
    holders: usize,
    used: AtomicUsize,
    /// Whether a later process can use what is saved.
    saves_last: bool,
}

/// What holds state in memory in front of a replica. It must have no uncommitted change to stage or shed.
pub(crate) trait Keeper {
    fn replica(&mut self) -> &mut Replica;

    fn memory(&self) -> usize;

    /// Stages all that is committed.
    fn stage(&mut self) -> Result<(), Error>;

    /// Frees a good part of its memory, waiting for the disk if it must.
    fn shed(&mut self) -> Result<(), Error>;

    /// Begins to write all that is committed.
    fn save(&mut self) -> Result<(), Error> {
        self.replica().finish_write()?;
        self.stage()?;
        self.replica().save()
    }
}

impl Keeper for Lease {
    fn replica(&mut self) -> &mut Replica {
        self
    }

    fn memory(&self) -> usize {
        Replica::memory(self)
    }

    fn stage(&mut self) -> Result<(), Error> {
        self.mark_staged();
        Ok(())
    }

    fn shed(&mut self) -> Result<(), Error> {
        Keeper::save(self)?;
        self.finish_write()
    }
}

impl Budget {
    /// What the blocks of all tables may take.
    pub(crate) fn for_blocks(settings: &JobSettings) -> usize {
        settings.memory / 16 * 3
    }

    pub(crate) fn new(settings: &JobSettings, tasks: usize, globals: usize) -> Self {
        let (sixteenth, workers, standby) =
            (settings.memory / 16, settings.workers, usize::from(settings.standby));
        Self {
            client: 3 * sixteenth / (2 * workers + standby + globals),
            global_answers: 4 * sixteenth / globals.max(1),
            long_batch: (sixteenth / 2 / tasks).min(MAX_LONG_BATCH),
            // The last sixteenth is for the encoded copy of a cache that is being shed.
            state: 8 * sixteenth,
            holders: workers + standby,
            used: AtomicUsize::new(0),
            saves_last: settings.state_dir.is_some(),
        }
    }
}

/// One holder's part of the budget. It may take more than its due for as long as the others leave room.
pub(crate) struct Share {
    budget: Arc<Budget>,
    used: usize,
    next_save: Instant,
}

impl Share {
    pub(crate) fn new(budget: Arc<Budget>, now: Instant) -> Self {
        Self { budget, used: 0, next_save: now + SAVE_INTERVAL }
    }

    /// Reports what the holder uses, and says whether that is too much.
    pub(crate) fn is_exceeded(&mut self, used: usize) -> bool {
        if used != self.used {
            self.budget.used.fetch_add(used.wrapping_sub(self.used), Ordering::Relaxed);
            self.used = used;
        }
        used > self.allowance()
    }

    fn allowance(&self) -> usize {
        let others = self.budget.used.load(Ordering::Relaxed) - self.used;
        self.budget.state.saturating_sub(others).max(self.budget.state / self.budget.holders)
    }

    /// Gets back within the budget, and saves what a crash should not have to replay.
    pub(crate) fn tend(&mut self, keepers: &mut [&mut dyn Keeper], now: Instant) -> Result<(), Error> {
        for keeper in keepers.iter_mut() {
            keeper.replica().is_writing()?;
        }
        if self.is_exceeded(memory(keepers)) {
            self.shed(keepers)?;
            self.is_exceeded(memory(keepers));
        }
        if !self.budget.saves_last {
            return Ok(());
        }
        if now >= self.next_save {
            self.next_save = now + SAVE_INTERVAL;
            for keeper in keepers.iter_mut() {
                if keeper.replica().unsaved_bytes() > 0 || keeper.replica().stamp_lag() >= MAX_STAMP_LAG {
                    save_unless_writing(*keeper)?;
                }
            }
        }
        let unsaved = keepers.iter_mut().map(|keeper| (keeper.replica().unsaved_bytes(), keeper));
        let mut total = 0;
        match unsaved.inspect(|(bytes, _)| total += bytes).max_by_key(|(bytes, _)| *bytes) {
            Some((_, largest)) if total > MAX_UNSAVED_BYTES => save_unless_writing(*largest),
            _ => Ok(()),
        }
    }

    /// The largest goes first. Caches so take turns, and each write is twice as long as if all went together.
    fn shed(&self, keepers: &mut [&mut dyn Keeper]) -> Result<(), Error> {
        let (goal, mut used) = (self.allowance() / 8 * 7, self.used);
        keepers.sort_by_key(|keeper| Reverse(keeper.memory()));
        for keeper in keepers {
            if used <= goal {
                break;
            }
            used -= keeper.memory();
            keeper.shed()?;
            used += keeper.memory();
        }
        Ok(())
    }
}

/// Returns once all that is committed is on disk.
pub(crate) fn save_all(mut keepers: Vec<&mut dyn Keeper>) -> Result<(), Error> {
    keepers.iter_mut().try_for_each(|keeper| keeper.save().or_else(Error::unless_passing))?;
    keepers.iter_mut().try_for_each(|keeper| keeper.replica().finish_write().or_else(Error::unless_passing))
}

fn save_unless_writing(keeper: &mut dyn Keeper) -> Result<(), Error> {
    if keeper.replica().is_writing()? { Ok(()) } else { keeper.save() }
}

fn memory(keepers: &[&mut dyn Keeper]) -> usize {
    keepers.iter().map(|keeper| keeper.memory()).sum()
}

impl Drop for Share {
    fn drop(&mut self) {
        self.is_exceeded(0);
    }
}
