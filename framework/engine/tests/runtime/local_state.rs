//! What is kept in the state directory, and when that is not trusted.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tidemill_engine::log::Offset;
use tidemill_engine::{Step, Worker};

use super::*;
use crate::machine::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A machine that has summed one round of 100 keys and stopped.
fn after_one_round() -> (MemoryLog, Machine) {
    let log = log_with(1);
    let machine = Machine::on(&log);
    add(&log, 0..100, 1, 1);
    machine.run();
    (log, machine)
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn after_a_clean_stop_nothing_is_replayed_and_after_a_crash_only_the_tail() {
    let (log, machine) = after_one_round();
    add(&log, 0..10, 1, 1);
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    assert_eq!(machine.replayed(), 0);
    drop(worker);

    add(&log, 10..100, 1, 1);
    machine.run();
    assert_eq!(machine.replayed(), 10);
    assert_sums(&log, 100, &[1, 2]);
}

#[test]
fn uncommitted_changes_do_not_reach_the_disk_when_a_save_is_due() {
    let (log, machine) = after_one_round();
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    add(&log, 0..100, 1, 1);
    machine.settle(&mut [&mut worker]);

    // Expiring the session makes the commit fail that would come before the save.
    add(&log, 0..100, 1, 1);
    machine.clock.advance(Duration::from_secs(600));
    assert_eq!(worker.step().unwrap(), Step::Busy);
    log.expire("a");
    worker.close().unwrap();
    assert_sums(&log, 100, &[1, 2]);

    machine.run();
    assert_sums(&log, 100, &[1, 2, 3]);
    assert_eq!(machine.job().audit_state().unwrap(), 100);
}

#[test]
fn state_far_larger_than_memory_is_read_back_from_disk() {
    let log = log_with(2);
    let machine = Machine { memory: 256 << 10, ..Machine::on(&log) };
    (0..3).for_each(|_| add(&log, 0..10_000, 2, 1));
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    drop(worker);
    assert_sums(&log, 10_000, &[1, 2, 3]);
    assert_eq!(machine.job().audit_state().unwrap(), 10_000);
}

#[test]
fn without_its_directory_the_whole_changelog_is_replayed() {
    let (log, machine) = after_one_round();
    fs::remove_dir_all(machine.dir.path()).unwrap();
    add(&log, 0..100, 1, 1);
    machine.run();
    assert_eq!(machine.replayed(), 100);
    assert_sums(&log, 100, &[1, 2]);
}

#[test]
fn a_directory_that_is_deleted_under_a_running_job_is_rebuilt() {
    let (log, machine) = after_one_round();
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    fs::remove_dir_all(machine.dir.path()).unwrap();
    for _ in 0..3 {
        add(&log, 0..100, 1, 1);
        machine.settle(&mut [&mut worker]);
        machine.clock.advance(Duration::from_secs(600));
        machine.settle(&mut [&mut worker]);
    }
    worker.close().unwrap();
    assert_sums(&log, 100, &[1, 2, 3, 4]);
    machine.run();
    assert_eq!(machine.job().audit_state().unwrap(), 100);
}

#[test]
fn any_file_may_be_damaged_cut_short_or_missing() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rebuilds = 0;
    for round in 0..120 {
        let (log, machine) = after_one_round();
        let mut files = files(&machine.dir.path().join(CHANGELOG));
        files.sort();
        let file = &files[round % files.len()];
        let mut bytes = fs::read(file).unwrap();
        let place = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => fs::remove_file(file).unwrap(),
            1 => fs::write(file, &bytes[..place]).unwrap(),
            _ => {
                bytes[place] ^= 1 << random.u8(..8);
                fs::write(file, bytes).unwrap();
            }
        }
        add(&log, 0..100, 1, 1);
        machine.run();
        assert_sums(&log, 100, &[1, 2]);
        rebuilds += usize::from(machine.replayed() > 0);
    }
    assert!(rebuilds > 40, "{rebuilds}");
}

#[test]
fn the_state_of_another_log_is_not_used() {
    let (_, elsewhere) = after_one_round();
    let log = log_with(1);
    add(&log, 0..100, 1, 5);
    Machine::on(&log).run();

    add(&log, 0..100, 1, 5);
    Machine { dir: elsewhere.dir, ..Machine::on(&log) }.run();
    assert_sums(&log, 100, &[5, 10]);
}

#[test]
fn state_from_before_the_start_of_the_changelog_is_not_used() {
    let (log, machine) = after_one_round();
    add(&log, 0..100, 1, 0);
    machine.neighbour().run();
    // All keys are deleted, and so the changelog can be emptied.
    let changelog = TopicInfo::new(CHANGELOG, 1).partition(Partition(0));
    log.trim(&[(changelog, Offset(200))]).unwrap();

    add(&log, 0..100, 1, 7);
    machine.run();
    assert_sums(&log, 100, &[1, 1, 7]);
}

#[test]
fn state_older_than_the_tombstones_does_not_bring_deleted_keys_back() {
    let (log, machine) = after_one_round();
    let other = machine.neighbour();
    add(&log, 0..100, 1, 0);
    other.run();
    machine.clock.advance(2 * DAY);
    for _ in 0..4 {
        add(&log, 100..3000, 1, 1);
        other.run();
    }
    let tombstones = read_all(&log, CHANGELOG, |record| record.value.is_none());
    assert!(!tombstones.contains(&true), "compaction should have dropped them");

    append_number(&log, 0, "0", 7);
    machine.run();
    assert_eq!(by_key(read_sums(&log))["0"], [1, 1, 7]);
}

#[test]
fn a_job_that_idles_for_days_keeps_its_offsets_and_its_state_fresh() {
    let (_, machine) = after_one_round();
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    machine.log.commits.lock().unwrap().clear();
    for _ in 0..48 {
        machine.clock.advance(DAY / 24);
        machine.settle(&mut [&mut worker]);
    }
    let input = TopicInfo::new("in", 1).partition(Partition(0));
    assert_eq!(*machine.log.commits.lock().unwrap(), vec![[input]; 48]);
    worker.close().unwrap();
    machine.run();
    assert_eq!(machine.replayed(), 0);
}

#[test]
fn a_directory_serves_one_job_at_a_time() {
    let machine = Machine::on(&log_with(1));
    let _running = machine.job();
    let refusal = machine.prepare(totalling()).err().unwrap().to_string();
    assert!(refusal.starts_with("another job is using the state directory"), "{refusal}");
}

#[test]
fn state_that_cannot_be_written_stops_the_job_and_nothing_is_lost() {
    let log = log_with(1);
    let machine = Machine::on(&log);
    let obstacle = machine.dir.path().join(CHANGELOG);
    add(&log, 0..100, 1, 1);
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    fs::write(&obstacle, "").unwrap();
    let error = worker.close().unwrap_err().to_string();
    assert!(error.starts_with("cannot write the state in"), "{error}");

    fs::remove_file(obstacle).unwrap();
    add(&log, 0..100, 1, 1);
    machine.run();
    assert_sums(&log, 100, &[1, 2]);
}
