//! Merging partitions and lanes by time.

use tidemill_engine::log::RecordTime;
use tidemill_engine::{ManualClock, Simulator, Stream, Worker};

use super::*;

/// Each value is its record's timestamp.
fn stamped(name: &str) -> Topic<String, i64> {
    Topic::new(name, Utf8, Int64)
}

fn append_at(log: &MemoryLog, topic: &str, partition: u32, key: Option<&str>, time: i64) {
    let mut writer = TopicWriter::open(log, &stamped(topic)).unwrap();
    let (key, value) = (key.map(str::as_bytes), Some(&time.to_be_bytes()[..]));
    let record =
        Record { partition: Partition(partition), time: RecordTime(time), key, value, ..Record::default() };
    writer.send_record(&record).unwrap();
    writer.flush().unwrap();
}

/// Writes the records to `out` under the number of their task, which has a store and so minds their order.
fn watch(app: &Topology, stream: Stream<'_, String, i64>) {
    let store = app.store("seen", Utf8, Int64);
    let note = move |context: &mut tidemill_engine::Context<'_, '_, String, i64>, key: String, time| {
        context.store(store)?.put(&key, time)?;
        context.forward(Partition::of_key(key.as_bytes(), 4).0.to_string(), time);
        Ok(())
    };
    stream.process([store.id()], note).to(&sums());
}

fn rekeyed<'t>(stream: Stream<'t, String, i64>, name: &str, keys: i64) -> Stream<'t, String, i64> {
    stream.map(move |_, time| ((time % keys).to_string(), time)).repartition(name, Utf8, Int64)
}

fn two_hops() -> Topology {
    let app = Topology::new();
    watch(&app, rekeyed(rekeyed(app.stream(&stamped("in")), "first", 7), "second", 11));
    app
}

/// One input is in place, and two others come through one repartition topic.
fn mixed() -> Topology {
    let app = Topology::new();
    let moved = rekeyed(app.stream(&stamped("in")).merge(app.stream(&stamped("more"))), "moved", 7);
    watch(&app, moved.merge(app.stream(&stamped("keyed"))));
    app
}

fn keyless() -> Topology {
    let app = Topology::new();
    let input = Topic::new("in", Nullable::new(Utf8), Int64);
    watch(&app, app.stream_by_key(&input, "by-key", Utf8, |_, time| Ok((time % 7).to_string())));
    app
}

#[track_caller]
fn assert_in_order(results: Vec<(String, i64)>, count: usize, case: &str) {
    assert_eq!(results.len(), count, "{case}");
    for (task, times) in by_key(results) {
        assert!(times.is_sorted_by(|a, b| a < b), "{case}, task {task}: {times:?}");
    }
}

/// Runs of records go to one partition, and the job may be stopped for some, so that partitions are far apart.
fn simulate(seed: u64, topology: fn() -> Topology, topics: &[&str], has_keys: bool) {
    let (mut simulator, mut random) =
        (Simulator::new(seed, topology).unwrap(), fastrand::Rng::with_seed(seed));
    let mut time = 0;
    while time < 200 {
        let (topic, key, pace) =
            (topics[random.usize(..topics.len())], random.u32(..9).to_string(), random.u32(..3));
        for _ in 0..random.u32(1..20) {
            time += 1;
            let partition = Partition::of_key(key.as_bytes(), 4).0;
            append_at(simulator.log(), topic, partition, has_keys.then_some(&*key), time);
            simulator.run(10 * pace).unwrap();
        }
    }
    simulator.settle().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert_in_order(simulator.read(&sums()).unwrap(), time as usize, &format!("seed {seed}"));
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SIMULATOR_SEEDS").map_or(40, |seeds| seeds.parse().unwrap())
}

#[test]
fn records_stay_in_time_order_through_two_repartitions_under_faults() {
    seeds().for_each(|seed| simulate(seed, two_hops, &["in"], true));
}

#[test]
fn a_topic_in_place_waits_for_a_repartitioned_one_under_faults() {
    seeds().for_each(|seed| simulate(seed, mixed, &["in", "more", "keyed"], true));
}

#[test]
fn keyless_records_are_put_back_in_time_order_under_faults() {
    seeds().for_each(|seed| simulate(seed, keyless, &["in"], false));
}

#[test]
fn partitions_that_are_far_apart_are_merged_in_little_memory_across_a_restart() {
    let (log, clock) = (log_with(4), Arc::new(ManualClock::default()));
    // One partition has most records, so the others get through their time many times as fast.
    (1..=20_000).for_each(|time| append_at(&log, "in", (time % 32).min(3) as u32, Some("k"), time));
    let start = || {
        let mut settings = JobSettings::new("app");
        settings.memory = 256 << 10;
        Worker::join(Job::prepare(two_hops(), settings, Arc::new(log.clone()), clock.clone()).unwrap(), "a")
            .unwrap()
    };
    let mut worker = start();
    while read_sums(&log).is_empty() {
        worker.step().unwrap();
        worker.commit().unwrap();
        clock.advance(std::time::Duration::from_millis(5));
    }
    assert!(read_sums(&log).len() < 20_000);
    drop(worker);
    start().work_until_idle().unwrap();
    assert_in_order(read_sums(&log), 20_000, "backlog");
}

#[test]
fn a_timestamp_far_ahead_holds_up_nothing_behind_it() {
    let log = log_with(4);
    append_at(&log, "in", 0, Some("k"), i64::MAX);
    (1..=400).for_each(|time| append_at(&log, "in", (time % 4) as u32, Some("k"), time));
    run_to_end(&log, two_hops()).unwrap();
    let (far, others) = read_sums(&log).into_iter().partition::<Vec<_>, _>(|&(_, time)| time == i64::MAX);
    assert_eq!(far.len(), 1);
    assert_in_order(others, 400, "behind it");
}

#[test]
fn times_from_the_content_decide_the_order() {
    let log = log_with(4);
    (1..=400)
        .for_each(|time| append_number(&log, (time / 100 % 4) as u32, "k", 1 + time % 100 * 5 + time / 100));
    let app = Topology::new();
    let input = stamped("in").with_time(|_, time, _| Ok(RecordTime(*time)));
    watch(&app, rekeyed(app.stream(&input).filter(|_, time| *time != 5), "moved", 7));
    run_to_end(&log, app).unwrap();
    assert_in_order(read_sums(&log), 399, "by content");
}

#[test]
fn more_upstream_tasks_than_can_be_merged_are_refused() {
    let error = run_to_end(&log_with(351), keyless()).unwrap_err().to_string();
    assert_eq!(error, "351 tasks write to app-by-key-repartition, and at most 350 can be merged by time");
}

#[test]
fn a_keyed_record_does_not_overtake_a_keyless_one_of_its_partition_under_faults() {
    for seed in seeds() {
        let (mut simulator, mut random) =
            (Simulator::new(seed, keyless).unwrap(), fastrand::Rng::with_seed(seed));
        for time in (7..1400).step_by(7) {
            let key = (random.u32(..20) > 0).then_some("0");
            append_at(simulator.log(), "in", Partition::of_key(b"0", 4).0, key, time);
            simulator.run(random.u32(..40)).unwrap();
        }
        simulator.settle().unwrap();
        assert_in_order(simulator.read(&sums()).unwrap(), 199, &format!("seed {seed}"));
    }
}
