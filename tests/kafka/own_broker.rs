//! A broker for one test alone, which may freeze it.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

pub(crate) struct OwnBroker {
    pub(crate) address: String,
    script: Child,
}

impl OwnBroker {
    pub(crate) fn start() -> Self {
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let port =
            (fastrand::u16(10_000..19_000)..).find(|&port| is_free(port) && is_free(port + 1)).unwrap();
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/kafka-server.sh"));
        let script =
            command.env("KAFKA_PORT", port.to_string()).stdout(Stdio::piped()).process_group(0).spawn();
        let mut broker = Self { address: format!("127.0.0.1:{port}"), script: script.unwrap() };
        let greeting = BufReader::new(broker.script.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(greeting.contains("listening"), "{greeting}");
        broker
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.script), signal).unwrap();
    }
}

impl Drop for OwnBroker {
    fn drop(&mut self) {
        for signal in [Signal::CONT, Signal::TERM] {
            _ = kill_process_group(Pid::from_child(&self.script), signal);
        }
        drop(self.script.wait());
    }
}
