//! An application of its own on the test broker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sensors::job;
use sensors_formats::Format;
use sensors_model::{SensorState, StateDuration};
use tempfile::TempDir;
use tidemill::codecs::Bytes;
use tidemill::log::{Log, Partition, Record, TopicInfo};
use tidemill::{
    Clock, DeadLetter, Error, Extent, KafkaLog, KafkaSettings, SystemClock, Topic, TopicReader, TopicWriter,
};

use crate::common::{Event, Finished, Model, codecs, sensors};
use crate::running::Running;

pub(crate) const PARTITIONS: u32 = 4;

/// With sessions this long, a test could not finish if anyone waited for one to end.
pub(crate) const ENDLESS_SESSION: [&str; 2] = ["-X", "session.timeout.ms=290000"];
pub(crate) const ENDLESS_TRANSACTION: [&str; 2] = ["-X", "transaction.timeout.ms=600000"];

pub(crate) fn brokers() -> String {
    format!(
        "127.0.0.1:{}",
        std::env::var("KAFKA_PORT").expect("scripts/test.sh starts Kafka and sets KAFKA_PORT")
    )
}

pub(crate) type Writer = TopicWriter<Vec<u8>, Vec<u8>>;

/// Which job a rig runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Program {
    Sensors,
    Orders,
}

impl Program {
    fn command(self) -> Command {
        let sensors = sensors(&[]);
        match self {
            Self::Sensors => sensors,
            Self::Orders => {
                let path = Path::new(sensors.get_program()).with_file_name("orders");
                assert!(path.exists(), "{} is missing; run cargo build --workspace", path.display());
                Command::new(path)
            }
        }
    }

    /// The environment variable of one of its flags.
    fn variable(self, flag: &str) -> String {
        format!("{self:?}_{flag}").to_uppercase()
    }
}

pub(crate) struct Rig {
    pub(crate) program: Program,
    pub(crate) id: String,
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) log: Arc<KafkaLog>,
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
        Self {
            program: Program::Sensors,
            id,
            input,
            output,
            log: Arc::new(log),
            brokers,
            dir: TempDir::new().unwrap(),
        }
    }

    /// The program's `run`, with the state directory of this instance.
    pub(crate) fn command(&self, instance: &str, flags: &[&str]) -> Command {
        let mut command = self.program.command();
        command.args(["run", "--application-id", &self.id]);
        command.args(["--input-topic", &self.input, "--result-topic", &self.output]).args(flags);
        // The default count depends on the machine. A test that wants other values passes the flags.
        command.env(self.program.variable("threads"), "1");
        command.env(self.program.variable("brokers"), &self.brokers);
        command.arg("--state-dir").arg(self.dir.path().join(instance));
        command
    }

    /// All that this instance keeps on disk.
    pub(crate) fn state_dir(&self, instance: &str) -> PathBuf {
        self.dir.path().join(instance).join(&self.id)
    }

    /// The file that gives this instance its ids.
    pub(crate) fn identity(&self, instance: &str) -> PathBuf {
        self.state_dir(instance).join("instance.json")
    }

    pub(crate) fn changelog(&self) -> TopicInfo {
        TopicInfo { compacted: true, ..TopicInfo::new(&format!("{}-runs-changelog", self.id), PARTITIONS) }
    }

    pub(crate) fn run_to_end(&self, flags: &[&str]) -> Finished {
        self.start("a", &[flags, &["--stop-at-end"]].concat()).wait()
    }

    /// Lets this instance process all input, and returns what it logged.
    #[track_caller]
    pub(crate) fn catch_up(&self, instance: &str) -> String {
        self.start(instance, &["--stop-at-end"]).succeed()
    }

    pub(crate) fn start(&self, instance: &str, flags: &[&str]) -> Running {
        Running::spawn(&self.command(instance, flags))
    }

    pub(crate) fn writer(&self) -> Writer {
        TopicWriter::open(&*self.log, &Topic::new(&self.input, Bytes, Bytes)).unwrap()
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
        TopicReader::open(&*self.log, topic, Extent::Existing).unwrap().for_each(each).unwrap();
        all
    }

    pub(crate) fn results(&self, format: Format) -> Vec<Event<StateDuration>> {
        let topic = job::results(&self.output, codecs().state_duration(format).unwrap());
        self.read(&self.output, |record| topic.decode(record).unwrap())
    }

    pub(crate) fn dead_letters(&self) -> Vec<DeadLetter> {
        self.read(&format!("{}-dead-letters", self.id), |record| DeadLetter::from_record(record).unwrap())
    }

    /// Panics unless the committed results and dead letters are exactly the model's, in order for each sensor.
    pub(crate) fn check(&self, model: &Model) {
        model.check(self.results(Format::JsonIso), &self.id);
        let codec = codecs().sensor_state(Format::JsonIso).unwrap();
        let input = job::readings(&self.input, codec);
        let reading = |letter: &DeadLetter| {
            let record = Record { value: letter.value.as_deref(), ..Record::default() };
            input.decode(&record).unwrap().1.unwrap()
        };
        model.check_delayed(self.dead_letters().iter().map(reading), &self.id);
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
    writer: &mut Writer,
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
