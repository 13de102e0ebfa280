//! Tables, and the joins that involve one.
#![allow(clippy::unwrap_used)]

mod foreign_key;
mod placement;
mod regroup;
mod rows;
mod stream_joins;
mod table_joins;
mod versions;

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::log::RecordTime;
use tidemill_engine::{Simulator, TestDriver, Topic, Topology};

type Rows = BTreeMap<String, i64>;

/// An update of a table or a record of a stream, with the name of its topic.
type Event = (&'static str, String, Option<i64>, RecordTime);

fn topic(name: &str) -> Topic<String, Option<i64>> {
    Topic::new(name, Utf8, Nullable::new(Int64))
}

fn build(define: impl Fn(&Topology)) -> Topology {
    let app = Topology::new();
    define(&app);
    app
}

fn driver(define: impl Fn(&Topology)) -> TestDriver {
    TestDriver::new(build(define)).unwrap()
}

/// Why a topology does not start.
fn mistake(define: impl Fn(&Topology)) -> String {
    TestDriver::new(build(define)).err().unwrap().to_string()
}

fn pipe(driver: &mut TestDriver, name: &str, key: &str, value: impl Into<Option<i64>>, time: i64) {
    driver.pipe_at(&topic(name), key, value, RecordTime(time)).unwrap();
}

/// What has been written to `out` since the last call, as `key=value@time`.
fn results(driver: &mut TestDriver) -> Vec<String> {
    let records = driver.read_records(&topic("out")).unwrap().into_iter();
    let text = |value: Option<i64>| value.map_or("null".into(), |value| value.to_string());
    records.map(|record| format!("{}={}@{}", record.key, text(record.value), record.time.0)).collect()
}

/// Updates of eight keys with values below ten, a fifth of them deletions, in the order of their timestamps.
fn events(seed: u64, topics: &[&'static str], times: Range<i64>) -> Vec<Event> {
    let mut random = Rng::with_seed(seed);
    let event = |time| {
        let value = (random.u8(..5) > 0).then(|| random.i64(0..10));
        (topics[random.usize(..topics.len())], random.u8(..8).to_string(), value, RecordTime(time))
    };
    times.map(event).collect()
}

fn table_of(updates: impl IntoIterator<Item = (String, Option<i64>)>) -> Rows {
    let latest = BTreeMap::from_iter(updates);
    latest.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The rows that the events leave in one topic.
fn rows_in(name: &str, events: &[Event]) -> Rows {
    table_of(events.iter().filter(|event| event.0 == name).map(|event| (event.1.clone(), event.2)))
}

/// The records of `out`, on four partitions with no faults.
fn straight(define: impl Fn(&Topology), events: &[Event]) -> Vec<(String, Option<i64>)> {
    let mut driver = TestDriver::with_partitions(build(define), 4).unwrap();
    for (name, key, value, time) in events {
        driver.pipe_at(&topic(name), key, *value, *time).unwrap();
    }
    driver.read(&topic("out")).unwrap()
}

/// The same under the simulator's faults.
fn simulated(
    seed: u64,
    define: impl Fn(&Topology) + 'static,
    events: &[Event],
) -> Vec<(String, Option<i64>)> {
    let mut simulator = Simulator::new(seed, move || build(&define)).unwrap();
    for (name, key, value, time) in events {
        simulator.pipe_at(&topic(name), key, *value, *time).unwrap();
    }
    simulator.settle().unwrap();
    simulator.read(&topic("out")).unwrap()
}

/// Holds the final rows of `out` against `model`, which is given those of each input.
#[track_caller]
fn ends_as(inputs: &[&'static str], define: fn(&Topology), model: impl Fn(&[Rows]) -> Rows) {
    for seed in 0..8 {
        let events = events(seed, inputs, 0..120);
        let expected = model(&Vec::from_iter(inputs.iter().map(|name| rows_in(name, &events))));
        assert_eq!(table_of(straight(define, &events)), expected, "seed {seed}, straight");
        assert_eq!(table_of(simulated(seed, define, &events)), expected, "seed {seed}, with faults");
    }
}
