//! A topology on a directory.

use std::fs;

use tidemill_api::KeyValueStore;
use tidemill_api::codecs::{Int64, Utf8};
use tidemill_engine::{DataDir, Embedded, Error, Topic, Topology};

use super::*;

const JOB_MEMORY: usize = 64 << 20;

fn topic(name: &str) -> Topic<String, i64> {
    Topic::new(name, Utf8, Int64)
}

fn summing() -> Topology {
    let app = Topology::new();
    let sums = app.store("sums", Utf8, Int64);
    app.stream(&topic("in"))
        .process([sums.id()], move |context, key, number| {
            let sums = context.store(sums)?;
            let sum = sums.get(&key)?.unwrap_or(&0) + number;
            sums.put(&key, sum)?;
            context.forward(key, sum);
            Ok(())
        })
        .to(&topic("out"));
    app
}

/// Adds the number, and returns all sums that the log holds.
fn add(job: &mut Embedded, number: i64) -> Vec<i64> {
    let (mut writer, mut sums) = (job.writer(&topic("in")).unwrap(), Vec::new());
    writer.send(&"key".into(), &number, RecordTime(0)).unwrap();
    writer.flush().unwrap();
    job.settle().unwrap();
    let collect = |record: Record<'_>| {
        sums.push(topic("out").decode(&record).unwrap().1);
        Ok::<_, Error>(())
    };
    job.read("out", Offset(0), collect).unwrap();
    sums
}

#[test]
fn a_job_carries_on_after_a_close_or_a_crash_and_keeps_its_topics() {
    let place = tempfile::tempdir().unwrap();
    let open = || Embedded::open(summing(), &DataDir::open(&place, JOB_MEMORY).unwrap()).unwrap();
    let mut job = open();
    assert_eq!(add(&mut job, 1), [1]);
    job.close().unwrap();
    assert_eq!(add(&mut open(), 10), [1, 11]);
    let mut job = open();
    assert_eq!(add(&mut job, 100), [1, 11, 111]);
    assert_eq!(held(job.log(), &at("in", 0)), 0..3);
    job.trim_inputs().unwrap();
    assert_eq!(held(job.log(), &at("in", 0)), 3..3);
}

#[test]
fn a_draft_that_is_not_kept_leaves_nothing_in_the_log_or_the_stores() {
    let place = tempfile::tempdir().unwrap();
    for (number, keep, sums) in [(1, true, &[1][..]), (10, false, &[1, 11]), (100, true, &[1, 101])] {
        let directory = DataDir::draft(&place, JOB_MEMORY).unwrap();
        let mut job = Embedded::open(summing(), &directory).unwrap();
        assert_eq!(add(&mut job, number), sums);
        job.close().unwrap();
        if keep {
            directory.keep().unwrap();
        }
    }
}

#[test]
fn stores_without_a_log_are_left_alone() {
    let place = tempfile::tempdir().unwrap();
    fs::create_dir(place.path().join("stores")).unwrap();
    let error = DataDir::open(&place, JOB_MEMORY).unwrap_err();
    assert!(error.to_string().ends_with("holds other files, and no log"), "{error}");
    assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
}

#[test]
fn a_one_off_job_keeps_neither_input_nor_changelog() {
    let mut job = Embedded::start(summing()).unwrap();
    add(&mut job, 1);
    assert_eq!(add(&mut job, 10), [1, 11]);
    assert_eq!(held(job.log(), &at("in", 0)), 2..2);
    assert_eq!(held(job.log(), &at("embedded-sums-changelog", 0)), 2..2);
}
