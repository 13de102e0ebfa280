//! The simulated instances, and what befalls them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::fate::{Chance, Fate, Faults, Kind};
use super::faulty_disk::{FaultyDisk, Platter};
use super::faulty_log::FaultyLog;
use super::process::{Process, worker_name};
use crate::background::Background;
use crate::job::{Round, Sounding};
use crate::log::MemoryLog;
use crate::{Error, Job, JobSettings, ManualClock, Topology};

const MAX_WORKERS: usize = 2;

/// From a few entries in all caches together to all that a test needs.
const MEMORY: [usize; 4] = [0, 4 << 10, 32 << 10, JobSettings::DEFAULT_MEMORY];

/// Past the intervals of surveys, of saves and of idle commits, and past the life of tombstones.
const PAUSE_SECONDS: [u64; 6] = [6, 6, 25, 70, 4000, 200_000];

/// Far more than it takes to work off any test's input, and half an hour of simulated time.
const MAX_SETTLING_ROUNDS: u32 = 20_000;

pub(super) struct Cluster {
    pub(super) log: MemoryLog,
    pub(super) clock: Arc<ManualClock>,
    pub(super) dead_letter_topic: String,
    topology: Box<dyn Fn() -> Topology>,
    chance: Arc<Mutex<Chance>>,
    /// Of the cluster itself, which does not die.
    fate: Fate,
    instances: Vec<(Platter, Option<Process>)>,
}

impl Cluster {
    pub(super) fn new(
        seed: u64,
        instances: usize,
        partitions: u32,
        topology: Box<dyn Fn() -> Topology>,
    ) -> Result<Self, Error> {
        let log = MemoryLog::default();
        topology().create_external_topics(&log, partitions)?;
        let random = fastrand::Rng::with_seed(seed);
        let chance = Arc::new(Mutex::new(Chance { random, faults: Faults::default(), is_calm: false }));
        let mut cluster = Self {
            log,
            clock: Arc::default(),
            dead_letter_topic: String::new(),
            topology,
            fate: Fate::new(chance.clone()),
            chance,
            instances: (0..instances).map(|_| Default::default()).collect(),
        };
        cluster.start(0)?;
        Ok(cluster)
    }

    pub(super) fn random(&self) -> fastrand::Rng {
        self.fate.chance().random.fork()
    }

    pub(super) fn faults(&self) -> Faults {
        self.fate.chance().faults
    }

    pub(super) fn event(&mut self) -> Result<(), Error> {
        let mut random = self.random();
        let index = random.usize(..self.instances.len());
        self.clock.advance(match random.u32(..150) {
            0 => Duration::from_secs(PAUSE_SECONDS[random.usize(..PAUSE_SECONDS.len())]),
            _ => Duration::from_millis(random.u64(..10)),
        });
        let strikes = |one_in, kind: Kind| self.fate.strikes(one_in, kind);
        let (platter, process) = &mut self.instances[index];

        let is_silent = process.as_ref().is_none_or(|process| process.is_frozen);
        if strikes(if is_silent { 8 } else { 500 }, |faults| &mut faults.lost_sessions) {
            self.log.expire(&worker_name(index, random.usize(..MAX_WORKERS)));
        }
        match process {
            None if strikes(60, |faults| &mut faults.disk_faults) => *platter = Platter::default(),
            None if random.u32(..8) == 0 => self.start(index)?,
            None => {}
            Some(process) if process.is_frozen => process.is_frozen = random.u32(..20) > 0,
            Some(_) if strikes(250, |faults| &mut faults.stops) => self.stop(index).map(drop)?,
            Some(process) if random.u32(..150) == 0 => process.is_frozen = true,
            Some(process) if random.u32(..100) == 0 => {
                let done = process.job.upkeep().and_then(|()| process.job.discard_outdated_state());
                self.outlive(index, done.or_else(Error::unless_passing))?;
            }
            Some(process) => {
                let stepped = process.step(random.usize(..process.threads()));
                self.outlive(index, stepped.map(drop))?;
            }
        }
        Ok(())
    }

