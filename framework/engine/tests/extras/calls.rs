use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, RwLock};
use std::time::Duration;

use tidemill_api::{BoxError, Fault, HeadersBuf};
use tidemill_engine::{Calls, Tumbling};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn calling(
    limits: Calls,
    call: impl Fn(&String, &i64) -> Result<i64, BoxError> + Send + Sync + 'static,
) -> Topology {
    let app = Topology::new();
    app.stream(&numbers("in")).map_async("ask", limits, call).to(&numbers("out"));
    app
}

fn spread(records: i64, keys: i64) -> Vec<(String, i64)> {
    (0..records).map(|number| ((number % keys).to_string(), number)).collect()
}

fn settled(topology: Topology, input: Vec<(String, i64)>) -> Embedded {
    let mut job = Embedded::start(topology).unwrap();
    write(job.log(), &numbers("in"), input);
    job.settle().unwrap();
    job
}

fn step_until(worker: &mut Worker, mut is_done: impl FnMut() -> bool) {
    while !is_done() {
        worker.step().unwrap();
        std::thread::yield_now();
    }
}

fn committed(log: &MemoryLog) -> u64 {
    let checkpoint =
        log.checkpoints(&Vec::from_iter(TopicInfo::new("in", 1).all_partitions())).unwrap().remove(0);
    checkpoint.map_or(0, |checkpoint| checkpoint.offset.0)
}

#[test]
fn as_many_calls_run_at_once_as_are_allowed() {
    let (barrier, running) = (Barrier::new(8), AtomicUsize::new(0));
    let call = move |_: &String, number: &i64| {
        assert!(running.fetch_add(1, SeqCst) < 8);
        barrier.wait();
        running.fetch_sub(1, SeqCst);
        Ok(*number)
    };
    let job = settled(calling(Calls::at_most(8), call), spread(800, 800));
    assert_eq!(values(job.log(), &numbers("out")).len(), 800);
}

#[test]
fn the_calls_and_results_of_a_key_keep_their_order() {
    for limits in [Calls::at_most(16), Calls::at_most(16).in_input_order()].into_iter().enumerate() {
        let last = Mutex::new(HashMap::new());
        let call = move |key: &String, number: &i64| {
            std::thread::sleep(Duration::from_micros(*number as u64 * 37 % 200));
            assert_eq!(
                last.lock().unwrap().insert(key.clone(), *number).unwrap_or(number % 20 - 20),
                number - 20
            );
            Ok(*number)
        };
        let mut results = values(settled(calling(limits.1, call), spread(2000, 20)).log(), &numbers("out"));
        let mut expected = Vec::from_iter(0..2000);
        if limits.0 == 0 {
            [&mut results, &mut expected].into_iter().for_each(|all| all.sort_by_key(|number| number % 20));
        }
        assert_eq!(results, expected);
    }
}

