use std::time::Duration;

use tidemill_api::HeadersBuf;
use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::log::{Record, RecordTime};
use tidemill_engine::{Topic, Topology};

use crate::{Event, driver, events, mistake, pipe, results, simulated, straight, topic};

const GRACE: Duration = Duration::from_millis(10);
const HISTORY: Duration = Duration::from_secs(1);

/// The tens are the record's, and the units the row's.
fn both(value: Option<i64>, row: i64) -> Option<i64> {
    Some(10 * value? + row)
}

fn patient(app: &Topology) {
    let table = app.versioned_table("rows", &topic("table"), HISTORY);
    app.stream(&topic("in")).join_table_with_grace("waiting", &table, GRACE, both).to(&topic("out"));
}

#[test]
fn a_left_join_passes_a_null_key_and_sets_a_null_value_aside() {
    let keyless = |name| Topic::new(name, Nullable::new(Utf8), Nullable::new(Int64));
    let mut driver = driver(|app| {
        let (table, stream) = (app.table("rows", &keyless("table")), app.stream(&keyless("in")));
        stream
            .left_join_table("joined", &table, |value, row| both(value, row.unwrap_or(0)))
            .to(&keyless("out"));
    });
    driver.pipe(&keyless("in"), None, 4).unwrap();
    driver.pipe(&keyless("in"), Some("a".into()), None).unwrap();
    assert_eq!(driver.read(&keyless("out")).unwrap(), [(None, Some(40))]);
    assert_eq!(driver.dead_letters().unwrap()[0].cause, "the join joined takes no null value");
}

#[test]
fn waiting_records_leave_by_time_key_and_arrival_and_a_late_one_does_not_wait() {
    let mut driver = driver(patient);
    for (key, value, time) in [("b", 1, 105), ("b", 2, 100), ("a", 3, 100), ("b", 4, 100), ("a", 5, 106)] {
        pipe(&mut driver, "in", key, value, time);
    }
    pipe(&mut driver, "table", "a", 7, 50);
    pipe(&mut driver, "table", "b", 8, 50);
    pipe(&mut driver, "table", "b", 9, 103);
    pipe(&mut driver, "in", "a", 6, 90);
    assert_eq!(results(&mut driver), ["a=67@90"]);
    pipe(&mut driver, "in", "a", 0, 115);
    assert_eq!(results(&mut driver), ["a=37@100", "b=28@100", "b=48@100", "b=19@105"]);
    driver.finish().unwrap();
    assert_eq!(results(&mut driver), ["a=57@106", "a=7@115"]);
}

#[test]
fn a_waiting_record_keeps_its_headers_across_a_restart() {
    let (mut driver, mut headers) = (driver(patient), HeadersBuf::default());
    headers.add("trace", "4bf9");
    pipe(&mut driver, "table", "a", 1, 0);
    let record =
        Record { key: Some(b"a"), value: Some(&[0; 8]), headers: headers.view(), ..Record::default() };
    driver.pipe_record("in", &Record { time: RecordTime(5), ..record }).unwrap();
    driver.restart().unwrap();
    pipe(&mut driver, "in", "a", 1, 15);
    let outputs = driver.read_records(&topic("out")).unwrap();
    assert_eq!(Vec::from_iter(outputs.into_iter().map(|output| output.headers)), [headers]);
}

#[test]
fn a_grace_needs_as_much_history() {
    for history in [None, Some(GRACE / 2)] {
        let error = mistake(|app| {
            let table = match history {
                Some(history) => app.versioned_table("rows", &topic("table"), history),
                None => app.table("rows", &topic("table")),
            };
            app.stream(&topic("in")).join_table_with_grace("waiting", &table, GRACE, both).to(&topic("out"));
        });
        assert!(error.contains("waiting has a grace of 10ms, so it needs a versioned table"), "{error}");
    }
}

/// Each record of `in` with the row that `table` then had.
fn joined(events: &[Event]) -> Vec<(String, Option<i64>)> {
    let row = |key, time| events.iter().rfind(|row| row.0 == "table" && row.1 == key && row.3 <= time)?.2;
    let records = events.iter().filter(|event| event.0 == "in");
    let results = records.filter_map(|(_, key, value, time)| {
        Some((key.clone(), Some(both(*value, row(key.clone(), *time)?)?)))
    });
    by_key(results.collect())
}

fn by_key(mut records: Vec<(String, Option<i64>)>) -> Vec<(String, Option<i64>)> {
    records.sort_by(|a, b| a.0.cmp(&b.0));
    records
}

#[test]
fn each_record_meets_the_row_of_its_time_whatever_the_faults() {
    let plain = |app: &Topology| {
        let table = app.table("rows", &topic("table"));
        app.stream(&topic("in")).join_table("joined", &table, both).to(&topic("out"));
    };
    for (seed, define) in (0..16).zip([plain, patient].into_iter().cycle()) {
        let mut events = events(seed, &["in", "table"], 0..120);
        // These have no row, and move the time on in every partition.
        events.extend((0..20).map(|number| ("in", format!("end-{number}"), Some(0), RecordTime(500))));
        assert_eq!(by_key(straight(define, &events)), joined(&events), "seed {seed}, straight");
        assert_eq!(by_key(simulated(seed, define, &events)), joined(&events), "seed {seed}, with faults");
    }
}
