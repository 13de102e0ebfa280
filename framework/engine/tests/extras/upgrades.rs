use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tidemill_api::codecs::Versioned;
use tidemill_api::{Codec, Fault, KeyValueStore};
use tidemill_engine::{Calls, Step, Stream, Tumbling};

use super::*;

fn log() -> MemoryLog {
    log_with(&[("in", 1), ("also", 1), ("out", 1)])
}

fn sum<'t>(
    app: &'t Topology,
    input: Stream<'t, String, i64>,
    store: &str,
    codec: impl Codec<Item = i64>,
) -> Stream<'t, String, i64> {
    let totals = app.store(store, Utf8, codec);
    input.process([totals.id()], move |context, key, number| {
        let totals = context.store(totals)?;
        let sum = totals.get(&key)?.unwrap_or(&0) + number;
        totals.put(&key, sum)?;
        context.forward(key, sum);
        Ok(())
    })
}

fn summing(store: &str, codec: impl Codec<Item = i64>) -> Topology {
    let app = Topology::new();
    sum(&app, app.stream(&numbers("in")), store, codec).to(&numbers("out"));
    app
}

/// A new schema in the same format: sums are now in hundredths.
fn hundredths() -> Versioned<i64> {
    Versioned::new(Int64).upgrade(Int64, |whole| Ok(whole * 100))
}

fn feed(log: &MemoryLog, topology: Topology, records: &[(&str, i64)]) {
    write(log, &numbers("in"), records.iter().copied());
    run_to_end(log, topology, settings(None)).unwrap();
}

fn refusal(log: &MemoryLog, topology: Topology) -> String {
    explain(&prepare(log, topology, settings(None)).map(drop).unwrap_err())
}

fn running(log: &MemoryLog, topology: Topology, name: &str) -> Worker {
    let mut worker = Worker::join(prepare(log, topology, settings(None)).unwrap(), name).unwrap();
    worker.work_until_idle().unwrap();
    worker
}

#[test]
fn a_store_with_state_is_renamed_only_once_it_is_retired_and_then_stays_so() {
    let log = log();
    feed(&log, summing("totals", Int64), &[("k", 1)]);
    let expected = ["the store totals has been removed or renamed", r#"retire_store("totals")"#];
    assert_says(&refusal(&log, summing("sums", Int64)), &expected);
    assert_eq!(log.describe(&["app-sums-changelog"]).unwrap(), [None]);

    let app = summing("sums", Int64);
    app.retire_store("totals");
    feed(&log, app, &[("k", 5)]);
    feed(&log, summing("sums", Int64), &[("k", 5)]);
    assert_eq!(values(&log, &numbers("out")), [1, 5, 10]);
    assert_says(&refusal(&log, summing("totals", Int64)), &["totals was retired", "app-totals-changelog"]);
}

#[test]
fn a_store_cannot_be_used_and_retired() {
    let app = summing("totals", Int64);
    app.retire_store("totals");
    assert_says(&refusal(&log(), app), &["the store totals is both used and retired"]);
}

#[test]
fn an_empty_store_may_go_unless_an_older_instance_could_still_fill_it() {
    let log = log();
    let old = running(&log, summing("totals", Int64), "old");
    assert_says(&refusal(&log, summing("sums", Int64)), &["other instances are running", "stop every"]);
    old.close().unwrap();
    feed(&log, summing("sums", Int64), &[("k", 1)]);
    assert_eq!(values(&log, &numbers("out")), [1]);
}

#[test]
fn a_store_whose_keys_have_all_been_deleted_is_empty() {
    let log = log();
    feed(&log, summing("totals", Int64), &[("a", 1), ("b", 1)]);
    let delete =
        |key| write(&log, &Topic::new("app-totals-changelog", Utf8, Nullable::new(Int64)), [(key, None)]);
    delete("a");
    assert_says(&refusal(&log, summing("sums", Int64)), &["it has state"]);
    delete("b");
    feed(&log, summing("sums", Int64), &[]);
}

#[test]
fn the_stores_of_operators_are_upgraded_too() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    fn operators(codec: impl Codec<Item = i64>, window: Duration) -> Topology {
        let (app, codec) = (Topology::new(), Arc::new(codec));
        let input = app.stream(&numbers("in")).with_value_codec(codec.clone());
        let add = |sum: &mut i64, number: &i64| *sum += number;
        let sums = input.clone().group_by_key().aggregate("sums", codec.clone(), || 0, add).to_stream();
        let windows =
            input.clone().group_by_key().window(Tumbling::of(window)).aggregate("windows", codec, || 0, add);
        let windows = windows.updates().to_stream().map(|key, sum| (key.key, sum));
        sums.merge(windows).map_values(Option::unwrap).to(&numbers("out"));
        let call = |_: &String, number: &i64| {
            Ok(IS_UP.load(SeqCst).then_some(*number).ok_or(Fault::passing("away"))?)
        };
        input.map_async("calls", Calls::at_most(1), call).to(&numbers("also"));
        app
    }
    let (log, second) = (log(), Duration::from_secs(1));
    write(&log, &numbers("in"), [("k", 1)]);
    running(&log, operators(Int64, second), "old").close().unwrap();
    assert_says(
        &refusal(&log, operators(Int64, 2 * second)),
        &["the store windows holds", "but is now set to hold"],
    );

    IS_UP.store(true, SeqCst);
    feed(&log, operators(hundredths(), second), &[("k", 5)]);
    feed(&log, operators(hundredths(), second), &[("k", 5)]);
    assert_eq!(values(&log, &numbers("out")), [1, 1, 105, 105, 110, 110]);
    assert_eq!(values(&log, &numbers("also")), [100, 5, 5]);
}

