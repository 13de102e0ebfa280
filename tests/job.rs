//! The sensor topology on the test driver.
#![allow(clippy::unwrap_used)]

mod common;

use common::{Model, codecs, events, random_triple, seed};
use sensors::job::{self, OnDelayed, Readings, Results, Rules};
use sensors_formats::Format;
use sensors_model::Position::{self, Off, On};
use sensors_model::{Reading, SensorState, Timestamp};
use tidemill::log::{Partition, Record};
use tidemill::{Error, TestDriver};

struct Rig {
    driver: TestDriver,
    input: Readings,
    output: Results,
}

impl Rig {
    fn new([input, store, output]: [Format; 3], rules: Rules) -> Self {
        let codecs = codecs();
        let input = job::readings("in", codecs.sensor_state(input).unwrap());
        let output = job::results("out", codecs.state_duration(output).unwrap());
        let store = codecs.state_duration(store).unwrap();
        let driver = TestDriver::with_partitions(job::topology(&input, store, &output, rules), 4).unwrap();
        Self { driver, input, output }
    }

    fn with(rules: Rules) -> Self {
        Self::new([Format::JsonIso; 3], rules)
    }

    fn pipe(&mut self, key: &str, second: i64, position: Position) -> Result<(), Error> {
        let reading = Reading { time: Timestamp::from_second(second).unwrap(), position };
        self.driver.pipe(&self.input, Some(key.into()), SensorState { id: "a".into(), reading })
    }

    fn seconds(&mut self) -> Vec<Option<u64>> {
        let results = self.driver.read(&self.output).unwrap();
        results.into_iter().map(|(_, lasted)| lasted.map(|lasted| lasted.duration.as_secs())).collect()
    }

    fn causes(&mut self) -> Vec<String> {
        self.driver.dead_letters().unwrap().into_iter().map(|letter| letter.cause).collect()
    }
}

#[test]
fn random_triples_of_formats_agree_with_the_model_on_any_partition_and_across_a_restart() {
    for seed in (seed()..).take(300) {
        let mut random = fastrand::Rng::with_seed(seed);
        let formats = random_triple(&mut random);
        let (mut rig, mut model) = (Rig::new(formats, Rules::default()), Model::default());
        let (codec, restart) = (codecs().sensor_state(formats[0]).unwrap(), random.usize(20..80));
        println!("TEST_SEED={seed} starts with {formats:?}");
        for (index, event) in events(seed, 5).take(100).enumerate() {
            model.apply(&event);
            let value = event.1.map(|state| codec.encode_to_vec(&state).unwrap());
            let key = (value.is_none() || random.bool()).then(|| event.0.as_str().as_bytes());
            let record = Record {
                partition: Partition(random.u32(..4)),
                key,
                value: value.as_deref(),
                ..Record::default()
            };
            rig.driver.pipe_record("in", &record).unwrap();
            if index == restart {
                rig.driver.restart().unwrap();
            }
        }
        let context = format!("seed {seed}, {formats:?}");
        model.check(rig.driver.read(&rig.output).unwrap(), &context);
        assert_eq!(rig.causes().len(), model.delayed, "{context}");
    }
}

#[test]
fn a_delayed_reading_is_set_aside_dropped_or_stops_the_job() {
    for (delayed, dead_letters) in [(OnDelayed::DeadLetter, 1), (OnDelayed::Drop, 0), (OnDelayed::Stop, 0)] {
        let mut rig = Rig::with(Rules { delayed, ..Rules::default() });
        rig.pipe("a", 0, Off).unwrap();
        rig.pipe("a", 20, Off).unwrap();
        if delayed == OnDelayed::Stop {
            assert!(rig.pipe("a", 10, On).unwrap_err().to_string().contains("is delayed"));
            assert_eq!(rig.seconds(), [Some(20)]);
        } else {
            rig.pipe("a", 10, On).unwrap();
            rig.pipe("a", 30, On).unwrap();
            assert_eq!(rig.seconds(), [Some(20), Some(30)]);
        }
        assert_eq!(rig.causes().len(), dead_letters);
    }
}

#[test]
fn a_key_that_differs_from_the_id_is_a_dead_letter_whatever_becomes_of_delayed_readings() {
    let mut rig = Rig::with(Rules { delayed: OnDelayed::Drop, ..Rules::default() });
    rig.pipe("b", 0, Off).unwrap();
    rig.pipe("a", 10, Off).unwrap();
    assert_eq!(rig.causes(), [r#"the key "b" differs from the id "a""#]);
    assert_eq!(rig.seconds(), []);
}

#[test]
fn a_null_or_empty_value_forgets_the_sensor_and_is_passed_on() {
    for tombstone in [None, Some(&b""[..])] {
        let mut rig = Rig::with(Rules::default());
        rig.pipe("a", 50, Off).unwrap();
        rig.driver
            .pipe_record("in", &Record { key: Some(b"a"), value: tombstone, ..Record::default() })
            .unwrap();
        rig.driver.restart().unwrap();
        rig.pipe("a", 0, On).unwrap();
        rig.pipe("a", 5, Off).unwrap();
        assert_eq!(rig.seconds(), [None, Some(5)]);
    }
}

#[test]
fn a_time_that_the_store_or_the_result_format_cannot_hold_leaves_no_trace() {
    const YEAR_2500: i64 = 16_725_225_600;
    for formats in [[Format::Json, Format::Avro, Format::Json], [Format::Json, Format::Json, Format::Avro]] {
        let mut rig = Rig::new(formats, Rules::default());
        rig.pipe("a", 0, Off).unwrap();
        rig.pipe("a", YEAR_2500, On).unwrap();
        rig.pipe("a", 10, On).unwrap();
        assert_eq!(rig.seconds(), [Some(10)]);
        assert!(rig.causes()[0].contains("cannot write the value as avro"));
    }
}
