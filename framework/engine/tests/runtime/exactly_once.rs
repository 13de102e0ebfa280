use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use tidemill_api::Fault;
use tidemill_engine::log::{Offset, TopicPartition};
use tidemill_engine::{ManualClock, Step, Worker};

use super::*;
use crate::faulty_log::FaultyLog;

fn by_key(sums: impl IntoIterator<Item = (String, i64)>) -> BTreeMap<String, Vec<i64>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    sums.into_iter().for_each(|(key, sum)| grouped.entry(key).or_default().push(sum));
    grouped
}

#[test]
fn nothing_is_lost_or_doubled_through_failed_commits_crashes_and_rebalances() {
    for seed in 0..150 {
        let (mut random, log, clock) =
            (fastrand::Rng::with_seed(seed), log_with(3), Arc::new(ManualClock::default()));
        let faulty = Arc::new(FaultyLog { log: log.clone(), random: Mutex::new(random.fork()) });
        let job =
            Job::prepare(summing(Int64, Int64), JobSettings::new("app"), faulty, clock.clone()).unwrap();
        let join = |index: usize| Some(Worker::join(job.clone(), &index.to_string()).unwrap());
        let mut workers = [join(0), None, None];
        let (mut totals, mut expected, mut bad) = (BTreeMap::new(), Vec::new(), 0);
        append_number(&log, 0, "proof of the format", 0);
        expected.push(("proof of the format".to_owned(), 0));

        for turn in 0..1500 {
            let index = random.usize(..workers.len());
            match if turn < 600 { random.u8(..100) } else { u8::MAX } {
                0..30 => {
                    let (key, number) = (random.u32(..12), random.i64(1..1000));
                    append_number(&log, key % 3, &key.to_string(), number);
                    let total = totals.entry(key).or_insert(0);
                    *total += number;
                    expected.push((key.to_string(), *total));
                }
                30..33 => {
                    append(&log, "in", random.u32(..3), "bad", Some(b"?"));
                    bad += 1;
                }
                33..35 => workers[index] = join(index),
                35 if index > 0 => {
                    workers[index].take().into_iter().for_each(|worker| worker.close().unwrap())
                }
                _ => {
                    workers[index].iter_mut().for_each(|worker| _ = worker.step().unwrap());
                    clock.advance(Duration::from_millis(random.u64(..30)));
                }
            }
        }
        assert_eq!(by_key(read_sums(&log)), by_key(expected), "seed {seed}");
        assert_eq!(dead_letter_count(&log), bad, "seed {seed}");
    }
}

#[test]
fn stopping_at_the_end_covers_forwarded_records_and_then_deletes_them() {
    let log = log_with(4);
    (0..400).for_each(|number| append_number(&log, number % 4, &(number % 8).to_string(), 1));
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    assert_eq!(by_key(read_sums(&log)), (0..8).map(|key| (key.to_string(), (1..=50).collect())).collect());

    let detour: Vec<_> = TopicInfo::new("app-by-key-repartition", 4).all_partitions().collect();
    let held = log.offsets(&detour).unwrap();
    assert!(
        held.iter().any(|held| held.end > Offset(0)) && held.iter().all(|held| held.is_empty()),
        "{held:?}"
    );
}

#[test]
fn a_commit_writes_each_changed_key_once() {
    let (log, clock) = (log_with(1), Arc::new(ManualClock::default()));
    (0..100).for_each(|number| append_number(&log, 0, &(number % 2).to_string(), 1));
    let job =
        Job::prepare(summing(Int64, Int64), JobSettings::new("app"), Arc::new(log.clone()), clock).unwrap();
    let mut worker = Worker::join(job, "one").unwrap();
    while worker.step().unwrap() == Step::Busy {}
    assert_eq!(read_sums(&log), [], "nothing shows before the commit");
    worker.close().unwrap();
    assert_eq!(read_all(&log, "app-totals-changelog", |record| sums().decode(record).unwrap().1), [50, 50]);
}

#[test]
fn a_fatal_fault_stops_the_job_exactly_in_front_of_its_record() {
    let log = log_with(1);
    [1, 2, -1, 3].into_iter().for_each(|number| append_number(&log, 0, "k", number));
    let app = Topology::new();
    app.stream(&Topic::new("in", Utf8, Int64))
        .try_map(
            |key, number| if number < 0 { Err(Fault::fatal("negative").into()) } else { Ok((key, number)) },
        )
        .to(&sums());
    assert_eq!(run_to_end(&log, app).unwrap_err().to_string(), "in partition 0, offset 2: negative");
    assert_eq!(read_sums(&log), [("k".into(), 1), ("k".into(), 2)]);
    let input = TopicPartition { topic: "in".into(), partition: Partition(0) };
    assert_eq!(log.checkpoints(&[input]).unwrap()[0].as_ref().unwrap().offset, Offset(2));
}

#[test]
fn a_panic_stops_the_job_and_commits_nothing_of_its_record() {
    let log = log_with(1);
    append_number(&log, 0, "k", 1);
    let app = Topology::new();
    let stream = app.stream(&Topic::new("in", Utf8, Int64));
    stream.clone().to(&sums());
    drop(stream.filter(|_, _| panic!("a bug in user code")));
    assert!(run_to_end(&log, app).unwrap_err().to_string().contains("panicked"));
    assert_eq!(read_sums(&log), []);
}
