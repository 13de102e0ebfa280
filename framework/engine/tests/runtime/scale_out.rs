//! Tasks that move between instances.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tidemill_engine::{Standby, Step, Worker};

use super::*;
use crate::machine::*;

fn follow(standby: &mut Standby) {
    while standby.step().unwrap() == Step::Busy {}
}

#[test]
fn a_standby_takes_over_by_replaying_only_what_it_has_not_seen() {
    let log = log_with(1);
    let first = Machine::on(&log);
    let second = first.neighbour();
    let (mut active, job) = (Worker::join(first.job(), "a").unwrap(), second.job());
    let (mut heir, mut standby) = (Worker::join(job.clone(), "b").unwrap(), Standby::new(job).unwrap());
    add(&log, 0..500, 1, 1);
    first.settle(&mut [&mut active, &mut heir]);
    follow(&mut standby);
    assert_eq!(second.replayed(), 500);

    add(&log, 0..20, 1, 1);
    first.settle(&mut [&mut active]);
    drop(active);
    log.expire("a");
    add(&log, 20..500, 1, 1);
    while !matches!(heir.step().unwrap(), Step::Idle(_)) {
        // It may read the tail itself before it gives way, but nobody reads anything twice.
        standby.step().unwrap();
        second.clock.advance(Duration::from_millis(1));
    }
    second.settle(&mut [&mut heir]);
    assert_eq!(second.replayed(), 20);
    assert_sums(&log, 500, &[1, 2]);
}

#[test]
fn a_task_that_comes_back_sees_what_others_did_meanwhile() {
    let log = log_with(1);
    let home = Machine::on(&log);
    let (job, away) = (home.job(), home.neighbour());
    let (mut worker, mut standby) = (Worker::join(job.clone(), "b").unwrap(), Standby::new(job).unwrap());
    add(&log, 0..50, 1, 1);
    home.settle(&mut [&mut worker]);

    let mut visitor = Worker::join(away.job(), "a").unwrap();
    home.settle(&mut [&mut worker, &mut visitor]);
    add(&log, 0..50, 1, 1);
    home.settle(&mut [&mut visitor]);
    home.clock.advance(Duration::from_secs(10));
    follow(&mut standby);
    assert_eq!((home.replayed(), away.replayed()), (50, 50));

    visitor.close().unwrap();
    standby.close().unwrap();
    add(&log, 0..50, 1, 1);
    home.settle(&mut [&mut worker]);
    assert_sums(&log, 50, &[1, 2, 3]);
    assert_eq!(home.replayed(), 0);
}

/// Two partitions with 5000 keys each in the changelog, and one more round in the input.
fn long_changelogs() -> (MemoryLog, Machine) {
    let log = log_with(2);
    add(&log, 0..10_000, 2, 1);
    Machine::on(&log).run();
    add(&log, 0..10_000, 2, 1);
    let machine = Machine::on(&log);
    (log, machine)
}

fn start_restoring(machine: &Machine, worker: &mut Worker) -> usize {
    loop {
        worker.step().unwrap();
        match machine.replayed() {
            0 => std::thread::yield_now(),
            some => return some,
        }
    }
}

#[test]
fn a_restore_that_is_stopped_half_way_goes_on_from_there() {
    let (log, machine) = long_changelogs();
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    let first_part = start_restoring(&machine, &mut worker);
    worker.close().unwrap();
    assert!(first_part < 5000);
    assert_sums(&log, 10_000, &[1]);

    machine.run();
    assert_eq!(machine.replayed(), 10_000 - first_part);
    assert_sums(&log, 10_000, &[1, 2]);
}

#[test]
fn a_rebalance_during_a_restore_leaves_no_task_behind() {
    let (log, machine) = long_changelogs();
    let mut first = Worker::join(machine.job(), "a").unwrap();
    start_restoring(&machine, &mut first);
    let other = machine.neighbour();
    let mut second = Worker::join(other.job(), "b").unwrap();
    machine.settle(&mut [&mut first, &mut second]);
    assert_sums(&log, 10_000, &[1, 2]);
    assert_eq!(other.replayed(), 5000);
}

#[test]
fn running_tasks_go_on_while_a_new_one_is_opened_and_restored() {
    let (log, machine) = long_changelogs();
    let other = machine.neighbour();
    let (mut stays, mut leaves) =
        (Worker::join(machine.job(), "a").unwrap(), Worker::join(other.job(), "b").unwrap());
    machine.settle(&mut [&mut stays, &mut leaves]);
    leaves.close().unwrap();
    machine.replayed();

    let mut results = 0;
    let mut answers = |worker: &mut Worker| {
        append_number(&log, 0, "probe", 1);
        worker.step().unwrap();
        worker.commit().unwrap();
        results += 1;
        assert_eq!(read_sums(&log).last(), Some(&("probe".to_owned(), results)));
    };
    let held_up = machine.log.gate.lock().unwrap();
    (0..3).for_each(|_| answers(&mut stays));
    assert_eq!(machine.replayed(), 0);
    drop(held_up);

    let mut slices = Vec::new();
    while slices.iter().sum::<usize>() < 5000 {
        answers(&mut stays);
        slices.extend(Some(machine.replayed()).filter(|&records| records > 0));
    }
    assert!(slices.len() >= 4, "{slices:?}");
}

#[test]
fn what_was_found_for_a_task_is_not_used_once_another_instance_has_had_it() {
    let log = log_with(1);
    let machine = Machine::on(&log);
    add(&log, 0..50, 1, 1);
    let mut slow = Worker::join(machine.job(), "b").unwrap();
    let held_up = machine.log.gate.lock().unwrap();
    slow.step().unwrap();
    std::thread::sleep(Duration::from_millis(50));

    log.expire("b");
    machine.neighbour().run();
    slow.step().unwrap();
    drop(held_up);
    add(&log, 0..50, 1, 1);
    machine.settle(&mut [&mut slow]);
    assert_sums(&log, 50, &[1, 2]);
}

#[test]
fn a_restore_that_is_short_of_the_end_warns_and_ends_by_position_alone() {
    let (log, messages) = (log_with(1), tempfile::NamedTempFile::new().unwrap());
    let logger = tracing_subscriber::fmt().with_writer(Arc::new(messages.reopen().unwrap())).finish();
    let _logging = tracing::subscriber::set_default(logger);
    add(&log, 0..50, 1, 1);
    Machine::on(&log).run();
    add(&log, 0..50, 1, 1);

    let machine = Machine::on(&log);
    machine.log.empty_tail[0].store(1, Ordering::Relaxed);
    let mut worker = Worker::join(machine.job(), "a").unwrap();
    machine.settle(&mut [&mut worker]);
    machine.clock.advance(Duration::from_secs(30));
    machine.settle(&mut [&mut worker]);
    assert_sums(&log, 50, &[1]);
    assert!(std::fs::read_to_string(&messages).unwrap().contains("has not moved past offset 50"));

    machine.log.empty_tail[1].store(1, Ordering::Relaxed);
    machine.settle(&mut [&mut worker]);
    assert_sums(&log, 50, &[1, 2]);
}
