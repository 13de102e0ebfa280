use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tidemill_api::codecs::{Bytes, Int64, Nullable};
use tidemill_engine::log::RecordTime;
use tidemill_engine::{Simulator, TestDriver, Topic, Topology};

use crate::{build, driver, pipe, results, topic};

const HISTORY: i64 = 20;
const KEPT: Duration = Duration::from_millis(HISTORY as u64);

#[test]
fn every_read_within_the_history_agrees_with_a_list_of_all_versions() {
    for seed in 0..30 {
        let (app, mut random) = (Topology::new(), Rng::with_seed(seed));
        let table = app.versioned_table("rows", &topic("in"), KEPT).probe();
        let (mut driver, mut clock) = (TestDriver::new(app).unwrap(), 30);
        let mut versions = [(); 2].map(|()| BTreeMap::new());
        for step in 0..80 {
            let time = if step == 0 { clock } else { clock + random.i64(-25..8) };
            let (key, value) = (random.usize(..2), (random.u8(..3) > 0).then_some(step));
            pipe(&mut driver, "in", &key.to_string(), value, time);
            clock = clock.max(time);
            let is_kept = time >= clock - HISTORY;
            assert_eq!(driver.dead_letters().unwrap().is_empty(), is_kept);
            versions[key].extend(is_kept.then_some((time, value)));
            if random.u8(..20) == 0 {
                driver.restart().unwrap();
            }
            for at in clock - HISTORY..=clock {
                let expected = versions[key].range(..=at).next_back().and_then(|(_, value)| *value);
                let found = driver.row_at(&table, key.to_string(), RecordTime(at)).unwrap();
                assert_eq!(found, expected, "seed {seed}, step {step}, at {at}");
            }
        }
    }
}

#[test]
fn beyond_the_history_only_the_latest_version_answers() {
    let app = Topology::new();
    let table = app.versioned_table("rows", &topic("in"), KEPT).probe();
    let mut driver = TestDriver::new(app).unwrap();
    for (key, value, time) in [("steady", 1, 10), ("busy", 1, 10), ("busy", 2, 100)] {
        pipe(&mut driver, "in", key, value, time);
    }
    let reads = [("steady", 9), ("steady", 50), ("busy", 79), ("busy", 80)];
    let found = reads.map(|(key, time)| driver.row_at(&table, key, RecordTime(time)).unwrap());
    assert_eq!(found, [None, Some(1), None, Some(1)]);
}

#[test]
fn an_update_out_of_order_does_not_replace_a_materialized_row() {
    let mut driver = driver(|app| {
        let negated = app.versioned_table("rows", &topic("in"), KEPT).map_values(|value| -value);
        let stored = negated.with_value_codec(Int64).materialize("negated");
        stored.join(app.table("others", &topic("other")), |left, right| left * right).to(&topic("out"));
    });
    pipe(&mut driver, "other", "a", 10, 0);
    pipe(&mut driver, "in", "a", 2, 20);
    pipe(&mut driver, "in", "a", 1, 10);
    pipe(&mut driver, "other", "a", 100, 0);
    assert_eq!(results(&mut driver), ["a=-20@20", "a=-200@20"]);
}

#[test]
fn old_versions_leave_the_store_even_if_their_key_is_never_used_again() {
    let define = |app: &Topology| app.versioned_table("rows", &topic("in"), KEPT).to(&topic("out"));
    let mut simulator = Simulator::with_size(1, 1, 1, move || build(define)).unwrap();
    for time in 0..60 {
        let value = (time < 50).then_some(time);
        simulator.pipe_at(&topic("in"), (time % 10).to_string(), value, RecordTime(time)).unwrap();
    }
    let versions = |simulator: &mut Simulator| {
        simulator.settle().unwrap();
        let changelog = Topic::new("simulated-rows-history-changelog", Bytes, Nullable::new(Bytes));
        let entries = BTreeMap::from_iter(simulator.read(&changelog).unwrap());
        entries.iter().filter(|(key, value)| !key.is_empty() && value.is_some()).count()
    };
    assert!(versions(&mut simulator) >= HISTORY as usize);
    simulator.pipe_at(&topic("in"), "new", 1, RecordTime(1000)).unwrap();
    simulator.settle().unwrap();
    // A task sweeps when it starts, and from then on by the wall clock.
    simulator.pipe_at(&topic("in"), "newer", 1, RecordTime(2000)).unwrap();
    assert_eq!(versions(&mut simulator), 0);
}
