//! Stores as processors see them: odd keys, scans and expiry, on disk and in the cache.

use std::ops::Bound;
use std::time::Duration;

use tidemill_api::{Fault, OrderedStore};
use tidemill_engine::{Step, TestDriver, Worker};

use super::*;
use crate::machine::*;

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

/// Short ones that are prefixes of each other, and long ones that differ only past any limit of the disk.
fn random_key(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut key = vec![1; [0, 0, 0, 15, 4095, 70_000][random.usize(..6)]];
    key.extend((0..random.usize(..3)).map(|_| [0, 1, 255][random.usize(..3)]));
    key
}

fn from_both_ends(
    mut scan: impl DoubleEndedIterator<Item = Result<(Vec<u8>, Vec<u8>), Fault>>,
    random: &mut fastrand::Rng,
) -> Pairs {
    let backwards = random.u8(..3);
    std::iter::from_fn(|| if random.u8(..2) < backwards { scan.next_back() } else { scan.next() })
        .map(Result::unwrap)
        .collect()
}

/// Does what a seed says, and returns a digest of all that it has seen.
fn exercise(store: &mut impl OrderedStore<Vec<u8>, Vec<u8>>, seed: i64) -> i64 {
    let (random, mut seen) = (&mut fastrand::Rng::with_seed(seed as u64), Pairs::new());
    for _ in 0..4 {
        let key = random_key(random);
        match random.u8(..8) {
            0..3 => store.put(&key, vec![random.u8(..); random.usize(..3)]).unwrap(),
            3 => store.delete(&key).unwrap(),
            4 | 5 => seen.extend(store.get(&key).unwrap().map(|value| (vec![], value.clone()))),
            6 => seen.extend(from_both_ends(store.prefix(&key).unwrap(), random)),
            _ => {
                let [start, end] = [key, random_key(random)].map(|key| match random.u8(..3) {
                    0 => Bound::Included(key),
                    1 => Bound::Excluded(key),
                    _ => Bound::Unbounded,
                });
                seen.extend(from_both_ends(store.range((start, end)).unwrap(), random));
            }
        }
    }
    std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), seen)
        as i64
}

#[test]
fn reads_and_scans_agree_with_an_ordered_map_through_undo_eviction_and_restarts() {
    let exercising = || {
        let app = Topology::new();
        let store = app.store("totals", Bytes, Bytes);
        app.stream(&Topic::new("in", Utf8, Int64))
            .process([store.id()], move |context, key, seed| {
                let digest = exercise(context.store(store)?, seed);
                context.forward(key, digest);
                if seed % 7 == 0 { Err("undone".into()) } else { Ok(()) }
            })
            .to(&sums());
        app
    };
    let (log, mut model, mut expected) = (log_with(1), BTreeMap::new(), Vec::new());
    let mut machine = Machine::on(&log);
    for (life, memory) in (0..).zip([0, 1 << 20, 64 << 20, 1 << 20]) {
        machine.memory = memory;
        let mut worker = Worker::join(machine.prepare(exercising()).unwrap(), "a").unwrap();
        for seed in life * 100..(life + 1) * 100 {
            append_number(&log, 0, "k", seed);
            if seed % 7 != 0 {
                expected.push(("k".to_owned(), exercise(&mut model, seed)));
            }
            if seed % 5 == 4 {
                machine.settle(&mut [&mut worker]);
            }
        }
        if life % 2 == 0 {
            worker.close().unwrap();
        }
    }
    assert_eq!(read_sums(&log), expected);
    assert_eq!(machine.prepare(exercising()).unwrap().audit_state().unwrap().min(1), 1);
}

