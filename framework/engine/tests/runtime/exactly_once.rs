use tidemill_api::Fault;
use tidemill_engine::log::{Applicant, Checkpoint, Offset, TopicPartition};
use tidemill_engine::{ManualClock, Step, Worker};

use super::*;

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
    while !matches!(worker.step().unwrap(), Step::Idle(_)) {}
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

#[test]
fn records_that_a_successor_has_finished_and_deleted_are_not_taken_for_lost() {
    for has_successor in [true, false] {
        let (log, clock) = (log_with(1), Arc::new(ManualClock::default()));
        let job = Job::prepare(machine::totalling(), JobSettings::new("app"), Arc::new(log.clone()), clock);
        let mut worker = Worker::join(job.unwrap(), "frozen").unwrap();
        worker.work_until_idle().unwrap();

        append_number(&log, 0, "k", 1);
        let input = TopicPartition { topic: "in".into(), partition: Partition(0) };
        if has_successor {
            let applicant = Applicant { name: "successor", anchors: &[], outputs: &[], memory: 0 };
            let mut successor = log.join(&applicant).unwrap();
            while successor.poll().unwrap().is_some() {}
            successor
                .commit(&[(input.clone(), Checkpoint { offset: Offset(1), note: String::new() })])
                .unwrap();
        }
        log.trim(&[(input, Offset(1))]).unwrap();
        assert_eq!(worker.step().is_ok(), has_successor);
    }
}
