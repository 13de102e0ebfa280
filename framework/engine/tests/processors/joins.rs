use std::collections::HashMap;

use tidemill_api::codecs::{Bytes, Nullable, Utf8};
use tidemill_engine::log::RecordTime;
use tidemill_engine::{Embedded, Error, JoinWindow, TestDriver, Topic, Topology};

use crate::{assert_survives_faults, causes, ms, out, pipe, text};

fn show(left: Option<&String>, right: Option<&String>) -> String {
    [left, right].map(|side| side.map_or("-", String::as_str)).join("+")
}

fn inner(window: JoinWindow) -> Topology {
    let app = Topology::new();
    let (left, right) = (app.stream(&text("l")), app.stream(&text("r")));
    left.join("j", right, window, |l, r| show(Some(l), Some(r))).to(&text("out"));
    app
}

fn outer(window: JoinWindow) -> Topology {
    let app = Topology::new();
    app.stream(&text("l")).outer_join("j", app.stream(&text("r")), window, show).to(&text("out"));
    app
}

#[test]
fn both_ends_of_an_uneven_window_count() {
    let mut driver = TestDriver::new(inner(JoinWindow::between(ms(2), ms(5)).grace(ms(100)))).unwrap();
    pipe(&mut driver, "r", &[("k", "early", 7), ("k", "first", 8)]);
    pipe(&mut driver, "l", &[("k", "l", 10), ("other", "l", 10)]);
    pipe(&mut driver, "r", &[("k", "last", 15), ("k", "late", 16)]);
    assert_eq!(out(&mut driver), ["k=l+first@10", "k=l+last@15"]);
}

#[test]
fn records_of_one_key_and_time_all_join_after_restarts() {
    let mut driver = TestDriver::new(inner(JoinWindow::of(ms(0)))).unwrap();
    for value in ["a", "a", "b"] {
        pipe(&mut driver, "l", &[("k", value, 5)]);
        driver.restart().unwrap();
    }
    pipe(&mut driver, "r", &[("k", "r", 5)]);
    assert_eq!(out(&mut driver), ["k=a+r@5", "k=a+r@5", "k=b+r@5"]);
}

#[test]
fn each_side_waits_for_its_own_end_of_the_window() {
    let mut driver = TestDriver::new(outer(JoinWindow::between(ms(2), ms(10)).grace(ms(1)))).unwrap();
    pipe(&mut driver, "l", &[("a", "l", 0)]);
    pipe(&mut driver, "r", &[("b", "r", 1)]);
    for (time, expected) in [(4, &[][..]), (5, &["b=-+r@1"]), (11, &[]), (12, &["a=l+-@0"])] {
        pipe(&mut driver, "l", &[("clock", "", time)]);
        assert_eq!(out(&mut driver), expected, "at {time}");
        driver.restart().unwrap();
    }
}

#[test]
fn unmatched_records_leave_by_time_side_key_and_arrival_and_matched_ones_do_not() {
    let mut driver = TestDriver::new(outer(JoinWindow::of(ms(5)))).unwrap();
    pipe(
        &mut driver,
        "l",
        &[("b", "1", 1), ("a", "2", 1), ("a", "3", 1), ("m", "4", 1), ("m", "5", 1), ("z", "6", 0)],
    );
    pipe(&mut driver, "r", &[("y", "7", 1), ("m", "8", 2)]);
    assert_eq!(out(&mut driver), ["m=4+8@2", "m=5+8@2"]);
    driver.finish().unwrap();
    assert_eq!(out(&mut driver), ["z=6+-@0", "y=-+7@1", "a=2+-@1", "a=3+-@1", "b=1+-@1"]);
}

#[test]
fn thousands_of_unmatched_records_of_one_key_and_time_leave_in_order() {
    let app = Topology::new();
    let left = app.stream(&text("l")).flat_map_values(|_| (0..3000).map(|number| number.to_string()));
    left.with_value_codec(Utf8)
        .left_join("j", app.stream(&text("r")), JoinWindow::of(ms(5)), |l, r| show(Some(l), r))
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "l", &[("k", "", 0)]);
    pipe(&mut driver, "r", &[("k", "", 6)]);
    assert_eq!(out(&mut driver), Vec::from_iter((0..3000).map(|number| format!("k={number}+-@0"))));
}

#[test]
fn unmatched_records_leave_when_the_input_is_idle() {
    let app = outer(JoinWindow::of(ms(500)));
    app.close_when_idle(ms(100));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "r", &[("k", "r", 0)]);
    driver.advance(ms(500)).unwrap();
    assert_eq!(out(&mut driver), [""; 0]);
    driver.advance(ms(500)).unwrap();
    assert_eq!(out(&mut driver), ["k=-+r@0"]);
}

#[test]
fn a_record_that_is_too_late_to_be_kept_still_joins_and_is_set_aside() {
    let mut driver = TestDriver::new(inner(JoinWindow::of(ms(5)))).unwrap();
    pipe(&mut driver, "r", &[("k", "r", 1)]);
    pipe(&mut driver, "l", &[("clock", "", 10)]);
    driver.restart().unwrap();
    pipe(&mut driver, "l", &[("k", "kept", 1), ("k", "late", 0)]);
    assert_eq!(out(&mut driver), ["k=kept+r@1", "k=late+r@1"]);
    assert_eq!(causes(&mut driver), ["it is late: its time, 0, is 10 ms behind the latest in j-left"]);
}

#[test]
fn a_timestamp_far_ahead_closes_nothing() {
    let app = Topology::new();
    let timed = text("l").with_time(|_, time, _| Ok(RecordTime(time.parse()?)));
    app.stream(&timed).outer_join("j", app.stream(&text("r")), JoinWindow::of(ms(5)), show).to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "l", &[("k", "0", 0), ("k", &i64::MAX.to_string(), 0)]);
    pipe(&mut driver, "r", &[("k", "r", 1)]);
    assert_eq!(out(&mut driver), ["k=0+r@1"]);
    assert!(causes(&mut driver)[0].ends_with("in the future"));
}

