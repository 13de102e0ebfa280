use tidemill_api::KeyValueStore;
use tidemill_api::codecs::{Int64, Utf8};
use tidemill_engine::{TestDriver, TimeBase, Topology};

use crate::{assert_survives_faults, causes, ms, out, pipe, refusal, text};

/// Reports how many records have come since the last report. It fails to if they are three.
fn reports(interval: u64, base: TimeBase) -> Topology {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Int64);
    app.stream(&text("in"))
        .processor([counts.id()])
        .every(ms(interval), base, move |context| {
            let (key, counts) = ("all".to_owned(), context.store(counts)?);
            let count = *counts.get(&key)?.unwrap_or(&0);
            counts.delete(&key)?;
            context.forward(key, count.to_string());
            if count == 3 { Err("three".into()) } else { Ok(()) }
        })
        .process(move |context, _, _| {
            let (key, counts) = ("all".to_owned(), context.store(counts)?);
            let count = counts.get(&key)?.unwrap_or(&0) + 1;
            Ok(counts.put(&key, count)?)
        })
        .to(&text("out"));
    app
}

#[test]
fn stream_time_punctuation_follows_the_first_record_and_keeps_to_its_grid_through_a_restart() {
    let mut driver = TestDriver::new(reports(10, TimeBase::Stream)).unwrap();
    for time in [3, 9, 10, 47, 12, 49, 48, 50] {
        pipe(&mut driver, "in", &[("k", "", time)]);
        driver.restart().unwrap();
    }
    assert_eq!(out(&mut driver), ["all=1@3", "all=2@10", "all=1@47", "all=4@50"]);
}

#[test]
fn wall_clock_punctuation_counts_from_the_start_and_makes_up_for_nothing() {
    let mut driver = TestDriver::new(reports(10, TimeBase::Wall)).unwrap();
    for step in [0, 9, 1, 35, 4, 1] {
        driver.advance(ms(step)).unwrap();
    }
    assert_eq!(out(&mut driver), ["all=0@10", "all=0@45", "all=0@50"]);
}

#[test]
fn a_failing_punctuation_is_undone_and_the_record_before_it_stands() {
    let mut driver = TestDriver::new(reports(10, TimeBase::Stream)).unwrap();
    pipe(&mut driver, "in", &[0, 1, 2, 10, 20].map(|time| ("k", "", time)));
    assert_eq!(out(&mut driver), ["all=1@0", "all=4@20"]);
    assert_eq!(causes(&mut driver), ["a punctuation: three"]);
}

#[test]
fn an_interval_of_nothing_is_refused() {
    assert!(refusal(reports(0, TimeBase::Wall)).contains("is under 1 ms"));
}

#[test]
fn stream_time_punctuation_runs_exactly_once_under_faults() {
    assert_survives_faults(&["in"], 3, || reports(10, TimeBase::Stream));
}
