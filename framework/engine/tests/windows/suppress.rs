use tidemill_api::HeadersBuf;
use tidemill_engine::log::Record;

use super::*;

/// Suppresses the table `in` for 10 ms on its way to `out`. Records of `asks` look it up, for `answers`.
fn driver() -> TestDriver {
    let app = Topology::new();
    let calm = app.table("table", &rows("in")).suppress("calm", ms(10));
    app.stream(&texts("asks")).left_join_table("asked", &calm, |_, row| row).to(&rows("answers"));
    calm.to(&rows("out"));
    TestDriver::new(app).unwrap()
}

#[test]
fn updates_replace_one_another_without_restarting_the_wait() {
    let mut driver = driver();
    send(&mut driver, &[("b", "1", 0), ("a", "2", 1), ("b", "3", 9)]);
    assert_eq!(seen(&mut driver, "out"), NONE);
    driver.restart().unwrap();
    send(&mut driver, &[("b", "4", 10), ("b", "5", 11)]);
    assert_eq!(seen(&mut driver, "out"), ["b = 4 @10", "a = 2 @1"]);
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "out"), ["b = 5 @11"]);
}

#[test]
fn an_old_update_passes_at_once_and_a_tombstone_waits() {
    let mut driver = driver();
    send(&mut driver, &[("clock", "", 50), ("a", "1", 40)]);
    driver.pipe_at(&rows("in"), "a", None, RecordTime(41)).unwrap();
    assert_eq!(seen(&mut driver, "out"), ["a = 1 @40"]);
    send(&mut driver, &[("clock", "", 51)]);
    assert_eq!(seen(&mut driver, "out"), ["a = - @41"]);
}

#[test]
fn a_join_sees_what_was_last_passed_on() {
    let mut driver = driver();
    for (value, time) in [("1", 0), ("2", 10), ("3", 11), ("4", 12)] {
        send(&mut driver, &[("a", value, time)]);
        driver.pipe(&texts("asks"), "a", "").unwrap();
    }
    assert_eq!(seen(&mut driver, "answers"), ["a = - @0", "a = 2 @10", "a = 2 @11", "a = 2 @12"]);
}

#[test]
fn an_update_keeps_its_headers_through_a_restart() {
    let (mut driver, mut headers) = (driver(), HeadersBuf::default());
    headers.add("trace", "7");
    let record = Record { key: Some(b"a"), value: Some(b"1"), headers: headers.view(), ..Record::default() };
    driver.pipe_record("in", &record).unwrap();
    driver.restart().unwrap();
    send(&mut driver, &[("clock", "", 10)]);
    assert_eq!(driver.read_records(&rows("out")).unwrap()[0].headers, headers);
}
