//! State on disk: when it spares a replay, and when it must not be trusted.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::Signal;
use sensors::job::{self, Rules};
use sensors_formats::Format;
use tidemill::{Job, JobSettings, SystemClock, Topology};

use crate::common::{codecs, events, seed};
use crate::load::Load;
use crate::rig::{PARTITIONS, Program, Rig};

impl Rig {
    /// Compares a stopped instance's state with a fresh replay, and returns how many keys that were.
    pub(crate) fn audit(&self, instance: &str) -> u64 {
        let topology = match self.program {
            Program::Sensors => self.sensor_topology(),
            Program::Orders => orders::topology(&self.input, &self.output),
        };
        let mut settings = JobSettings::new(&self.id);
        settings.state_dir = Some(self.stores(instance));
        let job = Job::prepare(topology, settings, self.log.clone(), Arc::new(SystemClock)).unwrap();
        job.audit_state().unwrap_or_else(|error| panic!("the state of {instance}: {error}"))
    }

    fn sensor_topology(&self) -> Topology {
        let codecs = codecs();
        let input = job::readings(&self.input, codecs.sensor_state(Format::JsonIso).unwrap());
        let output = job::results(&self.output, codecs.state_duration(Format::JsonIso).unwrap());
        job::topology(&input, codecs.state_duration(Format::Protobuf).unwrap(), &output, Rules::default())
    }

    pub(crate) fn stores(&self, instance: &str) -> PathBuf {
        self.state_dir(instance).join("stores")
    }

    /// The files that hold an instance's keys and values.
    pub(crate) fn tables(&self, instance: &str) -> Vec<PathBuf> {
        let partitions = files_in(&self.stores(instance)).flat_map(|store| files_in(&store));
        partitions.flat_map(|partition| files_in(&partition.join("tables"))).collect()
    }
}

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// For each restore in a log, how many records it replayed and from which offset.
fn restores(log: &str) -> Vec<(u64, u64)> {
    let restore = |line: &str| {
        let (before, offset) = line.split_once(" records from offset ")?;
        Some((before.rsplit(' ').next()?.parse().unwrap(), offset.parse().unwrap()))
    };
    log.lines().filter_map(restore).collect()
}

/// An application whose instance `a` has stopped with state in each partition.
fn with_state(rig: &Rig) -> Load<'_> {
    let mut load = Load::new(rig, events(seed(), 1000));
    load.send(2000);
    rig.catch_up("a");
    load
}

#[test]
#[ignore = "needs Kafka"]
fn a_restart_replays_only_what_others_have_added() {
    let rig = Rig::new("tail");
    let mut load = with_state(&rig);
    load.send(100);
    rig.catch_up("b");
    load.send(2000);
    let log = load.finish("a");
    let replayed: u64 = restores(&log).iter().map(|(records, _)| records).sum();
    // It may read a few of its own again. All of the changelog would be over 800.
    assert!((1..200).contains(&replayed), "{log}");
    assert_eq!(rig.audit("a"), load.model.sensors().count() as u64);
}

#[test]
#[ignore = "needs Kafka"]
fn a_standby_takes_over_from_the_tail() {
    let rig = Rig::new("standby");
    let mut load = with_state(&rig);
    let active = rig.start("a", &[]);
    active.until("it has its tasks", |job| job.stderr().contains("taking on"));
    let standby = rig.start("b", &["--standby"]);
    standby.until("it has its share", |job| job.stderr().contains("taking on"));
    load.send(2000);
    load.until_committed(&standby);

    let before = standby.stderr().len();
    active.stop(Signal::TERM);
    load.send(2000);
    load.until_committed(&standby);
    let takeover = standby.stop(Signal::TERM).split_off(before);
    assert!(takeover.contains("taking on"), "{takeover}");
    assert!(restores(&takeover).iter().all(|&(_, offset)| offset > 0), "{takeover}");
    load.finish("b");
}

#[test]
#[ignore = "needs Kafka"]
fn a_damaged_table_is_rebuilt() {
    let rig = Rig::new("damaged");
    let mut load = with_state(&rig);
    let table = rig.tables("a").remove(0);
    let mut bytes = fs::read(&table).unwrap();
    // Among the first rows, which are not read until a sensor is looked up.
    bytes[100] ^= 1;
    fs::write(&table, bytes).unwrap();

    load.send(5000);
    let log = load.finish("a");
    assert_eq!(log.matches("rebuilding").count(), 1, "{log}");
    assert_eq!(rig.audit("a"), load.model.sensors().count() as u64);
}

#[test]
#[ignore = "needs Kafka"]
fn state_from_an_earlier_changelog_of_the_same_name_is_not_trusted() {
    let rig = Rig::new("foreign");
    let (mut load, changelog) = (with_state(&rig), rig.changelog());
    let old_ends = rig.ends(&changelog.name);
    rig.replace(changelog.clone());
    load.model.forget_all();
    // Once the new one is as long, the offsets on disk do not give the old state away.
    while rig.ends(&changelog.name).iter().zip(&old_ends).any(|(new, old)| new < old) {
        load.send(2000);
        rig.catch_up("b");
    }

    load.send(2000);
    let log = load.finish("a");
    assert_eq!(log.matches("rebuilding").count(), PARTITIONS as usize, "{log}");
}