#[test]
fn adding_and_reordering_need_no_stop() {
    let log = log();
    let build = |order: [&str; 2], adds: bool| {
        let app = Topology::new();
        for input in order {
            let sums = sum(&app, app.stream(&numbers(input)), input, Int64);
            let sums = match adds && input == "also" {
                true => sum(&app, sums.repartition("again", Utf8, Int64), "more", Int64),
                false => sums,
            };
            sums.to(&numbers("out"));
        }
        app
    };
    write(&log, &numbers("in"), [("k", 1)]);
    let old = running(&log, build(["in", "also"], false), "old");
    let new = prepare(&log, build(["also", "in"], true), settings(None)).unwrap();
    old.close().unwrap();
    write(&log, &numbers("in"), [("k", 1)]);
    Worker::join(new, "new").unwrap().work_until_idle().unwrap();
    assert_eq!(values(&log, &numbers("out")), [1, 2]);
}

#[test]
fn one_refusal_lists_all_that_has_changed() {
    let log = log();
    let app = Topology::new();
    let first = sum(&app, app.stream(&numbers("in")), "first", hundredths());
    sum(&app, sum(&app, first, "second", Int64), "third", Int64).to(&numbers("out"));
    feed(&log, app, &[("k", 1)]);

    let app = Topology::new();
    let first = sum(&app, app.stream(&numbers("in")), "first", Int64);
    sum(&app, first.repartition("again", Utf8, Int64), "second", Int64).to(&numbers("out"));
    let expected = [
        "first holds its values as int64 v2, but is now set to int64",
        "second belongs to the tasks of in, but is now used by those of app-again-repartition",
        "third has been removed",
    ];
    assert_says(&refusal(&log, app), &expected);
}

#[test]
fn state_of_another_kind_is_refused() {
    let log = log();
    feed(&log, summing("totals", Int64), &[("k", 1)]);
    let manifest = Topic::new("app-manifest", Utf8, Utf8);
    let stored = values(&log, &manifest).pop().unwrap();
    write(&log, &manifest, [("manifest", stored.replace("values by key", "windows of 5 ms"))]);
    let expected = "holds windows of 5 ms, but is now set to hold values by key";
    assert_says(&refusal(&log, summing("totals", Int64)), &[expected]);
}

#[test]
fn old_values_are_converted_once_and_there_is_no_way_back() {
    for state_dir in [None, Some(tempfile::tempdir().unwrap())] {
        let log = log();
        let run = |topology, records: &[(&str, i64)]| {
            write(&log, &numbers("in"), records.iter().copied());
            run_to_end(&log, topology, settings(state_dir.as_ref().map(|dir| dir.path()))).unwrap();
        };
        run(summing("totals", Int64), &[("a", 1), ("b", 2), ("c", 3)]);
        run(summing("totals", hundredths()), &[("a", 5), ("b", 5)]);
        run(summing("totals", hundredths()), &[("a", 5)]);
        let negated = || hundredths().upgrade(Nullable::new(Int64), |sum| Ok(Some(-sum)));
        let latest = || negated().upgrade(Int64, |sum| Ok(sum.ok_or("it is null")?));
        run(summing("totals", latest()), &[("a", 0), ("b", 0), ("c", 0)]);
        assert_eq!(values(&log, &numbers("out")), [1, 2, 3, 105, 205, 110, -110, -205, -300]);
        assert_says(
            &refusal(&log, summing("totals", hundredths())),
            &["as int64 v4, but is now set to int64 v2"],
        );
    }
}

