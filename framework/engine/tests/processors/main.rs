//! The processor API, joins of streams, and the operators that place records.
#![allow(clippy::unwrap_used)]

mod deduplicate;
mod forwarding;
mod joins;
mod partitions;
mod punctuation;
mod stores;
mod timers;

use std::time::Duration;

use tidemill_api::codecs::Utf8;
use tidemill_engine::log::RecordTime;
use tidemill_engine::{Simulator, TestDriver, Topic, Topology};

fn text(name: &str) -> Topic<String, String> {
    Topic::new(name, Utf8, Utf8)
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn pipe(driver: &mut TestDriver, topic: &str, records: &[(&str, &str, i64)]) {
    for &(key, value, time) in records {
        driver.pipe_at(&text(topic), key, value, RecordTime(time)).unwrap();
    }
}

/// What has come to the topic `out`, each record as `key=value@time`.
fn out(driver: &mut TestDriver) -> Vec<String> {
    let outputs = driver.read_records(&text("out")).unwrap();
    outputs.iter().map(|output| format!("{}={}@{}", output.key, output.value, output.time.0)).collect()
}

fn causes(driver: &mut TestDriver) -> Vec<String> {
    driver.dead_letters().unwrap().into_iter().map(|letter| letter.cause).collect()
}

fn refusal(app: Topology) -> String {
    TestDriver::new(app).err().unwrap().to_string()
}

/// Holds what `out` gets under the simulator's faults against what it gets undisturbed. The input goes to these
/// topics with few keys and many equal timestamps. `shuffle` is how far out of order it may be.
fn assert_survives_faults(topics: &[&str], shuffle: i64, topology: fn() -> Topology) {
    let mut crashes = 0;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut driver = TestDriver::with_partitions(topology(), 2).unwrap();
        let mut simulator = Simulator::with_size(seed, 3, 2, topology).unwrap();
        let mut now = shuffle;
        for number in 0..200 {
            now += random.i64(0..4);
            let (topic, key) = (text(topics[random.usize(..topics.len())]), random.u8(..8).to_string());
            let time = RecordTime(now - random.i64(0..=shuffle));
            driver.pipe_at(&topic, &key, number.to_string(), time).unwrap();
            simulator.pipe_at(&topic, key, number.to_string(), time).unwrap();
        }
        // Whatever the order in which the inputs were merged, these end all waiting in each task.
        for key in 0..8 {
            let (topic, key, time) = (text(topics[0]), key.to_string(), RecordTime(now + 1000));
            driver.pipe_at(&topic, &key, "end", time).unwrap();
            simulator.pipe_at(&topic, key, "end", time).unwrap();
        }
        simulator.settle().unwrap();
        let (mut expected, mut seen) =
            (driver.read(&text("out")).unwrap(), simulator.read(&text("out")).unwrap());
        expected.sort();
        seen.sort();
        assert!(expected.len() > 20, "seed {seed}");
        assert_eq!(seen, expected, "seed {seed}");
        crashes += simulator.faults().crashes;
    }
    assert!(crashes > 0);
}