    pub(super) fn settle(&mut self) -> Result<(), Error> {
        self.fate.chance().is_calm = true;
        let settled =
            self.work_off().and_then(|()| (0..self.instances.len()).try_for_each(|index| self.audit(index)));
        self.fate.chance().is_calm = false;
        settled
    }

    fn audit(&mut self, index: usize) -> Result<(), Error> {
        match self.stop(index)?.map(|job| job.audit_state()) {
            // A full disk from before the calm, under a replica that nobody has used since.
            None | Some(Ok(_) | Err(Error::Disk(_))) => Ok(()),
            Some(Err(error)) => Err(error),
        }
    }

    fn work_off(&mut self) -> Result<(), Error> {
        for _ in 0..MAX_SETTLING_ROUNDS {
            let mut busy = false;
            for index in 0..self.instances.len() {
                let Some(process) = &mut self.instances[index].1 else {
                    self.start(index)?;
                    busy = true;
                    continue;
                };
                process.is_frozen = false;
                let stepped = (0..process.threads())
                    .try_for_each(|thread| process.step(thread).map(|more| busy |= more));
                busy |= stepped.is_err();
                self.outlive(index, stepped)?;
            }
            if !busy && self.is_drained()? {
                return Ok(());
            }
            self.clock.advance(Duration::from_millis(100));
        }
        Err(Error::Worker("is stuck: input is left although the faults have ended".into()))
    }

    fn is_drained(&self) -> Result<bool, Error> {
        let Some(Process { job, .. }) = &self.instances[0].1 else { return Ok(false) };
        let sounding = Sounding::take(job, true)?;
        job.has_finished(&mut Round::new(job, &sounding))
    }

    fn start(&mut self, index: usize) -> Result<(), Error> {
        let mut random = self.random();
        let settings = JobSettings {
            check_formats: false,
            // The tables are simulated, so this only says that they last.
            state_dir: Some("simulated".into()),
            memory: MEMORY[random.usize(..MEMORY.len())],
            workers: random.usize(1..=MAX_WORKERS),
            standby: random.bool(),
            ..JobSettings::new("simulated")
        };
        // Nobody takes the place of a worker that the last life had and this one lacks.
        (1..MAX_WORKERS).for_each(|worker| self.log.expire(&worker_name(index, worker)));
        let fate = Arc::new(Fate::new(self.chance.clone()));
        let log = Arc::new(FaultyLog { log: self.log.clone(), fate: fate.clone() });
        let disk = FaultyDisk { platter: self.instances[index].0.clone(), fate: fate.clone() };

        let was_calm = std::mem::replace(&mut self.fate.chance().is_calm, true);
        let background = Background::Queue(Arc::default());
        let job = Job::prepare_on((self.topology)(), settings, log, self.clock.clone(), &disk, background);
        self.fate.chance().is_calm = was_calm;

        let process = Process::start(index, job?, fate)?;
        self.dead_letter_topic = process.job.dead_letter_topic().to_owned();
        self.instances[index].1 = Some(process);
        Ok(())
    }

    /// Gives the job, if the instance was running and has stopped well.
    fn stop(&mut self, index: usize) -> Result<Option<Arc<Job>>, Error> {
        let Some(process) = self.instances[index].1.take() else { return Ok(None) };
        match process.stop() {
            Err(Error::Disk(_)) => Ok(None),
            stopped => stopped.map(Some),
        }
    }

    /// A process ends when it has crashed or cannot use its disk. Any other error is a fault of the job.
    fn outlive(&mut self, index: usize, outcome: Result<(), Error>) -> Result<(), Error> {
        if self.instances[index].1.take_if(|process| process.fate.is_dead()).is_some() {
            return Ok(());
        }
        match outcome {
            Err(Error::Disk(_)) => self.stop(index).map(drop),
            other => other,
        }
    }
}
