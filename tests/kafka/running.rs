//! The program in the background.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::Finished;

/// How long a test waits for anything before it calls that a hang.
pub(crate) const HANG: Duration = Duration::from_secs(120);

/// Waits until `condition` holds, and says whether it did in time.
pub(crate) fn within(time: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + time;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

/// Dropping it is a SIGKILL.
pub(crate) struct Running {
    child: Mutex<Child>,
    stderr: Arc<Mutex<String>>,
    collector: JoinHandle<()>,
}

impl Running {
    /// Under a limit on the size of files, its writes fail as on a full disk: it ignores the signal that
    /// would end it, and it logs to a pipe.
    pub(crate) fn spawn(command: &Command) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh"]);
        shell.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let mut child = shell.stderr(Stdio::piped()).spawn().unwrap();
        let (lines, stderr) = (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::default());
        let log: Arc<Mutex<String>> = Arc::clone(&stderr);
        let collector = thread::spawn(move || {
            lines.map_while(Result::ok).for_each(|line| log.lock().unwrap().push_str(&(line + "\n")));
        });
        Self { child: Mutex::new(child), stderr, collector }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child.lock().unwrap())
    }

    /// Does nothing to a job that has exited, whose id may be another's by now.
    pub(crate) fn signal(&self, signal: Signal) {
        if !self.has_exited() {
            kill_process(self.pid(), signal).unwrap();
        }
    }

    pub(crate) fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.child.lock().unwrap().try_wait().unwrap().is_some()
    }

    /// Waits until `condition` holds, while the job keeps running.
    #[track_caller]
    pub(crate) fn until(&self, what: &str, condition: impl FnMut(&Self) -> bool) {
        assert!(self.runs_until(HANG, condition), "timed out waiting until {what}:\n{}", self.stderr());
    }

    /// Like [`within`], for a job that must not exit meanwhile.
    #[track_caller]
    pub(crate) fn runs_until(&self, time: Duration, mut condition: impl FnMut(&Self) -> bool) -> bool {
        let in_time = within(time, || self.has_exited() || condition(self));
        assert!(!self.has_exited(), "exited unexpectedly:\n{}", self.wait().stderr);
        in_time
    }

    #[track_caller]
    pub(crate) fn runs_for(&self, time: Duration) {
        self.runs_until(time, |_| false);
    }

    #[track_caller]
    pub(crate) fn wait(&self) -> Finished {
        assert!(within(HANG, || self.collector.is_finished()), "it did not exit:\n{}", self.stderr());
        let code = self.child.lock().unwrap().wait().unwrap().code();
        Finished { code, stdout: String::new(), stderr: self.stderr() }
    }

    /// Checks that it ends well, and returns what it logged.
    #[track_caller]
    pub(crate) fn succeed(&self) -> String {
        self.wait().success();
        self.stderr()
    }

    /// Checks that the signal stops it cleanly, and returns what it logged.
    #[track_caller]
    pub(crate) fn stop(&self, signal: Signal) -> String {
        self.signal(signal);
        self.succeed()
    }

    /// Checks that it was running until this SIGKILL.
    #[track_caller]
    pub(crate) fn kill(&self) {
        self.signal(Signal::KILL);
        let finished = self.wait();
        assert_eq!(finished.code, None, "it was not the kill that ended it:\n{}", finished.stderr);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap();
        drop(child.kill().and_then(|()| child.wait()));
    }
}
