use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tidemill_api::codecs::{Bytes, Int64, Nullable};
use tidemill_engine::log::{Log, MemoryLog, RecordTime, TopicInfo};
use tidemill_engine::{
    Embedded, Extent, Job, JobSettings, Simulator, SystemClock, Table, Topic, TopicReader, TopicWriter,
    Topology,
};

use crate::{Event, Rows, build, driver, ends_as, events, mistake, pipe, results, rows_in, table_of, topic};

/// A left value names the right row of that number, but 9 names none.
fn target(_: &String, value: &i64) -> Option<String> {
    (*value != 9).then(|| value.to_string())
}

/// The hundreds are the left row's and the units the right one's, with 99 for a missing one.
fn both(left: i64, right: Option<i64>) -> i64 {
    100 * left + right.unwrap_or(99)
}

fn joined(app: &Topology) -> Table<'_, String, i64> {
    let [left, right] = ["left", "right"].map(|name| app.table(name, &topic(name)));
    left.join_on("link", right, target, |left, right| both(left, Some(right)))
}

fn inner(app: &Topology) {
    joined(app).to(&topic("out"));
}

fn model(left: &Rows, right: &Rows, keeps_left: bool) -> Rows {
    let rows =
        left.iter().map(|(key, value)| (key, *value, target(key, value).and_then(|to| right.get(&to))));
    let rows = rows.filter(|(.., right)| keeps_left || right.is_some());
    rows.map(|(key, left, right)| (key.clone(), both(left, right.copied()))).collect()
}

#[test]
fn an_inner_join_ends_with_the_rows_that_have_a_match() {
    ends_as(&["left", "right"], inner, |inputs| model(&inputs[0], &inputs[1], false));
}

#[test]
fn a_left_join_ends_with_all_left_rows() {
    let define = |app: &Topology| {
        let [left, right] = ["left", "right"].map(|name| app.table(name, &topic(name)));
        left.left_join_on("link", right, target, both).to(&topic("out"));
    };
    ends_as(&["left", "right"], define, |inputs| model(&inputs[0], &inputs[1], true));
}

#[test]
fn a_table_can_refer_to_itself() {
    let define = |app: &Topology| {
        let staff = app.table("staff", &topic("in"));
        staff.clone().left_join_on("managers", staff, target, both).to(&topic("out"));
    };
    ends_as(&["in"], define, |inputs| model(&inputs[0], &inputs[0], true));
}

#[test]
fn a_result_must_be_stored_before_it_is_joined_again() {
    let error =
        mistake(|app| joined(app).join(app.table("third", &topic("third")), i64::max).to(&topic("out")));
    assert!(error.contains("reads the rows") && error.contains("materialize"), "{error}");
    let define = |app: &Topology| {
        let stored = joined(app).with_value_codec(Int64).materialize("linked");
        stored.left_join(app.table("third", &topic("third")), |row, _| row).to(&topic("out"));
    };
    ends_as(&["left", "right", "third"], define, |inputs| model(&inputs[0], &inputs[1], false));
}

#[test]
fn a_deletion_is_sent_only_where_a_result_may_stand() {
    let mut driver = driver(inner);
    pipe(&mut driver, "right", "1", 5, 50);
    for (time, value) in (1..).zip([Some(2), Some(2), Some(1), Some(3), Some(1), Some(9), None]) {
        pipe(&mut driver, "left", "a", value, time);
    }
    assert_eq!(results(&mut driver), ["a=105@50", "a=null@4", "a=105@50", "a=null@50"]);
}

fn write(log: &dyn Log, events: &[Event]) {
    for (name, key, value, time) in events {
        let mut writer = TopicWriter::open(log, &topic(name)).unwrap();
        writer.send(key, value, *time).unwrap();
        writer.flush().unwrap();
    }
}

fn read<K: 'static, V: 'static>(log: &dyn Log, topic: &Topic<K, V>) -> Vec<(K, V)> {
    let (reader, mut all) = (TopicReader::open(log, topic.name(), Extent::Existing).unwrap(), Vec::new());
    reader
        .for_each(|record| {
            topic.decode(&record).map(|pair| all.push(pair)).map_err(tidemill_api::BoxError::from)
        })
        .unwrap();
    all
}

#[test]
fn updates_that_overtake_their_replies_leave_no_stale_result() {
    for overtaking in [[Some(2), Some(2)], [None, Some(2)], [Some(9), Some(2)], [Some(2), None]] {
        let mut job = Embedded::start(build(inner)).unwrap();
        let event = |name, key: &str, value| (name, key.to_owned(), value, RecordTime(0));
        write(job.log(), &[event("right", "1", Some(5)), event("left", "a", Some(1))]);
        job.settle().unwrap();
        assert_eq!(read(job.log(), &topic("out")), [("a".into(), Some(105))]);
        write(job.log(), &overtaking.map(|value| event("left", "a", value)));
        job.settle().unwrap();
        assert_eq!(table_of(read(job.log(), &topic("out"))), Rows::new(), "{overtaking:?}");
    }
}

#[test]
fn the_tables_may_differ_in_partition_count() {
    let (log, events) = (Arc::new(MemoryLog::default()), events(1, &["left", "right"], 0..200));
    log.create(&[("left", 5), ("right", 2), ("out", 3)].map(|(name, count)| TopicInfo::new(name, count)))
        .unwrap();
    write(&*log, &events);
    let mut settings = JobSettings::new("app");
    settings.stop_at_end = true;
    let job = Job::prepare(build(inner), settings, log.clone(), Arc::new(SystemClock)).unwrap();
    job.run("one", &AtomicBool::new(false)).unwrap();
    let expected = model(&rows_in("left", &events), &rows_in("right", &events), false);
    assert!(!expected.is_empty());
    assert_eq!(table_of(read(&*log, &topic("out"))), expected);
}

#[test]
fn each_of_thousands_of_subscribers_hears_of_each_update_once_whatever_the_faults() {
    for seed in 0..3 {
        let define = |app: &Topology| joined(app).to_stream().to(&topic("out"));
        let mut simulator = Simulator::new(seed, move || build(define)).unwrap();
        let subscribers = (0..2500).map(|number| ("left", format!("{number:04}"), Some(1), RecordTime(0)));
        write(simulator.log(), &Vec::from_iter(subscribers));
        simulator.settle().unwrap();
        for value in 1..=3 {
            simulator.pipe(&topic("right"), "1", value).unwrap();
            simulator.run(100).unwrap();
        }
        simulator.settle().unwrap();

        let mut heard = simulator.read(&topic("out")).unwrap();
        heard.sort_by(|a, b| a.0.cmp(&b.0));
        let expected =
            (0..2500).flat_map(|number| (101..=103).map(move |n| (format!("{number:04}"), Some(n))));
        assert!(heard.into_iter().eq(expected), "seed {seed}");
    }
}

#[test]
fn an_update_that_keeps_its_foreign_key_does_not_touch_the_subscription() {
    let mut driver = driver(inner);
    (0..5).for_each(|time| pipe(&mut driver, "left", "a", 1, time));
    let changelog = Topic::new("embedded-link-subscribers-changelog", Bytes, Nullable::new(Bytes));
    assert_eq!(driver.read(&changelog).unwrap().len(), 1);
}