#[test]
fn an_unmatched_record_that_fails_further_on_is_the_one_to_blame() {
    let app = Topology::new();
    app.stream(&text("l"))
        .left_join("j", app.stream(&text("r")), JoinWindow::of(ms(5)), |left, _| left.clone())
        .try_map_values(|_, number| Ok(number.parse::<u8>()?.to_string()))
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "l", &[("a", "one", 0), ("b", "2", 1), ("c", "3", 50)]);
    driver.finish().unwrap();
    assert_eq!(out(&mut driver), ["b=2@1", "c=3@50"]);
    assert_eq!(causes(&mut driver), ["invalid digit found in string"]);
}

#[test]
fn only_a_null_key_on_a_preserved_side_gives_a_result() {
    let [left, right, results] =
        ["l", "r", "out"].map(|name| Topic::new(name, Nullable::new(Utf8), Nullable::new(Utf8)));
    let app = Topology::new();
    app.stream(&left)
        .left_join("j", app.stream(&right), JoinWindow::of(ms(5)), |l, _| l.clone())
        .to(&results);
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&right, None, Some("r".to_owned())).unwrap();
    driver.pipe(&left, None, Some("l".to_owned())).unwrap();
    driver.pipe(&left, Some("k".to_owned()), None).unwrap();
    driver.finish().unwrap();
    assert_eq!(driver.read(&results).unwrap(), [(None, Some("l".into()))]);
    let expected =
        ["its key is null, so j-right cannot join it", "its value is null, so j-left cannot join it"];
    assert_eq!(causes(&mut driver), expected);
}

#[test]
fn a_stream_joins_itself_in_each_order() {
    let app = Topology::new();
    let stream = app.stream(&text("in"));
    stream.clone().left_join("j", stream, JoinWindow::of(ms(5)), |l, r| show(Some(l), r)).to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "in", &[("k", "a", 0), ("k", "b", 1)]);
    driver.finish().unwrap();
    assert_eq!(out(&mut driver), ["k=a+a@0", "k=b+a@1", "k=a+b@1", "k=b+b@1"]);
}

#[test]
fn expired_records_leave_the_changelog_even_if_their_keys_never_come_again() {
    let mut driver = TestDriver::new(outer(JoinWindow::of(ms(5)))).unwrap();
    for time in 0..40 {
        pipe(&mut driver, "l", &[(&time.to_string(), "old", time / 10)]);
        if time == 20 {
            driver.restart().unwrap();
        }
    }
    pipe(&mut driver, "l", &[("k", "new", 100)]);
    driver.advance(ms(1000)).unwrap();
    for store in ["j-left", "j-left-unmatched"] {
        let changelog = Topic::new(&format!("embedded-{store}-changelog"), Bytes, Nullable::new(Bytes));
        let mut rows: HashMap<_, _> = driver.read(&changelog).unwrap().into_iter().collect();
        rows.remove(&Vec::new()).expect("the clock is stored");
        assert_eq!(Vec::from_iter(rows.into_values().flatten()), [b"new"], "{store}");
    }
}

#[test]
fn a_join_whose_records_do_not_fit_in_memory_finds_every_pair() {
    let window = JoinWindow::of(ms(2000)).grace(ms(500));
    let mut job = Embedded::start_within(inner(window), 1 << 20).unwrap();
    let (mut random, mut expected) = (fastrand::Rng::with_seed(1), Vec::new());
    let mut writers = ["l", "r"].map(|name| job.writer(&text(name)).unwrap());
    let mut by_key: HashMap<_, Vec<(usize, i64, String)>> = HashMap::new();
    for number in 0..8000 {
        let (side, key, time) =
            (random.usize(..2), random.u16(..700).to_string(), number + random.i64(0..500));
        let (earlier, value) = (by_key.entry(key.clone()).or_default(), number.to_string());
        for (_, _, partner) in
            earlier.iter().filter(|other| other.0 != side && other.1.abs_diff(time) <= 2000)
        {
            let pair = [Some(&value), Some(partner)];
            expected.push(show(pair[side], pair[1 - side]));
        }
        writers[side].send(&key, &value, RecordTime(time)).unwrap();
        earlier.push((side, time, value));
        if number % 200 == 199 {
            writers.iter_mut().for_each(|writer| writer.flush().unwrap());
            job.settle().unwrap();
        }
    }
    let mut seen = Vec::new();
    job.take("out", |record| {
        seen.push(text("out").decode(&record).unwrap().1);
        Ok::<_, Error>(())
    })
    .unwrap();
    expected.sort();
    seen.sort();
    assert!(seen == expected, "{} pairs, not {}", seen.len(), expected.len());
}

#[test]
fn an_inner_join_gives_each_pair_once_under_faults() {
    assert_survives_faults(&["l", "r"], 4, || inner(JoinWindow::of(ms(9)).grace(ms(5))));
}

#[test]
fn an_outer_join_gives_each_result_once_under_faults() {
    assert_survives_faults(&["l", "r"], 2, || outer(JoinWindow::between(ms(4), ms(9)).grace(ms(5))));
}

#[test]
fn a_join_behind_a_repartition_gives_each_result_once_under_faults() {
    assert_survives_faults(&["l", "r"], 0, || {
        let app = Topology::new();
        let right = app.stream(&text("r")).select_key(|key, _| (key.as_bytes()[0] % 3).to_string());
        app.stream(&text("l")).outer_join("j", right, JoinWindow::of(ms(6)), show).to(&text("out"));
        app
    });
}
