//! Brokers for one test alone, which may freeze, stop and restart them.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::running::{HANG, within};

const LIBRARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/kafka/lib.sh");
const BASE_SETTINGS: &str = include_str!("../../scripts/kafka/server.properties");

/// These brokers live for minutes and share the cores, so a quick start counts for more than peak speed.
const JVM_FLAGS: [&str; 3] = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];

pub(crate) struct Cluster {
    pub(crate) brokers: Vec<Broker>,
    _dir: TempDir,
}

impl Cluster {
    /// Each broker is a controller too. `settings` holds lines that override the usual configuration.
    pub(crate) fn start(size: usize, settings: &str) -> Self {
        // Below the range from which the system picks, so that no client takes a stopped broker's port.
        let mut free =
            (fastrand::u16(10_000..19_000)..).filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let nodes: Vec<_> = (1..=size).map(|id| (id, free.next().unwrap(), free.next().unwrap())).collect();
        let voters: Vec<_> = nodes.iter().map(|(id, _, port)| format!("{id}@127.0.0.1:{port}")).collect();
        let (voters, dir) = (voters.join(","), TempDir::new().unwrap());
        let launch = |(id, port, controller)| {
            let config = dir.path().join(format!("{id}.properties"));
            let own = format!(
                "node.id={id}\nlisteners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}\n\
                 controller.quorum.voters={voters}\nlog.dirs={}\nlog.cleaner.dedupe.buffer.size=8388608",
                config.with_extension("data").display()
            );
            fs::write(&config, [BASE_SETTINGS, &own, settings].join("\n")).unwrap();
            Broker { process: spawn(&config), config, port }
        };
        let mut brokers: Vec<_> = nodes.into_iter().map(launch).collect();
        brokers.iter_mut().for_each(Broker::until_it_listens);
        Self { brokers, _dir: dir }
    }

    pub(crate) fn addresses(&self) -> String {
        self.brokers.iter().map(|broker| format!("127.0.0.1:{}", broker.port)).collect::<Vec<_>>().join(",")
    }
}

pub(crate) struct Broker {
    process: Child,
    config: PathBuf,
    port: u16,
}

impl Broker {
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Ends it with this signal, and starts it again on its data.
    pub(crate) fn restart(&mut self, signal: Signal) {
        assert!(!self.has_exited(), "a broker exited unexpectedly:\n{}", self.log());
        self.signal(signal);
        assert!(within(HANG, || self.has_exited()), "a broker did not stop:\n{}", self.log());
        self.process = spawn(&self.config);
        self.until_it_listens();
    }

    fn until_it_listens(&mut self) {
        let in_time =
            within(HANG, || self.has_exited() || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
        assert!(in_time && !self.has_exited(), "a broker did not start:\n{}", self.log());
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.config.with_extension("log")).unwrap()
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

fn spawn(config: &std::path::Path) -> Child {
    let log = File::create(config.with_extension("log")).unwrap();
    let cluster_id = format!("tidemill{}", config.parent().unwrap().file_name().unwrap().display());
    let mut bash = Command::new("bash");
    bash.args(["-c", r#"source "$0" && run_broker "$@""#, LIBRARY]).arg(config).arg(cluster_id);
    bash.args(JVM_FLAGS).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
}
