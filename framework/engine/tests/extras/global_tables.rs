use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tidemill_api::codecs::Bytes;
use tidemill_api::{Codec, Decoding, Encoding, Fault};
use tidemill_engine::log::{Offset, Partition};
use tidemill_engine::{DataDir, ManualClock};

use super::*;

fn prices() -> Topic<String, Option<i64>> {
    Topic::new("prices", Utf8, Nullable::new(Int64))
}

fn orders() -> Topic<String, String> {
    Topic::new("orders", Utf8, Utf8)
}

/// Gives each order the price of its item, or -1.
fn pricing_by(prices: &Topic<String, Option<i64>>) -> Topology {
    let app = Topology::new();
    let table = app.global_table("prices", prices);
    app.stream(&orders())
        .left_join_global(&table, |_, item| Some(item.clone()), |_, price| price.unwrap_or(-1))
        .to(&numbers("out"));
    app
}

fn pricing() -> Topology {
    pricing_by(&prices())
}

fn log() -> MemoryLog {
    log_with(&[("prices", 5), ("orders", 2), ("out", 1)])
}

fn order(log: &dyn Log, items: impl IntoIterator<Item = impl ToString>) {
    write(log, &orders(), items.into_iter().map(|item| ("ann", item.to_string())));
}

fn price_list(items: i64) -> impl Iterator<Item = (String, Option<i64>)> {
    (0..items).map(|item| (item.to_string(), Some(item)))
}

#[test]
fn each_update_and_deletion_is_seen_by_the_next_record() {
    let mut driver = TestDriver::with_partitions(pricing(), 3).unwrap();
    for price in [None, Some(5), Some(7), None, Some(9)] {
        driver.pipe(&prices(), "tea", price).unwrap();
        for _ in 0..2 {
            driver.pipe(&orders(), "ann", "tea").unwrap();
            assert_eq!(driver.read(&numbers("out")).unwrap(), [("ann".into(), price.unwrap_or(-1))]);
            driver.restart().unwrap();
        }
    }
}

#[test]
fn nulls_are_treated_as_in_kafka_streams() {
    let texts = |name| Topic::new(name, Nullable::new(Utf8), Nullable::new(Utf8));
    let app = Topology::new();
    let table = app.global_table("prices", &Topic::new("prices", Nullable::new(Utf8), Nullable::new(Int64)));
    let select = |_: &Option<String>, item: &Option<String>| Some(item.clone().filter(|item| item != "none"));
    app.stream(&texts("a")).join_global(&table, select, |_, price| Some(price.to_string())).to(&texts("out"));
    app.stream(&texts("b"))
        .left_join_global(&table, select, |_, price| Some(format!("{price:?}")))
        .to(&texts("out"));

    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe_record("prices", &Record { value: Some(&[0; 8]), ..Record::default() }).unwrap();
    driver.pipe(&prices(), "tea", 5).unwrap();
    for (topic, results, dead_letters) in [("a", &["5"][..], 2), ("b", &["Some(5)", "None", "None"], 1)] {
        for item in [Some("tea"), Some(""), Some("none"), None] {
            driver.pipe(&texts(topic), None, item.map(String::from)).unwrap();
        }
        let seen: Vec<_> =
            driver.read(&texts("out")).unwrap().into_iter().filter_map(|(_, text)| text).collect();
        assert_eq!(seen, results);
        assert_eq!(driver.dead_letters().unwrap().len(), dead_letters);
    }
}