#[test]
fn a_restore_takes_null_for_a_deletion_and_empty_for_a_value() {
    let (app, input) = (Topology::new(), Topic::new("in", Utf8, Nullable::new(Utf8)));
    let store = app.store("notes", Utf8, Utf8);
    drop(app.stream(&input).process::<(), ()>([store.id()], move |context, key, note| {
        let notes = context.store(store)?;
        Ok(match note {
            Some(note) => notes.put(&key, note),
            None => notes.delete(&key),
        }?)
    }));
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&input, "", String::new()).unwrap();
    driver.pipe(&input, "gone", "soon".to_owned()).unwrap();
    driver.restart().unwrap();
    driver.pipe(&input, "gone", None).unwrap();
    driver.restart().unwrap();
    assert_eq!(driver.get(store, "").unwrap(), Some(String::new()));
    assert_eq!(driver.get(store, "gone").unwrap(), None);
}

const TTL: Duration = Duration::from_secs(600);

/// Gives the number of live keys for each record, and then puts its key.
fn expiring() -> Topology {
    let app = Topology::new();
    let store = app.store_with_ttl("totals", Utf8, Int64, TTL);
    app.stream(&Topic::new("in", Utf8, Int64))
        .process([store.id()], move |context, key, number| {
            let store = context.store(store)?;
            let seen = if key == "count" {
                store.range(..)?.count() as i64
            } else {
                *store.get(&key)?.unwrap_or(&0)
            };
            if key != "count" {
                store.put(&key, number)?;
            }
            context.forward(key, seen);
            Ok(())
        })
        .to(&sums());
    app
}

#[test]
fn a_value_expires_after_its_last_put_on_any_instance() {
    let log = log_with(1);
    let first = Machine::on(&log);
    let ask = |machine: &Machine, key: &str, number| {
        append_number(&log, 0, key, number);
        let mut worker = Worker::join(machine.prepare(expiring()).unwrap(), "a").unwrap();
        machine.settle(&mut [&mut worker]);
        worker.close().unwrap();
        read_sums(&log).pop().unwrap().1
    };
    ask(&first, "old", 1);
    ask(&first, "renewed", 2);
    first.clock.advance(TTL / 2);
    assert_eq!(ask(&first, "renewed", 3), 2);
    assert_eq!(ask(&first.neighbour(), "count", 0), 2);
    first.clock.advance(TTL / 2);
    assert_eq!(ask(&first.neighbour(), "count", 0), 1);
    assert_eq!(ask(&first, "old", 4), 0);
    assert_eq!(ask(&first, "renewed", 5), 3);
}

fn with_expired_keys() -> (MemoryLog, Machine, Worker) {
    let log = log_with(1);
    let machine = Machine::on(&log);
    let mut worker = Worker::join(machine.prepare(expiring()).unwrap(), "a").unwrap();
    add(&log, 0..2000, 1, 1);
    machine.settle(&mut [&mut worker]);
    worker.close().unwrap();
    let mut worker = Worker::join(machine.prepare(expiring()).unwrap(), "a").unwrap();
    machine.clock.advance(TTL / 2);
    append_number(&log, 0, "7", 2);
    machine.settle(&mut [&mut worker]);
    machine.clock.advance(TTL * 3 / 4);
    append_number(&log, 0, "7", 3);
    machine.settle(&mut [&mut worker]);
    machine.clock.advance(TTL / 2);
    (log, machine, worker)
}

fn tombstones(log: &MemoryLog) -> usize {
    read_all(log, CHANGELOG, |record| usize::from(record.value.is_none())).iter().sum()
}

#[test]
fn expired_values_leave_the_disk_and_the_changelog_without_any_input() {
    let (log, machine, mut worker) = with_expired_keys();
    machine.settle(&mut [&mut worker]);
    worker.close().unwrap();
    assert_eq!(tombstones(&log), 1999);
    assert_eq!(machine.prepare(expiring()).unwrap().audit_state().unwrap(), 1);
}

#[test]
fn a_worker_that_has_lost_its_session_cannot_commit_what_a_sweep_did() {
    let (log, machine, mut zombie) = with_expired_keys();
    machine.log.commits.lock().unwrap().clear();
    assert_eq!(zombie.step().unwrap(), Step::Busy);
    log.expire("a");
    assert!(zombie.commit().is_err());
    assert_eq!(*machine.log.commits.lock().unwrap(), [[TopicInfo::new("in", 1).partition(Partition(0))]]);
    assert_eq!(tombstones(&log), 0);
}
