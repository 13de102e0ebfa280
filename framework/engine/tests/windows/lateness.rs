use tidemill_engine::log::Record;
use tidemill_engine::{DataDir, Embedded};

use super::*;

/// With a grace of 5 ms, the clock at which the first window of a record at 20 closes.
fn deadline(kind: Kind) -> i64 {
    match kind {
        Kind::Tumbling => 35,
        Kind::Hopping => 27,
        Kind::Sliding => 26,
        Kind::Sessions => 36,
    }
}

/// Leaves the wall clock where it is.
fn send_stamped(driver: &mut TestDriver, time: i64) {
    let record = Record { key: Some(b"a"), value: Some(b"x"), time: RecordTime(time), ..Record::default() };
    driver.pipe_record("in", &record).unwrap();
}

#[test]
fn a_record_is_late_from_the_millisecond_at_which_its_window_closes_even_after_a_restart() {
    for kind in KINDS {
        let mut driver = TestDriver::new(kind.topology(ms(5), Some(texts("late")))).unwrap();
        send(&mut driver, &[("clock", "", deadline(kind) - 1), ("a", "x", 20)]);
        assert_eq!((seen(&mut driver, "late"), seen(&mut driver, "finals")), (vec![], vec![]), "{kind:?}");
        send(&mut driver, &[("clock", "", deadline(kind))]);
        assert_eq!(
            seen(&mut driver, "finals").iter().filter(|it| it.starts_with("a ")).count(),
            1,
            "{kind:?}"
        );
        driver.restart().unwrap();
        send(&mut driver, &[("a", "y", 20)]);
        assert_eq!(seen(&mut driver, "late"), ["a = y @20"], "{kind:?}");
        assert_eq!(causes(&mut driver), NONE);
    }
}

#[test]
fn a_record_that_misses_some_hops_is_one_dead_letter_and_counts_in_the_others() {
    let mut driver = Kind::Hopping.driver(0);
    send(&mut driver, &[("clock", "", 26)]);
    seen(&mut driver, "updates");
    send(&mut driver, &[("a", "x", 21)]);
    assert_eq!(seen(&mut driver, "updates"), ["a 20..30 = x @21"]);
    assert_eq!(
        causes(&mut driver),
        [
            "it is late for joined: its time is 21, and with the clock at 26 its window from 12 to 22 has closed"
        ]
    );
}

#[test]
fn a_closed_window_stays_closed_when_the_next_run_has_more_grace() {
    for kind in KINDS {
        let directory = tempfile::tempdir().unwrap();
        let run = |grace, times: &[i64]| {
            let data = DataDir::open(directory.path(), 64 << 20).unwrap();
            let mut job = Embedded::open(kind.topology(ms(grace), None), &data).unwrap();
            let mut writer = job.writer(&texts("in")).unwrap();
            times.iter().for_each(|&time| writer.send(&"a".into(), &"x".into(), RecordTime(time)).unwrap());
            writer.flush().unwrap();
            job.settle().unwrap();
            let late =
                Vec::from_iter(job.take_dead_letters().unwrap().into_iter().map(|letter| letter.time.0));
            job.close().unwrap();
            late
        };
        assert_eq!(run(0, &[20, 100]).len(), 0);
        assert_eq!(run(1000, &[20, 70]), [20], "{kind:?}");
    }
}

#[test]
fn a_timestamp_far_in_the_future_closes_nothing() {
    for kind in KINDS {
        let mut driver = kind.driver(0);
        [1, 3_600_001, i64::MAX, 1].into_iter().for_each(|time| send_stamped(&mut driver, time));
        assert_eq!(seen(&mut driver, "finals"), NONE);
        assert!(seen(&mut driver, "updates").last().unwrap().ends_with("= xx @1"), "{kind:?}");
        let causes = causes(&mut driver);
        assert!(
            causes.len() == 2 && causes.iter().all(|cause| cause.contains("in the future")),
            "{causes:?}"
        );
    }
}

#[test]
fn windows_stop_at_both_ends_of_time() {
    const LAST: i64 = i64::MAX - 1;
    for (kind, grace) in KINDS.into_iter().flat_map(|kind| [(kind, Duration::ZERO), (kind, Duration::MAX)]) {
        let app = kind.topology(grace, None);
        app.tolerate_future(Duration::MAX);
        let mut driver = TestDriver::new(app).unwrap();
        [0, LAST].into_iter().for_each(|time| send_stamped(&mut driver, time));
        assert_eq!(causes(&mut driver), NONE, "{kind:?}");
        send_stamped(&mut driver, i64::MAX);
        assert!(causes(&mut driver)[0].contains("in the future"));
        driver.finish().unwrap();

        let starts = match kind {
            Kind::Tumbling => vec![0, LAST - 6],
            Kind::Hopping => vec![0, LAST - 6, LAST - 2],
            Kind::Sliding => vec![0, LAST - 10],
            Kind::Sessions => vec![0, LAST],
        };
        let size = if kind == Kind::Sessions { 0 } else { 10 };
        let expected =
            starts.iter().map(|start| (format!("a {start}..{}", start.saturating_add(size)), "x".into()));
        assert_eq!(driver.read(&texts("finals")).unwrap(), Vec::from_iter(expected), "{kind:?}");
    }
}

#[test]
fn windows_that_make_no_sense_are_refused_by_name() {
    let of = |windows: tidemill_engine::Windows| {
        refusal(|app| drop(app.stream(&texts("in")).group_by_key().window(windows).count("rate")))
    };
    let short = "the windows of rate are shorter than 1 ms";
    assert!(of(Tumbling::of(Duration::from_micros(999)).into()).contains(short));
    assert!(of(Sliding::of(ms(0)).into()).contains(short));
    assert!(of(Hopping::of(ms(5), ms(0)).into()).contains("the windows of rate advance by 0 ms"));
    assert!(of(Hopping::of(ms(5), ms(6)).into()).contains("from 1 ms to their size, 5 ms"));
}