#[test]
fn a_conversion_that_fails_stops_the_job() {
    let log = log();
    feed(&log, summing("totals", Int64), &[("k", 1)]);
    write(&log, &numbers("in"), [("k", 1)]);
    let failing = Versioned::new(Int64).upgrade(Int64, |_| Err("no rate".into()));
    let error = run_to_end(&log, summing("totals", failing), settings(None)).unwrap_err();
    assert_says(&explain(&error), &[r#"the state of "k""#, "cannot upgrade it to version 2: no rate"]);
}

#[test]
fn the_version_of_an_input_is_not_passed_on() {
    let (log, app) = (log(), Topology::new());
    let versioned = |name| Topic::new(name, Utf8, hundredths());
    app.stream(&versioned("in")).to(&numbers("out"));
    write(&log, &versioned("in"), [("k", 7)]);
    run_to_end(&log, app, settings(None)).unwrap();
    assert_eq!(values(&log, &versioned("out")), [700]);
}

#[test]
fn an_older_instance_stops_before_it_takes_over_upgraded_state() {
    let log = log();
    write(&log, &numbers("in"), [("k", 1)]);
    let mut old = running(&log, summing("totals", Int64), "b");
    let mut new =
        Worker::join(prepare(&log, summing("totals", hundredths()), settings(None)).unwrap(), "a").unwrap();
    old.work_until_idle().unwrap();
    write(&log, &numbers("in"), [("k", 1)]);
    new.work_until_idle().unwrap();
    new.close().unwrap();

    write(&log, &numbers("in"), [("k", 1)]);
    assert_says(&explain(&old.work_until_idle().unwrap_err()), &["another version", "int64 v2"]);
    assert_eq!(values(&log, &numbers("out")), [1, 101]);
}

#[test]
fn another_anchor_needs_a_stop() {
    let log = log();
    let merging = || {
        let app = Topology::new();
        let both = app.stream(&numbers("in")).merge(app.stream(&numbers("also")));
        sum(&app, both, "totals", Int64).to(&numbers("out"));
        app
    };
    write(&log, &numbers("in"), [("k", 1)]);
    let old = running(&log, summing("totals", Int64), "old");
    assert_says(&refusal(&log, merging()), &["the tasks of in were shared out by in, and are now by also"]);
    old.close().unwrap();
    let _first = running(&log, merging(), "first");
    prepare(&log, merging(), settings(None)).unwrap();
}

#[test]
fn a_repartition_topic_changes_only_once_it_is_read_or_retired() {
    fn through(name: &str, codec: impl Codec<Item = i64>) -> Topology {
        let app = Topology::new();
        app.stream(&numbers("in")).repartition(name, Utf8, codec).to(&numbers("out"));
        app
    }
    let with_an_unread_record = || {
        let log = log();
        write(&log, &numbers("in"), [("k", 1)]);
        let job = prepare(&log, through("moved", hundredths()), settings(None)).unwrap();
        let mut worker = Worker::join(job, "w").unwrap();
        while !worker.commit().unwrap() {
            if let Step::Starting(time) = worker.step().unwrap() {
                std::thread::park_timeout(time);
            }
            if log
                .offsets(&Vec::from_iter(TopicInfo::new("app-moved-repartition", 1).all_partitions()))
                .unwrap()[0]
                .end
                .0
                > 0
            {
                break;
            }
        }
        worker.close().unwrap();
        log
    };

    let log = with_an_unread_record();
    assert_says(&refusal(&log, through("other", Int64)), &["moved has been removed", "unread records"]);
    assert_says(&refusal(&log, through("moved", Int64)), &["moved holds its values as int64 v2"]);
    feed(&log, through("moved", hundredths().upgrade(Int64, |number| Ok(-number))), &[]);
    feed(&log, through("moved", Int64), &[("k", 2)]);
    feed(&log, through("other", Int64), &[("k", 3)]);
    assert_eq!(values(&log, &numbers("out")), [-1, 2, 3]);

    let (log, app) = (with_an_unread_record(), through("other", Int64));
    app.retire_repartition("moved");
    feed(&log, app, &[("k", 2)]);
    assert_eq!(values(&log, &numbers("out")), [2]);
}
