//! What the test suites share: a plain model of the job, and a way to call the program.
#![allow(dead_code, unreachable_pub, clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use sensors_formats::{Codecs, Format};
use sensors_model::{Reading, SensorId, SensorState, StateDuration, Timestamp};
use tidemill_confluent::mock::MockRegistry;

pub const EXAMPLE_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/readings.jsonl");

pub const EXAMPLE_RESULTS: &str = r#"{"id":"Sensor 1","time":"1984-01-22T15:45:00Z","position":"off","duration":10.000000000}
{"id":"Sensor 1","time":"1984-01-22T15:45:00Z","position":"off","duration":30.000000000}
{"id":"Sensor 1","time":"1984-01-22T15:45:30Z","position":"on","duration":60.000000000}
"#;

/// A sensor with its reading or result, or with nothing for a tombstone.
pub type Event<T> = (SensorId, Option<T>);

/// What the job must make of its input. It shares no code with the job.
#[derive(Default)]
pub struct Model {
    /// The reading that began each sensor's run, and the time of its latest.
    runs: BTreeMap<SensorId, (Reading, Timestamp)>,
    pub results: BTreeMap<SensorId, Vec<Option<StateDuration>>>,
    pub delayed: usize,
    /// The delayed readings themselves.
    set_aside: BTreeMap<SensorId, Vec<Reading>>,
}

impl Model {
    pub fn apply(&mut self, (id, state): &Event<SensorState>) {
        let Some(SensorState { reading, .. }) = *state else {
            self.runs.remove(id);
            return self.results.entry(id.clone()).or_default().push(None);
        };
        match self.runs.get_mut(id) {
            None => _ = self.runs.insert(id.clone(), (reading, reading.time)),
            Some((_, latest)) if reading.time < *latest => {
                self.delayed += 1;
                self.set_aside.entry(id.clone()).or_default().push(reading);
            }
            Some((start, latest)) => {
                let duration = reading.time.duration_since(start.time).try_into().unwrap();
                let result = StateDuration { id: id.clone(), reading: *start, duration };
                self.results.entry(id.clone()).or_default().push(Some(result));
                *latest = reading.time;
                if reading.position != start.position {
                    *start = reading;
                }
            }
        }
    }

    /// The sensors that have state.
    pub fn sensors(&self) -> impl Iterator<Item = &SensorId> {
        self.runs.keys()
    }

    /// Makes each sensor's next reading its first, as a loss of the state does.
    pub fn forget_all(&mut self) {
        self.runs.clear();
    }

    /// Panics, naming the first sensor that differs, unless these are the model's results.
    pub fn check(&self, results: impl IntoIterator<Item = Event<StateDuration>>, context: &str) {
        compare(results, &self.results, &format!("{context}: the results"));
    }

    /// The same for the readings that were set aside.
    pub fn check_delayed(&self, readings: impl IntoIterator<Item = SensorState>, context: &str) {
        let readings = readings.into_iter().map(|state| (state.id, state.reading));
        compare(readings, &self.set_aside, &format!("{context}: the dead letters"));
    }
}

fn compare<T: Debug + PartialEq>(
    items: impl IntoIterator<Item = (SensorId, T)>,
    expected: &BTreeMap<SensorId, Vec<T>>,
    what: &str,
) {
    let mut actual = BTreeMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|(id, item)| actual.entry(id).or_default().push(item));
    for (id, expected) in expected {
        let actual = actual.remove(id).unwrap_or_default();
        let at = actual.iter().zip(expected).take_while(|(actual, expected)| actual == expected).count();
        let (found, wanted) = (actual.len(), expected.len());
        assert_eq!(actual.get(at), expected.get(at), "{what} of {id}, at {at} of {found} for {wanted}");
    }
    assert_eq!(actual.first_key_value(), None, "{what} of a sensor that should have none");
}

/// One registry for all tests that do not disturb it.
pub static REGISTRY: LazyLock<MockRegistry> = LazyLock::new(|| MockRegistry::start().unwrap());

pub fn codecs() -> Codecs {
    Codecs { registry: Some(REGISTRY.connect().unwrap()), ..Codecs::default() }
}

/// `TEST_SEED` varies what is random in a test, and repeats a run that failed.
pub fn seed() -> u64 {
    let seed = std::env::var("TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("TEST_SEED={seed}");
    seed
}

/// A format each for the input, the store and the results.
pub fn random_triple(random: &mut fastrand::Rng) -> [Format; 3] {
    std::array::from_fn(|_| random.choice(Format::ALL).unwrap())
}

/// Realistic readings, of which a few are delayed and a few are tombstones.
pub fn events(seed: u64, sensors: u32) -> impl Iterator<Item = Event<SensorState>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let start = "1969-12-31T23:00:00Z".parse().unwrap();
    sensors::generator::Generator::new(seed, sensors.try_into().unwrap(), start).map(move |mut state| {
        if random.u8(..100) == 0 {
            state.reading.time -= std::time::Duration::from_secs(120);
        }
        (state.id.clone(), (random.u8(..200) > 0).then_some(state))
    })
}

/// The program of this build, or the one that `TEST_PROGRAM` names.
pub fn sensors(args: &[&str]) -> Command {
    let program = std::env::var_os("TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_sensors").into());
    let mut command = Command::new(program);
    command.args(args);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SENSORS_")) {
        command.env_remove(name);
    }
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command, stdin: impl AsRef<[u8]>) -> Finished {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut pipe, input) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = std::thread::scope(|scope| {
        // A program that stops early closes the pipe.
        scope.spawn(move || pipe.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Finished {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Checks that it failed with one error, and returns that with its help.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)), "{self:?}");
        assert_eq!(
            self.stderr.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{}",
            self.stderr
        );
        self.stderr[self.stderr.find("error: ").unwrap()..].to_owned()
    }
}