#[test]
fn a_row_that_does_not_decode_stops_the_job_until_it_is_replaced() {
    let log = log();
    write(&log, &Topic::new("prices", Utf8, Bytes), [("tea", vec![1])]);
    order(&log, ["tea"]);
    let error = run_to_end(&log, pricing(), settings(None)).unwrap_err();
    assert_says(
        &explain(&error),
        &[r#"the row "tea" of the global table prices"#, "1 bytes instead of 8", "write a new value"],
    );
    write(&log, &prices(), [("tea", Some(5))]);
    run_to_end(&log, pricing(), settings(None)).unwrap();
    assert_eq!(values(&log, &numbers("out")), [5]);
}

#[test]
fn a_table_larger_than_memory_and_placed_anyhow_is_loaded_before_the_first_join() {
    let log = log();
    write(
        &log,
        &prices().partitioned_by(|key, count| Partition(key.len() as u32 % count)),
        price_list(30_000),
    );
    order(&log, (0..30_000).rev().step_by(7));
    let mut settings = settings(None);
    settings.memory = 256 << 10;
    run_to_end(&log, pricing(), settings).unwrap();
    assert_eq!(values(&log, &numbers("out")), Vec::from_iter((0..30_000).rev().step_by(7)));
}

#[test]
fn random_updates_are_seen_whether_they_are_in_memory_or_on_disk() {
    let (mut random, mut model) = (fastrand::Rng::with_seed(1), vec![None; 500]);
    let mut job = Embedded::start_within(pricing(), 64 << 10).unwrap();
    for _ in 0..30 {
        let updates = Vec::from_iter(
            (0..random.usize(..300)).map(|_| (random.usize(..500), random.bool().then(|| random.i64(0..)))),
        );
        updates.iter().for_each(|&(item, price)| model[item] = price);
        let items = Vec::from_iter((0..200).map(|_| random.usize(..500)));
        write(job.log(), &prices(), updates.iter().map(|(item, price)| (item.to_string(), *price)));
        order(job.log(), &items);
        job.settle().unwrap();
        let expected = Vec::from_iter(items.iter().map(|&item| model[item].unwrap_or(-1)));
        assert_eq!(values(job.log(), &numbers("out")), expected);
        job.take("out", |_| Ok::<_, Error>(())).unwrap();
    }
}

#[test]
fn a_restart_reads_only_the_tail_and_a_copy_that_has_missed_records_is_rebuilt() {
    let (log, dir) = (log(), tempfile::tempdir().unwrap());
    let partitions = Vec::from_iter(TopicInfo::new("prices", 5).all_partitions());
    let empty_the_topic = || {
        let ends = log.offsets(&partitions).unwrap().into_iter().map(|held| held.end);
        log.trim(&partitions.iter().cloned().zip(ends).collect::<Vec<(_, Offset)>>()).unwrap();
    };
    let run = |items: [i64; 2]| {
        order(&log, items);
        run_to_end(&log, pricing(), settings(Some(dir.path()))).unwrap();
    };
    write(&log, &prices(), price_list(100));
    run([1, 2]);
    empty_the_topic();
    write(&log, &prices(), [("2", Some(20))]);
    run([1, 2]);
    write(&log, &prices(), [("1", None)]);
    empty_the_topic();
    write(&log, &prices(), [("2", Some(200))]);
    run([1, 2]);
    assert_eq!(values(&log, &numbers("out")), [1, 2, 1, 20, -1, 200]);
}

#[test]
fn a_copy_that_may_have_missed_a_tombstone_is_rebuilt() {
    for (hours, expected) in [(11, 5), (13, -1)] {
        let (log, dir) = (log_with(&[("orders", 1), ("out", 1)]), tempfile::tempdir().unwrap());
        let (topic, clock) =
            (TopicInfo { compacted: true, ..TopicInfo::new("prices", 1) }, Arc::new(ManualClock::default()));
        log.create(std::slice::from_ref(&topic)).unwrap();
        let run = || {
            let job =
                Job::prepare(pricing(), settings(Some(dir.path())), Arc::new(log.clone()), clock.clone());
            let mut worker = Worker::join(job.unwrap(), "w").unwrap();
            worker.work_until_idle().unwrap();
            worker.close().unwrap();
        };
        write(&log, &prices(), [("tea", Some(5))]);
        run();
        // From here on, only the copy has that row.
        log.trim(&[(topic.partition(Partition(0)), Offset(1))]).unwrap();
        write(&log, &prices(), [("milk", Some(1))]);
        order(&log, ["tea"]);
        clock.advance(Duration::from_secs(hours * 3600));
        run();
        assert_eq!(values(&log, &numbers("out")), [expected]);
    }
}

#[test]
fn it_lasts_in_a_data_directory_whose_inputs_are_trimmed() {
    let dir = tempfile::tempdir().unwrap();
    for round in 0..3 {
        let mut job = Embedded::open(pricing(), &DataDir::open(dir.path(), 1 << 26).unwrap()).unwrap();
        write(job.log(), &prices(), [(round.to_string(), Some(round))]);
        order(job.log(), [0]);
        job.settle().unwrap();
        job.trim_inputs().unwrap();
        assert_eq!(values(job.log(), &numbers("out")), vec![0; round as usize + 1]);
    }
}

#[test]
fn workers_share_one_copy_and_another_follows_the_topic_when_one_has_gone() {
    static DECODED: AtomicUsize = AtomicUsize::new(0);
    struct Counting;
    impl Codec for Counting {
        type Item = i64;

        fn format(&self) -> &str {
            "int64"
        }

        fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<i64, Fault> {
            DECODED.fetch_add(1, Ordering::Relaxed);
            Int64.decode(bytes, at)
        }

        fn encode(&self, number: &i64, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
            Int64.encode(number, out, at)
        }
    }

    let log = log();
    let job = prepare(&log, pricing_by(&Topic::new("prices", Utf8, Nullable::new(Counting))), settings(None))
        .unwrap();
    let [mut first, mut second] = ["a", "b"].map(|name| Worker::join(job.clone(), name).unwrap());
    let order_everywhere = || write(&log, &orders(), (0..20).map(|buyer| (buyer.to_string(), "tea".into())));
    write(&log, &prices(), [("tea", Some(5))]);
    order_everywhere();
    first.work_until_idle().unwrap();
    assert!(values(&log, &numbers("out")).len() < 20);
    second.work_until_idle().unwrap();
    assert_eq!((values(&log, &numbers("out")), DECODED.load(Ordering::Relaxed)), (vec![5; 20], 1));

    first.close().unwrap();
    write(&log, &prices(), [("tea", Some(7))]);
    order_everywhere();
    second.work_until_idle().unwrap();
    assert_eq!(values(&log, &numbers("out"))[20..], [7; 20]);
}

#[test]
fn a_name_must_be_valid_and_unique() {
    for (name, expected) in [("../up", "not a valid name"), ("prices", "used twice")] {
        let app = pricing();
        let _ = app.global_table(name, &prices());
        assert_says(&explain(&TestDriver::new(app).map(drop).unwrap_err()), &[expected]);
    }
}

#[test]
fn joins_give_the_same_under_crashes() {
    for seed in 0..60 {
        let (mut simulator, mut expected) = (Simulator::new(seed, pricing).unwrap(), Vec::new());
        for round in 1..4 {
            let price = |item: i64| (item % 4 != round).then_some(100 * round + item);
            (0..20).for_each(|item| simulator.pipe(&prices(), item.to_string(), price(item)).unwrap());
            simulator.settle().unwrap();
            for item in (0..60).map(|number| number % 20) {
                simulator.pipe(&prices(), format!("other {item}"), item).unwrap();
                simulator.pipe(&orders(), item.to_string(), item.to_string()).unwrap();
                expected.push((item.to_string(), price(item).unwrap_or(-1)));
            }
            simulator.settle().unwrap();
        }
        assert_eq!(by_key(simulator.read(&numbers("out")).unwrap()), by_key(expected), "seed {seed}");
    }
}
