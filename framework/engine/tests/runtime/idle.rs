//! When windows close without a record to move the time.

use std::time::Duration;

use tidemill_engine::log::RecordTime;
use tidemill_engine::{DataDir, Embedded, ManualClock, Stream, TestDriver, Tumbling, Worker};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn numbers() -> Topic<String, i64> {
    Topic::new("in", Utf8, Int64)
}

fn summed<'t>(stream: Stream<'t, String, i64>, name: &str, size: Duration) -> Stream<'t, String, i64> {
    let sums = stream.group_by_key().window(Tumbling::of(size)).reduce(name, |sum, number| sum + number);
    sums.on_close().select_key(|at, _| at.key.clone()).with_key_codec(Utf8)
}

/// Sums for each minute, of keys that have been repartitioned.
fn by_minute(idle: Option<Duration>) -> Topology {
    let app = Topology::new();
    idle.inspect(|&idle| app.close_when_idle(idle));
    summed(app.stream(&numbers()).repartition("moved", Utf8, Int64), "minutes", 60 * SECOND).to(&sums());
    app
}

#[test]
fn by_default_silence_closes_nothing() {
    let mut driver = TestDriver::with_partitions(by_minute(None), 4).unwrap();
    driver.pipe(&numbers(), "a", 1).unwrap();
    driver.advance(100_000 * SECOND).unwrap();
    assert_eq!(driver.read(&sums()).unwrap(), []);
}

#[test]
fn on_idle_input_a_window_closes_when_the_wall_clock_has_taken_time_to_its_end() {
    let mut driver = TestDriver::with_partitions(by_minute(Some(5 * SECOND)), 4).unwrap();
    driver.advance(1000 * SECOND).unwrap();
    driver.pipe_at(&numbers(), "a", 1, RecordTime(20_000)).unwrap();
    driver.advance(39 * SECOND).unwrap();
    assert_eq!(driver.read(&sums()).unwrap(), []);
    driver.advance(SECOND).unwrap();
    assert_eq!(driver.read(&sums()).unwrap(), [("a".into(), 1)]);

    driver.restart().unwrap();
    driver.pipe_at(&numbers(), "a", 2, RecordTime(30_000)).unwrap();
    assert!(driver.dead_letters().unwrap()[0].cause.contains("late"));
}

#[test]
fn a_short_silence_closes_nothing_however_near_the_end_is() {
    let mut driver = TestDriver::new(by_minute(Some(5 * SECOND))).unwrap();
    driver.pipe_at(&numbers(), "a", 1, RecordTime(59_999)).unwrap();
    driver.advance(4 * SECOND).unwrap();
    driver.pipe_at(&numbers(), "a", 2, RecordTime(59_999)).unwrap();
    driver.advance(4 * SECOND).unwrap();
    assert_eq!(driver.read(&sums()).unwrap(), []);
    driver.advance(SECOND).unwrap();
    assert_eq!(driver.read(&sums()).unwrap(), [("a".into(), 3)]);
}

#[test]
fn input_is_not_idle_while_a_stalled_worker_has_records_to_send() {
    let (log, clock) = (log_with(4), Arc::new(ManualClock::default()));
    let join = |name| {
        let topology = by_minute(Some(SECOND));
        let job = Job::prepare(topology, JobSettings::new("app"), Arc::new(log.clone()), clock.clone());
        Worker::join(job.unwrap(), name).unwrap()
    };
    let mut workers = [join("a"), join("b")];
    let keys: Vec<_> = (0..20).map(|key| key.to_string()).collect();
    let send = || {
        let everywhere = keys.iter().flat_map(|key| (0..4).map(move |partition| (partition, key)));
        everywhere.for_each(|(partition, key)| append_number(&log, partition, key, 1));
    };
    let work = |workers: &mut [Worker], seconds| {
        for _ in 0..4 {
            workers.iter_mut().for_each(|worker| worker.work_until_idle().unwrap());
            clock.advance(seconds * SECOND);
        }
    };
    send();
    work(&mut workers, 0);
    send();
    work(&mut workers[..1], 100);
    assert_eq!(read_sums(&log), []);
    work(&mut workers, 100);
    assert_eq!(by_key(read_sums(&log)), keys.iter().map(|key| (key.clone(), vec![8])).collect());
    assert_eq!(dead_letter_count(&log), 0);
}

/// Seconds into minutes in one task, and those into hours in another.
fn rolled_up() -> Topology {
    let app = Topology::new();
    let seconds =
        app.stream(&numbers()).group_by_key().window(Tumbling::of(SECOND)).count("seconds").on_close();
    let minutes =
        seconds.group_by_key().window(Tumbling::of(60 * SECOND)).reduce("minutes", |sum, count| sum + count);
    let minutes = minutes.on_close().select_key(|_, _| "all".to_owned()).with_key_codec(Utf8);
    summed(minutes, "hours", 3600 * SECOND).to(&sums());
    app
}

fn count_to_the_end(job: &mut Embedded) -> Vec<i64> {
    let mut writer = job.writer(&numbers()).unwrap();
    (0..3000).for_each(|key| writer.send(&key.to_string(), &1, RecordTime(5)).unwrap());
    writer.flush().unwrap();
    job.finish().unwrap();
    assert_eq!(job.take_dead_letters().unwrap(), []);
    let mut counts = Vec::new();
    let each = |record: Record<'_>| {
        counts.push(sums().decode(&record).unwrap().1);
        Ok::<_, Error>(())
    };
    job.take("out", each).unwrap();
    counts
}

#[test]
fn the_end_of_a_one_off_run_closes_all_windows_upstream_first() {
    assert_eq!(count_to_the_end(&mut Embedded::start(rolled_up()).unwrap()), [3000]);
}

#[test]
fn the_end_of_a_run_that_keeps_its_state_closes_nothing() {
    let directory = tempfile::TempDir::new().unwrap();
    let directory = DataDir::open(directory.path(), JobSettings::DEFAULT_MEMORY).unwrap();
    assert_eq!(count_to_the_end(&mut Embedded::open(rolled_up(), &directory).unwrap()), [0_i64; 0]);

    let log = log_with(4);
    append_number(&log, 0, "a", 1);
    run_to_end(&log, by_minute(None)).unwrap();
    assert_eq!(read_sums(&log), []);
}
