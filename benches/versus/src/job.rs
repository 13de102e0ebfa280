//! A contender's process, seen from outside.

use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use procfs::process::Process;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;
use tidemill::BoxError;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
const STALL_LIMIT: Duration = Duration::from_secs(180);

/// Dropping it is a SIGKILL. It is not reaped until then, so its CPU time can be read even once it has exited.
pub(crate) struct Job {
    pub(crate) started: Instant,
    child: Child,
    process: Process,
    output: NamedTempFile,
}

impl Job {
    pub(crate) fn start(mut command: Command) -> Result<Self, BoxError> {
        let (output, started) = (NamedTempFile::new()?, Instant::now());
        let spawned =
            command.stdout(output.as_file().try_clone()?).stderr(output.as_file().try_clone()?).spawn();
        let child =
            spawned.map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
        Ok(Self { started, process: Process::new(child.id().cast_signed())?, child, output })
    }

    pub(crate) fn cpu_seconds(&self) -> Result<f64, BoxError> {
        let stat = self.process.stat()?;
        Ok((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64)
    }

    /// Its peak resident size so far, or zero once it has exited.
    pub(crate) fn peak_mib(&self) -> Result<f64, BoxError> {
        Ok(self.process.status()?.vmhwm.unwrap_or(0) as f64 / 1024.0)
    }

    pub(crate) fn has_exited(&self) -> Result<bool, BoxError> {
        Ok(self.process.stat()?.state == 'Z')
    }

    /// Returns when the event was first seen, and fails if the process exits or stalls without it.
    pub(crate) fn wait_until(
        &self,
        event: &str,
        mut has_happened: impl FnMut() -> Result<bool, BoxError>,
    ) -> Result<Instant, BoxError> {
        let deadline = Instant::now() + STALL_LIMIT;
        loop {
            let has_exited = self.has_exited()?;
            if has_happened()? {
                return Ok(Instant::now());
            } else if has_exited {
                return Err(self.failure(&format!("the job exited before {event}")));
            } else if Instant::now() > deadline {
                return Err(self.failure(&format!("{STALL_LIMIT:?} passed without {event}")));
            }
            thread::sleep(SAMPLE_INTERVAL);
        }
    }

    /// The problem, followed by what the process has printed.
    pub(crate) fn failure(&self, problem: &str) -> BoxError {
        format!("{problem}\n{}", fs::read_to_string(&self.output).unwrap_or_default()).into()
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<(), BoxError> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Lets it commit and leave its group.
    pub(crate) fn stop(self) -> Result<(), BoxError> {
        self.signal(Signal::TERM)?;
        self.wait_until("a clean stop", || self.has_exited()).map(drop)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Err(error) = self.child.kill().and_then(|()| self.child.wait()) {
            eprintln!("cannot end process {}: {error}", self.child.id());
        }
    }
}
