//! One instance of the job, and how each fault is done to it.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Resource, Rlimit, Signal, prlimit};

use super::plan::Fault;
use super::watch::Watch;
use crate::proxy::{Api, Proxy};
use crate::rig::Rig;
use crate::running::{HANG, Running, within};

const SESSION: Duration = Duration::from_secs(3);

/// How long a fault waits for the request or the write that it is aimed at.
const AIM: Duration = Duration::from_secs(3);

/// A fault may miss, as when its broker is just restarting. One that always misses is a failure.
const ATTEMPTS: usize = 10;

pub(super) struct Instance<'a> {
    pub(super) name: &'static str,
    pub(super) job: Running,
    rig: &'a Rig,
    flags: Vec<String>,
    proxy: Proxy,
    random: Rng,
}

impl<'a> Instance<'a> {
    pub(super) fn start(rig: &'a Rig, name: &'static str, own_flags: &str, random: Rng) -> Self {
        let (proxy, session) = (Proxy::to(&rig.brokers), SESSION.as_millis());
        let flags = format!(
            "{own_flags} --memory 32MiB --brokers {} -X session.timeout.ms={session} \
             -X heartbeat.interval.ms=200 -X transaction.timeout.ms={session} \
             -X fetch.wait.max.ms=100 -X compression.type=lz4",
            proxy.addresses
        );
        let flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
        Self { name, job: launch(rig, name, &flags), rig, flags, proxy, random }
    }

    /// Does the fault to an instance that is at work, and waits until the whole job commits again.
    pub(super) fn suffer(&mut self, fault: Fault, watch: &Watch<'_>) {
        for _ in 0..ATTEMPTS {
            let commits = self.proxy.commits();
            self.job.until("it commits", |_| self.proxy.commits() > commits || watch.has_failed());
            if watch.has_failed() {
                return;
            }
            self.pause(Duration::from_millis(200));
            if self.inflict(fault) {
                watch.count(self.name, fault.name());
                let mut progress = watch.progress();
                return self.job.until("every partition commits", |_| progress());
            }
            println!("{:15}{}: missed, to be tried again: {}", "", self.name, fault.name());
        }
        panic!("{} never took place:\n{}", fault.name(), self.job.stderr());
    }

    /// Says whether the fault took place. The instance is running afterwards.
    fn inflict(&mut self, fault: Fault) -> bool {
        match fault {
            Fault::Kill => {
                self.job.kill();
                // It is back at once, or only after its tasks have moved.
                let away = if self.random.u8(..3) == 0 { SESSION + SESSION / 4 } else { Duration::ZERO };
                self.start_again_after(away);
                true
            }
            Fault::Freeze => self.freeze(),
            Fault::LeaveAndJoin => {
                self.job.stop(Signal::TERM);
                self.start_again_after(Duration::from_secs(1));
                true
            }
            Fault::DeleteStateWhileStopped => {
                match self.random.bool() {
                    true => self.job.kill(),
                    false => drop(self.job.stop(Signal::TERM)),
                }
                let deleted = self.delete_state();
                self.start_again_after(Duration::ZERO);
                deleted
            }
            Fault::DeleteStateWhileRunning => {
                self.job.runs_until(AIM, |_| self.has_state());
                self.delete_state()
            }
            Fault::FullDisk => self.fill_disk(),
            Fault::DropCommit | Fault::DropAnswer | Fault::DelayCommit => self.cut_commit(fault).is_some(),
        }
    }

    fn freeze(&self) -> bool {
        let losses = |job: &Running| job.stderr().matches("took this worker for dead").count();
        let before = losses(&self.job);
        self.job.signal(Signal::STOP);
        self.job.runs_for(SESSION + SESSION / 4);
        self.job.signal(Signal::CONT);
        self.job.runs_until(2 * AIM, |job| losses(job) > before)
    }

    fn has_state(&self) -> bool {
        !self.rig.tables(self.name).is_empty()
    }

    fn delete_state(&self) -> bool {
        let dir = self.rig.state_dir(self.name);
        // A job that is running may add files meanwhile.
        self.has_state() && within(HANG, || fs::remove_dir_all(&dir).is_ok() || !dir.exists())
    }

    /// A write that reaches the limit is cut short, and the next one fails.
    fn fill_disk(&mut self) -> bool {
        let bytes = Some(self.random.u64(..4096));
        prlimit(Some(self.job.pid()), Resource::Fsize, Rlimit { current: bytes, maximum: bytes }).unwrap();
        // State is written when memory is short, and at the latest on a clean stop.
        if !within(AIM / 2, || self.job.has_exited()) {
            self.job.signal(Signal::TERM);
        }
        let finished = self.job.wait();
        let failed = finished.code != Some(0);
        if failed {
            let error = finished.failure();
            assert!(error.contains("cannot write the state"), "{}", self.job.stderr());
        }
        self.start_again_after(Duration::ZERO);
        failed
    }

    fn cut_commit(&mut self, fault: Fault) -> Option<()> {
        let commit = self.proxy.trap(Api::EndTxn).sprung_within(AIM, &self.job)?;
        match fault {
            Fault::DropAnswer => {
                let answer = commit.deliver();
                (commit.cut() && answer == Some(0)).then_some(())
            }
            Fault::DelayCommit => {
                let trap = self.proxy.trap_after(&commit, Api::AddOffsetsToTxn);
                commit.cut();
                // The worst moment: a later transaction has its records, and a crash keeps its offsets from it.
                let _held = trap.sprung_within(2 * AIM, &self.job)?;
                let answer = commit.deliver();
                self.job.kill();
                self.start_again_after(Duration::ZERO);
                answer.map(drop)
            }
            _ => commit.cut().then_some(()),
        }
    }

    fn pause(&mut self, longest: Duration) {
        std::thread::sleep(longest.mul_f64(self.random.f64()));
    }

    fn start_again_after(&mut self, time: Duration) {
        std::thread::sleep(time);
        self.job = launch(self.rig, self.name, &self.flags);
    }
}

impl Drop for Instance<'_> {
    /// The cause of one instance's failure may be in another's log.
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The log of {} since its last start:\n{}", self.name, self.job.stderr());
        }
    }
}

fn launch(rig: &Rig, name: &str, flags: &[String]) -> Running {
    rig.start(name, &flags.iter().map(String::as_str).collect::<Vec<_>>())
}
