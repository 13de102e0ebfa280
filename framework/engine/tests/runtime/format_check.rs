use std::time::Duration;

use tidemill_engine::{ManualClock, Step, Worker};

use super::*;

fn committed_offsets(log: &MemoryLog, partitions: u32) -> u64 {
    let inputs: Vec<_> = TopicInfo::new("in", partitions).all_partitions().collect();
    log.checkpoints(&inputs).unwrap().into_iter().flatten().map(|checkpoint| checkpoint.offset.0).sum()
}

#[test]
fn a_backlog_in_another_format_stops_the_job_with_nothing_consumed() {
    for records in [1, 1000] {
        let log = log_with(2);
        (0..records).for_each(|number| append_number(&log, number % 2, "k", 1));
        let error = run_to_end(&log, summing(Flipped, Int64)).unwrap_err();
        assert!(
            matches!(error, Error::WrongFormat { failures, .. } if failures == records.min(200) as usize),
            "{error}"
        );
        assert_eq!((committed_offsets(&log, 2), dead_letter_count(&log)), (0, 0));

        run_to_end(&log, summing(Int64, Int64)).unwrap();
        assert_eq!(read_sums(&log).len(), records as usize);
    }
}

#[test]
fn one_good_record_on_any_partition_shows_that_the_others_are_bad() {
    let log = log_with(2);
    (0..500).for_each(|_| append(&log, "in", 0, "k", Some(b"?")));
    append(&log, "in", 1, "k", Some(b"?"));
    append_number(&log, 1, "k", 1);
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    assert_eq!((read_sums(&log).len(), dead_letter_count(&log)), (1, 501));
}

#[test]
fn a_proven_format_stays_proven_but_a_changed_one_is_checked_again() {
    let log = log_with(1);
    append_number(&log, 0, "k", 1);
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    (0..500).for_each(|_| append(&log, "in", 0, "k", Some(b"?")));
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    assert_eq!(dead_letter_count(&log), 500);

    append_number(&log, 0, "k", 1);
    assert!(matches!(run_to_end(&log, summing(Flipped, Int64)), Err(Error::WrongFormat { .. })));
}

#[test]
fn a_tombstone_proves_no_format() {
    let log = log_with(1);
    append(&log, "in", 0, "k", None);
    run_to_end(&log, summing(Flipped, Int64)).unwrap();
    append_number(&log, 0, "k", 1);
    assert!(matches!(run_to_end(&log, summing(Flipped, Int64)), Err(Error::WrongFormat { .. })));
}

#[test]
fn bad_records_that_come_live_wait_for_a_good_one_or_for_the_hundredth() {
    for good_one_comes in [true, false] {
        let (log, clock) = (log_with(1), Arc::new(ManualClock::default()));
        let job = Job::prepare(
            summing(Int64, Int64),
            JobSettings::new("app"),
            Arc::new(log.clone()),
            clock.clone(),
        );
        let mut worker = Worker::join(job.unwrap(), "one").unwrap();
        let mut run = || {
            clock.advance(Duration::from_secs(10));
            while !matches!(worker.step()?, Step::Idle(_)) {}
            worker.commit()
        };
        (0..99).for_each(|_| append(&log, "in", 0, "k", Some(b"?")));
        assert!(!run().unwrap());

        if good_one_comes {
            append_number(&log, 0, "k", 1);
            run().unwrap();
            assert_eq!((read_sums(&log).len(), dead_letter_count(&log)), (1, 99));
        } else {
            append(&log, "in", 0, "k", Some(b"?"));
            assert!(matches!(run(), Err(Error::WrongFormat { failures: 100, .. })));
            assert_eq!(committed_offsets(&log, 1), 0);
        }
    }
}
