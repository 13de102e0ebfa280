use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How often each kind of fault has struck in a [`Simulator`](super::Simulator).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Faults {
    /// Instances that died, between two steps or within one.
    pub crashes: u64,
    /// Instances that were stopped cleanly.
    pub stops: u64,
    /// Sessions that the group ended, of workers dead, frozen or well.
    pub lost_sessions: u64,
    /// Requests that the log refused.
    pub refusals: u64,
    /// Commits whose outcome the worker was not told.
    pub uncertain_commits: u64,
    /// Disks that were emptied, damaged or full.
    pub disk_faults: u64,
}

/// The one source of chance, so that a seed repeats a run.
pub(super) struct Chance {
    pub(super) random: fastrand::Rng,
    pub(super) faults: Faults,
    pub(super) is_calm: bool,
}

/// Decides what happens to one process.
pub(super) struct Fate {
    chance: Arc<Mutex<Chance>>,
    /// Its code still runs to the end of the step, but nothing that it does has any effect.
    is_dead: AtomicBool,
}

/// Counts one kind of fault.
pub(super) type Kind = fn(&mut Faults) -> &mut u64;

impl Fate {
    pub(super) fn new(chance: Arc<Mutex<Chance>>) -> Self {
        Self { chance, is_dead: AtomicBool::new(false) }
    }

    pub(super) fn chance(&self) -> MutexGuard<'_, Chance> {
        self.chance.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn strikes(&self, one_in: u32, kind: Kind) -> bool {
        let mut chance = self.chance();
        let strikes = !chance.is_calm && !self.is_dead() && chance.random.u32(..one_in) == 0;
        *kind(&mut chance.faults) += u64::from(strikes);
        strikes
    }

    /// May crash the process here, and says whether it is still alive.
    pub(super) fn survives(&self, one_in: u32) -> bool {
        if self.strikes(one_in, |faults| &mut faults.crashes) {
            self.kill();
        }
        !self.is_dead()
    }

    pub(super) fn kill(&self) {
        self.is_dead.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_dead(&self) -> bool {
        self.is_dead.load(Ordering::Relaxed)
    }
}
