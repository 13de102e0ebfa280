//! An application of its own on the test broker.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use sensors::job;
use sensors_formats::Format;
use sensors_model::{SensorState, StateDuration};
use tempfile::{NamedTempFile, TempDir};
use tidemill::codecs::Bytes;
use tidemill::log::{Log, Partition, Record, TopicInfo};
use tidemill::{
    Clock, DeadLetter, Error, Extent, KafkaLog, KafkaSettings, SystemClock, Topic, TopicReader, TopicWriter,
};

use crate::common::{Event, Finished, codecs, finish, sensors};

pub(crate) const PARTITIONS: u32 = 4;

pub(crate) fn brokers() -> String {
    format!(
        "127.0.0.1:{}",
        std::env::var("KAFKA_PORT").expect("scripts/test.sh starts Kafka and sets KAFKA_PORT")
    )
}

pub(crate) struct Rig {
    pub(crate) id: String,
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) log: KafkaLog,
    pub(crate) brokers: String,
    dir: TempDir,
}

impl Rig {
    pub(crate) fn new(name: &str) -> Self {
        Self::with(name, brokers(), &[])
    }

    /// The client settings are those of the test's own reads and writes.
    pub(crate) fn with(name: &str, brokers: String, client: &[(&str, &str)]) -> Self {
        let id = format!("{name}-{:x}", fastrand::u32(..));
        let client: BTreeMap<_, _> = client.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let log = KafkaLog::connect(KafkaSettings {
            brokers: vec![brokers.clone()],
            application_id: id.clone(),
            client,
        })
        .unwrap();
        let (input, output) = (format!("{id}-in"), format!("{id}-out"));
        log.create(&[TopicInfo::new(&input, PARTITIONS), TopicInfo::new(&output, PARTITIONS)]).unwrap();
        Self { id, input, output, log, brokers, dir: TempDir::new().unwrap() }
    }

    /// `sensors run`, with the state directory of this instance.
    pub(crate) fn command(&self, instance: &str, flags: &[&str]) -> Command {
        let mut command = sensors(&["run", "--brokers", &self.brokers, "--application-id", &self.id]);
        command.args(["--input-topic", &self.input, "--result-topic", &self.output]).args(flags);
        // The default depends on the machine. A test that wants more passes the flag.
        command.env("SENSORS_THREADS", "1");
        command.arg("--state-dir").arg(self.dir.path().join(instance));
        command
    }

    /// The file that gives this instance its ids.
    pub(crate) fn identity(&self, instance: &str) -> std::path::PathBuf {
        self.dir.path().join(instance).join(&self.id).join("instance.json")
    }

    pub(crate) fn run_to_end(&self, flags: &[&str]) -> Finished {
        finish(self.command("a", flags).arg("--stop-at-end"), "")
    }

    pub(crate) fn start(&self, instance: &str, flags: &[&str]) -> Running {
        let output = NamedTempFile::new().unwrap();
        let child = self.command(instance, flags).stderr(File::create(&output).unwrap()).spawn().unwrap();
        Running { child, output }
    }

    pub(crate) fn writer(&self) -> TopicWriter<Vec<u8>, Vec<u8>> {
        TopicWriter::open(&self.log, &Topic::new(&self.input, Bytes, Bytes)).unwrap()
    }

    pub(crate) fn send_records(&self, records: &[Record<'_>]) {
        let mut writer = self.writer();
        records.iter().for_each(|record| writer.send_record(record).unwrap());
        writer.flush().unwrap();
    }

    pub(crate) fn send(&self, format: Format, events: impl IntoIterator<Item = Event<SensorState>>) {
        send(&mut self.writer(), format, events);
    }

    pub(crate) fn read<T>(&self, topic: &str, convert: impl Fn(&Record<'_>) -> T) -> Vec<T> {
        let mut all = Vec::new();
        let each = |record: Record<'_>| {
            all.push(convert(&record));
            Ok::<_, Error>(())
        };
        TopicReader::open(&self.log, topic, Extent::Existing).unwrap().for_each(each).unwrap();
        all
    }

    pub(crate) fn results(&self, format: Format) -> Vec<Event<StateDuration>> {
        let topic = job::results(&self.output, codecs().state_duration(format).unwrap());
        self.read(&self.output, |record| topic.decode(record).unwrap())
    }

    pub(crate) fn dead_letters(&self) -> Vec<DeadLetter> {
        self.read(&format!("{}-dead-letters", self.id), |record| DeadLetter::from_record(record).unwrap())
    }

    /// The sum of the committed input offsets.
    pub(crate) fn committed(&self) -> u64 {
        let partitions: Vec<_> = TopicInfo::new(&self.input, PARTITIONS).all_partitions().collect();
        // A killed job's commit can stay open for longer than one call waits.
        let checkpoints = (0..5).find_map(|_| self.log.checkpoints(&partitions).ok()).unwrap();
        checkpoints.into_iter().flatten().map(|checkpoint| checkpoint.offset.0).sum()
    }
}

/// Sends readings as three kinds of producer would: with Java's partitioner, with another, and with no key.
pub(crate) fn send(
    writer: &mut TopicWriter<Vec<u8>, Vec<u8>>,
    format: Format,
    events: impl IntoIterator<Item = Event<SensorState>>,
) {
    let codec = codecs().sensor_state(format).unwrap();
    for (id, state) in events {
        let (key, value) = (id.as_str().as_bytes(), state.map(|state| codec.encode_to_vec(&state).unwrap()));
        let sum: u32 = key.iter().copied().map(u32::from).sum();
        let partition = if sum.is_multiple_of(3) {
            Partition::of_key(key, PARTITIONS)
        } else {
            Partition(sum % PARTITIONS)
        };
        let key = (sum % 3 < 2 || value.is_none()).then_some(key);
        writer
            .send_record(&Record {
                partition,
                time: SystemClock.wall(),
                key,
                value: value.as_deref(),
                ..Record::default()
            })
            .unwrap();
    }
    writer.flush().unwrap();
}

/// A job in the background. Dropping it is a SIGKILL.
pub(crate) struct Running {
    child: Child,
    output: NamedTempFile,
}

impl Running {
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// Waits until `condition` holds, while the job keeps running.
    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !condition(self) {
            assert!(self.child.try_wait().unwrap().is_none(), "exited before {what}:\n{}", self.stderr());
            assert!(Instant::now() < deadline, "timed out waiting until {what}:\n{}", self.stderr());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub(crate) fn wait(mut self) -> Finished {
        Finished { code: self.child.wait().unwrap().code(), stdout: String::new(), stderr: self.stderr() }
    }

    /// Checks that the signal stops it cleanly, and returns what it logged.
    #[track_caller]
    pub(crate) fn stop(self, signal: Signal) -> String {
        self.signal(signal);
        let finished = self.wait();
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        finished.stderr
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