#[test]
fn a_result_has_the_time_and_headers_of_its_record_and_nulls_pass_also_across_a_restart() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let (app, topic) = (Topology::new(), |name| Topic::new(name, Nullable::new(Utf8), Nullable::new(Utf8)));
    let call = |key: &Option<String>, value: &Option<String>| match IS_UP.load(SeqCst) {
        true => Ok(Some(format!("{key:?} {value:?}"))),
        false => Err(Fault::passing("away").into()),
    };
    app.stream(&topic("in")).map_async("ask", Calls::at_most(1), call).to(&topic("out"));
    let (mut driver, mut headers) = (TestDriver::new(app).unwrap(), HeadersBuf::default());
    headers.add("trace", "7");
    driver
        .pipe_record("in", &Record { time: RecordTime(5), headers: headers.view(), ..Record::default() })
        .unwrap();
    driver.pipe(&topic("in"), Some("k".into()), Some(String::new())).unwrap();
    IS_UP.store(true, SeqCst);
    driver.restart().unwrap();

    let results = driver.read_records(&topic("out")).unwrap();
    assert_eq!(
        (results[0].time, &results[0].headers, results[0].value.as_deref()),
        (RecordTime(5), &headers, Some("None None"))
    );
    assert_eq!(results[1].value.as_deref(), Some(r#"Some("k") Some("")"#));
}

#[test]
fn a_bad_record_becomes_a_dead_letter_and_its_key_goes_on() {
    let call = |_: &String, number: &i64| if *number == 1 { Err("no such item".into()) } else { Ok(*number) };
    let mut job = settled(calling(Calls::at_most(4), call), spread(3, 1));
    assert_eq!(values(job.log(), &numbers("out")), [0, 2]);
    assert_says(&format!("{:?}", job.take_dead_letters().unwrap()), &["a call of ask: no such item"]);
}

#[test]
fn a_passing_fault_is_retried_with_backoff_and_holds_up_only_its_key() {
    static ATTEMPTS: AtomicUsize = AtomicUsize::new(0);
    let call = |_: &String, number: &i64| match *number == 1 && ATTEMPTS.fetch_add(1, SeqCst) < 3 {
        true => Err(Fault::passing("away").into()),
        false => Ok(*number),
    };
    let mut driver = TestDriver::new(calling(Calls::at_most(4), call)).unwrap();
    [("a", 1), ("a", 2), ("b", 3)]
        .into_iter()
        .for_each(|(key, number)| driver.pipe(&numbers("in"), key, number).unwrap());
    assert_eq!(driver.read(&numbers("out")).unwrap(), [("b".into(), 3)]);
    let attempts = [99, 1, 199, 1, 400].map(|millis| {
        driver.advance(Duration::from_millis(millis)).unwrap();
        ATTEMPTS.load(SeqCst)
    });
    assert_eq!(attempts, [1, 2, 2, 3, 4]);
    assert_eq!(driver.read(&numbers("out")).unwrap(), [("a".into(), 1), ("a".into(), 2)]);
}

#[test]
fn a_call_that_hangs_times_out_and_another_thread_takes_its_place() {
    static GATE: RwLock<()> = RwLock::new(());
    let _closed = GATE.write().unwrap();
    let call =
        |_: &String, number: &i64| Ok(if *number == 0 { GATE.read().map_or(0, |_| 0) } else { *number });
    let mut job = settled(calling(Calls::at_most(1).timeout(SECOND / 2).attempts(2), call), spread(3, 1));
    assert_eq!(values(job.log(), &numbers("out")), [1, 2]);
    assert_says(
        &format!("{:?}", job.take_dead_letters().unwrap()),
        &["has not returned within 500ms", "attempt 2"],
    );
}

#[test]
fn a_panic_or_a_fatal_fault_stops_the_job_and_a_mended_version_goes_on() {
    let log = log_with(&[("in", 1), ("out", 1)]);
    write(&log, &numbers("in"), spread(3, 1));
    let run = |call: fn(&String, &i64) -> Result<i64, BoxError>| {
        run_to_end(&log, calling(Calls::at_most(4), call), settings(None))
    };
    assert_says(&explain(&run(|_, _| panic!("a bug")).unwrap_err()), &["a call of ask: it panicked: a bug"]);
    let refused = run(|_, _| Err(Fault::fatal("refused").with_help("log in").into()));
    assert_says(&explain(&refused.unwrap_err()), &["refused / log in"]);
    run(|_, number| Ok(*number)).unwrap();
    assert_eq!(values(&log, &numbers("out")), [0, 1, 2]);
}

#[test]
fn a_slow_call_holds_up_no_commit_or_hand_over_and_input_waits_once_the_store_is_full() {
    static GATE: RwLock<()> = RwLock::new(());
    let (log, closed) = (log_with(&[("in", 1), ("out", 1)]), GATE.write().unwrap());
    write(&log, &numbers("in"), spread(1000, 10));
    let slow = calling(Calls::at_most(4), |_, _| Ok(GATE.read().map_or(-1, |_| -1)));
    let mut worker = Worker::join(prepare(&log, slow, settings(None)).unwrap(), "slow").unwrap();
    step_until(&mut worker, || committed(&log) >= 256);
    (0..100).for_each(|_| _ = worker.step().unwrap());
    worker.close().unwrap();
    assert_eq!(committed(&log), 256);

    drop(closed);
    run_to_end(&log, calling(Calls::at_most(4), |_, number| Ok(*number)), settings(None)).unwrap();
    let mut results = values(&log, &numbers("out"));
    results.sort_by_key(|number| number % 10);
    assert_eq!(results, Vec::from_iter(by_key(spread(1000, 10)).into_iter().map(|(_, number)| number)));
}

#[test]
fn a_record_that_is_undone_is_not_called_for_and_a_result_that_is_undone_is_not_asked_for_again() {
    static CALLED: AtomicI64 = AtomicI64::new(0);
    static OUTAGES: AtomicI64 = AtomicI64::new(2);
    let app = Topology::new();
    let input = app.stream(&numbers("in"));
    input
        .clone()
        .map_async("ask", Calls::at_most(4), |_, number| Ok(CALLED.fetch_add(*number, SeqCst) + number))
        .try_map(|key, sum| {
            if OUTAGES.fetch_sub(1, SeqCst) > 0 { Err(Fault::passing("away").into()) } else { Ok((key, sum)) }
        })
        .to(&numbers("out"));
    input
        .try_map(|key, number| if number == 10 { Err("bad".into()) } else { Ok((key, number)) })
        .to(&numbers("copy"));

    let mut job = settled(app, [1, 10, 100].map(|number| ("k".into(), number)).into());
    assert_eq!(values(job.log(), &numbers("out")), [1, 101]);
    assert_eq!((CALLED.load(SeqCst), job.take_dead_letters().unwrap().len()), (101, 1));
}

#[test]
fn at_the_end_of_the_input_a_window_waits_for_the_calls_in_front_of_it() {
    let app = Topology::new();
    let counts =
        app.stream(&numbers("in")).group_by_key().window(Tumbling::of(SECOND)).count("first").on_close();
    let asked = counts.with_value_codec(Int64).map_async("ask", Calls::at_most(2), |_, count| Ok(count * 10));
    let regrouped = asked.with_value_codec(Int64).group_by_key().window(Tumbling::of(SECOND));
    regrouped.count("second").on_close().map(|key, count| (key.key.key, count)).to(&numbers("out"));

    let mut job = settled(app, spread(3000, 3000));
    job.finish().unwrap();
    assert_eq!(
        (values(job.log(), &numbers("out")), job.take_dead_letters().unwrap().len()),
        (vec![1; 3000], 0)
    );
}

#[test]
fn limits_that_allow_no_call_are_a_mistake() {
    for limits in [
        Calls::at_most(0),
        Calls::at_most(usize::MAX),
        Calls::at_most(1).timeout(Duration::ZERO),
        Calls::at_most(1).attempts(0),
    ] {
        assert!(matches!(TestDriver::new(calling(limits, |_, _| Ok(0))), Err(Error::Topology(_))));
    }
    let job = settled(calling(Calls::at_most(1).timeout(Duration::MAX), |_, _| Ok(7)), spread(1, 1));
    assert_eq!(values(job.log(), &numbers("out")), [7]);
}

#[test]
fn each_result_is_written_once_and_in_order_under_crashes() {
    for seed in 0..60 {
        let topology = || {
            let (app, calls) = (Topology::new(), AtomicUsize::new(0));
            let flaky = move |_: &String, number: &i64| match (calls.fetch_add(1, SeqCst) % 7, number % 10) {
                (0, _) => Err(Fault::passing("away").into()),
                (_, 0) => Err("round".into()),
                _ => Ok(-number),
            };
            let first = app
                .stream(&numbers("in"))
                .map_async("first", Calls::at_most(4), flaky)
                .with_value_codec(Int64);
            first.map_async("second", Calls::at_most(4), |_, number| Ok(-number)).to(&numbers("out"));
            app
        };
        let (mut simulator, mut expected) = (Simulator::new(seed, topology).unwrap(), spread(200, 7));
        expected.iter().for_each(|(key, number)| simulator.pipe(&numbers("in"), key, *number).unwrap());
        simulator.settle().unwrap();
        expected.retain(|(_, number)| number % 10 != 0);
        assert_eq!(by_key(simulator.read(&numbers("out")).unwrap()), by_key(expected), "seed {seed}");
        assert_eq!(simulator.dead_letters().unwrap().len(), 20, "seed {seed}");
    }
}
