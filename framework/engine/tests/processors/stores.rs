use std::collections::BTreeMap;

use tidemill_api::codecs::Utf8;
use tidemill_engine::log::RecordTime;
use tidemill_engine::{TestDriver, Topology, Window};

use crate::{assert_survives_faults, causes, ms, out, pipe, refusal, text};

const ALWAYS: std::ops::RangeInclusive<RecordTime> = RecordTime::MIN..=RecordTime::MAX;

/// Puts each value at its timestamp, or deletes what is there for "-". Answers with the key's windows, latest first,
/// and those of all keys.
fn windows(retention: u64) -> Topology {
    let app = Topology::new();
    let store = app.window_store("windows", Utf8, Utf8, ms(retention));
    app.stream(&text("in"))
        .process_values([store.id()], move |context, key, value| {
            let time = context.time();
            let mut windows = context.windows(store)?;
            if value == "-" { windows.delete(key, time) } else { windows.put(key, time, value) }?;
            let own: Vec<_> = windows.fetch(key, ALWAYS)?.rev().map(|(start, _)| start.0).collect();
            let all = windows.fetch_all(time.minus(8)..=time)?;
            let all: Vec<_> = all.into_iter().map(|(key, start, value)| (start.0, key, value)).collect();
            context.forward(format!("{own:?} {all:?}"));
            Ok(())
        })
        .to(&text("out"));
    app
}

#[test]
fn a_window_store_agrees_with_a_map_through_restarts() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut driver = TestDriver::new(windows(12)).unwrap();
    let (mut model, mut clock) = (BTreeMap::new(), 0);
    for step in 0..600 {
        let (key, time) = (["b", "ab", "a", ""][random.usize(..4)], step / 3 + random.i64(0..15));
        let value = if random.u8(..4) == 0 { "-".to_owned() } else { step.to_string() };
        pipe(&mut driver, "in", &[(key, &value, time)]);
        if value == "-" {
            model.remove(&(time, key));
        } else {
            model.insert((time, key), value.clone());
            clock = clock.max(time);
        }
        model.retain(|(start, _), _| *start > clock - 12);

        let own = Vec::from_iter(model.keys().rev().filter(|at| at.1 == key).map(|at| at.0));
        let near = model.iter().filter(|(at, _)| (time - 8..=time).contains(&at.0));
        let all = Vec::from_iter(near.map(|((start, key), value)| (start, key, value)));
        assert_eq!(out(&mut driver), [format!("{key}={own:?} {all:?}@{time}")]);
        assert_eq!(causes(&mut driver).len(), usize::from(value != "-" && time <= clock - 12));
        if random.u8(..20) == 0 {
            driver.restart().unwrap();
        }
    }
}

#[test]
fn a_window_store_reads_alike_under_faults() {
    assert_survives_faults(&["in"], 5, || windows(20));
}

#[test]
fn a_retention_of_nothing_is_refused() {
    assert!(refusal(windows(0)).contains("the retention of windows, 0ns, is under 1 ms"));
}

/// Puts a session from the value to the timestamp. Answers with those that touch it: the key's, and all.
fn sessions() -> Topology {
    let app = Topology::new();
    let store = app.session_store("sessions", Utf8, Utf8, ms(100));
    app.stream(&text("in"))
        .process_values([store.id()], move |context, key, start| {
            let session = Window { start: RecordTime(start.parse()?), end: context.time() };
            let show = |found: Window| format!("{}-{} ", found.start.0, found.end.0);
            let mut sessions = context.sessions(store)?;
            let times = session.start..=session.end;
            let own: String = sessions.find(key, times.clone())?.map(|(found, _)| show(found)).collect();
            let all: String = sessions.find_all(times)?.into_iter().map(|(key, ..)| key).collect();
            match sessions.get(key, session)? {
                Some(_) => sessions.delete(key, session)?,
                None => sessions.put(key, session, start)?,
            }
            context.forward(own + &all);
            Ok(())
        })
        .to(&text("out"));
    app
}

#[test]
fn sessions_are_found_by_what_they_touch_until_they_are_deleted_or_expire() {
    let mut driver = TestDriver::new(sessions()).unwrap();
    pipe(
        &mut driver,
        "in",
        &[("a", "5", 10), ("a", "0", 10), ("a", "20", 30), ("a", "21", 25), ("b", "0", 12)],
    );
    driver.restart().unwrap();
    out(&mut driver);
    pipe(
        &mut driver,
        "in",
        &[("a", "10", 20), ("a", "10", 20), ("a", "11", 19), ("c", "119", 119), ("a", "0", 20)],
    );
    let expected =
        ["a=0-10 5-10 20-30 aaba@20", "a=0-10 5-10 10-20 20-30 aabaa@20", "a=b@19", "c=@119", "a=20-30 a@20"];
    assert_eq!(out(&mut driver), expected);
    pipe(&mut driver, "in", &[("a", "121", 120)]);
    assert_eq!(causes(&mut driver), ["a session cannot run from 121 to 120"]);
}
