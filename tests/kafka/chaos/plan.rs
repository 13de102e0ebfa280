//! Which faults there are, and which of them a seed picks.

use fastrand::Rng;
use rustix::process::Signal;

/// What happens to an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Kill,
    Freeze,
    LeaveAndJoin,
    DeleteStateWhileStopped,
    DeleteStateWhileRunning,
    FullDisk,
    DropCommit,
    DropAnswer,
    DelayCommit,
}

const FAULTS: [Fault; 9] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::LeaveAndJoin,
    Fault::DeleteStateWhileStopped,
    Fault::DeleteStateWhileRunning,
    Fault::FullDisk,
    Fault::DropCommit,
    Fault::DropAnswer,
    Fault::DelayCommit,
];

/// How a broker is ended before it starts again.
const RESTARTS: [Signal; 2] = [Signal::KILL, Signal::TERM];

/// The fewest faults among which each kind comes once.
pub(super) const KINDS: usize = FAULTS.len() + RESTARTS.len();

/// A broker takes several times as long as an instance to recover, so only one fault in this many is a restart.
const FAULTS_PER_RESTART: usize = 12;

impl Fault {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kill => "instance killed",
            Self::Freeze => "instance frozen past its session",
            Self::LeaveAndJoin => "instance left and joined",
            Self::DeleteStateWhileStopped => "state deleted while stopped",
            Self::DeleteStateWhileRunning => "state deleted while running",
            Self::FullDisk => "disk full",
            Self::DropCommit => "commit request dropped",
            Self::DropAnswer => "commit answer dropped",
            Self::DelayCommit => "commit request delivered late",
        }
    }
}

pub(super) struct Plan {
    /// The faults of each instance, in order.
    pub(super) instances: Vec<Vec<Fault>>,
    pub(super) restarts: Vec<Signal>,
}

impl Plan {
    /// Deals out shuffled decks of all kinds, so that none is left out by chance.
    pub(super) fn new(count: usize, instances: usize, random: &mut Rng) -> Self {
        assert!(count >= KINDS, "it takes {KINDS} faults to have one of each kind");
        let restarts = (count / FAULTS_PER_RESTART).max(RESTARTS.len());
        let decks = std::iter::repeat_with(|| {
            let mut deck = FAULTS;
            random.shuffle(&mut deck);
            deck
        });
        let mut instances = vec![Vec::new(); instances];
        for (fault, instance) in decks.flatten().take(count - restarts).zip((0..instances.len()).cycle()) {
            instances[instance].push(fault);
        }
        Self { instances, restarts: RESTARTS.into_iter().cycle().take(restarts).collect() }
    }
}
