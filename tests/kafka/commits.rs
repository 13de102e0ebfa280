//! Commits that go wrong at a chosen request.

use std::time::Duration;

use rustix::process::Signal;
use sensors_formats::Format;
use tidemill::log::{Log, Partition, Record, RecordTime, TopicInfo};

use crate::common::{codecs, events, seed};
use crate::load::Load;
use crate::proxy::{Api, Proxy};
use crate::rig::{ENDLESS_SESSION, ENDLESS_TRANSACTION, PARTITIONS, Rig};
use crate::running::Running;

/// Starts instance `a` behind a proxy, and waits until it has state and nothing to do.
fn settled<'a>(rig: &'a Rig, flags: &[&str]) -> (Load<'a>, Proxy, Running) {
    let (mut load, proxy) = (Load::new(rig, events(seed(), 50)), Proxy::to(&rig.brokers));
    load.send(500);
    let job = rig.start("a", &[&proxy.flags(), &ENDLESS_TRANSACTION, flags].concat());
    let results = load.model.results.values().map(Vec::len).sum::<usize>();
    job.until("all results are there", |_| rig.results(Format::JsonIso).len() == results);
    load.until_committed(&job);
    (load, proxy, job)
}

#[test]
#[ignore = "needs Kafka"]
fn a_commit_that_arrives_late_does_not_end_a_later_transaction() {
    let rig = Rig::new("late");
    let (mut load, proxy, job) = settled(&rig, &[]);
    load.during(Duration::from_millis(10), || {
        let late = proxy.trap(Api::EndTxn).sprung_by(&job);
        let next = proxy.trap(Api::AddOffsetsToTxn);
        late.cut();
        // Committed now, the next transaction would have its results and state, but not its offsets.
        let _held = next.sprung_by(&job);
        println!("the late commit was answered with code {}", late.deliver().unwrap());
        job.kill();
    });
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_commit_that_succeeded_but_was_never_answered_is_not_done_again() {
    let rig = Rig::new("unanswered");
    let (mut load, proxy, job) = settled(&rig, &[]);
    let trap = proxy.trap(Api::EndTxn);
    load.send(500);
    let commit = trap.sprung_by(&job);
    assert_eq!(commit.deliver(), Some(0));
    job.until("it gives up waiting", |job| job.stderr().contains("cannot confirm the commit"));
    // A worker that took the commit for failed would now work from the state and offsets before it.
    load.send(500);
    load.until_committed(&job);
    job.stop(Signal::TERM);
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_commit_that_never_arrived_is_done_again() {
    let rig = Rig::new("swallowed");
    let (mut load, proxy, job) = settled(&rig, &[]);
    let trap = proxy.trap(Api::EndTxn);
    load.send(500);
    let _commit = trap.sprung_by(&job);
    job.until("it gives up waiting", |job| job.stderr().contains("cannot confirm the commit"));
    load.send(500);
    load.until_committed(&job);
    job.stop(Signal::TERM);
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_stop_ends_by_its_deadline_while_the_coordinator_is_away() {
    let rig = Rig::new("deadline");
    // No timeout of the client's comes to the rescue.
    let flags = [ENDLESS_SESSION, ["-X", "socket.timeout.ms=300000"]].concat();
    let (mut load, proxy, committing) = settled(&rig, &flags);
    let trap = proxy.trap(Api::InitProducerId);
    let starting = rig.start("b", &[&proxy.flags(), &ENDLESS_TRANSACTION, &flags[..]].concat());
    trap.sprung_by(&starting);
    let trap = proxy.trap(Api::EndTxn);
    load.send(500);
    trap.sprung_by(&committing);
    proxy.fall_silent();

    starting.signal(Signal::TERM);
    committing.signal(Signal::TERM);
    // One gives up its commit and the group in time. The other would wait for longer, and is left behind.
    assert!(matches!(committing.wait().code, Some(0 | 1)), "{}", committing.stderr());
    let error = starting.wait().failure();
    assert!(error.contains("did not stop within"), "{error}");
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_worker_that_wakes_up_replaced_cannot_commit_what_it_had_prepared() {
    let rig = Rig::new("replaced");
    let (mut load, proxy, zombie) = settled(&rig, &["-X", "session.timeout.ms=2000"]);
    // The broker knows of no transaction, so it has none to time out. Only the group can fence this one.
    let trap = proxy.trap(Api::AddPartitionsToTxn);
    load.send(500);
    let opening = trap.sprung_by(&zombie);
    // By then it waits within its commit, where it does not look at the group.
    zombie.runs_for(Duration::from_millis(500));
    zombie.signal(Signal::STOP);
    let heir = rig.start("heir", &[]);
    load.until_committed(&heir);
    opening.cut();
    zombie.signal(Signal::CONT);
    zombie.until("it knows", |job| job.stderr().contains(" lost "));
    heir.stop(Signal::TERM);
    zombie.stop(Signal::TERM);
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_worker_that_is_expelled_during_a_rebalance_does_not_keep_its_tasks() {
    let rig = Rig::new("expelled");
    let (mut load, proxy, job) = settled(&rig, &["-X", "session.timeout.ms=2000"]);
    let trap = proxy.trap(Api::JoinGroup);
    let heir = rig.start("heir", &[]);
    let rejoining = trap.sprung_by(&job);
    heir.until("it has all tasks", |heir| heir.stderr().contains("[0, 1, 2, 3]"));
    load.send(500);
    load.until_committed(&heir);
    heir.stop(Signal::TERM);

    // The client now joins as a new member, which is given the same partitions. It reports no loss.
    rejoining.cut();
    load.send(500);
    load.until_committed(&job);
    job.stop(Signal::TERM);
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn a_result_that_the_broker_refuses_takes_the_work_of_all_tasks_with_it() {
    const LIMIT: &str = "message.timestamp.before.max.ms";
    let rig = Rig::new("refused");
    rig.configure(&rig.output, LIMIT, "3600000");
    // A result has its reading's timestamp, so only the one of this sensor's second reading is too old.
    let (mut load, codec) =
        (Load::new(&rig, events(seed(), 50)), codecs().sensor_state(Format::JsonIso).unwrap());
    for mut state in events(0, 1).filter_map(|(_, state)| state).take(2) {
        state.id = "old".into();
        let (value, partition) =
            (codec.encode_to_vec(&state).unwrap(), Partition::of_key(b"old", PARTITIONS));
        rig.send_records(&[Record {
            partition,
            time: RecordTime(1),
            key: Some(b"old"),
            value: Some(&value),
            ..Record::default()
        }]);
        load.note(&(state.id.clone(), Some(state)));
    }
    load.send(500);

    let error = rig.run_to_end(&[]).failure();
    assert!(error.contains("timestamp"), "{error}");
    let refused = TopicInfo::new(&rig.input, PARTITIONS).partition(Partition::of_key(b"old", PARTITIONS));
    assert_eq!(rig.log.checkpoints(&[refused]).unwrap(), [None]);

    // Anything that a task had committed without the rest would now be missing or doubled.
    rig.configure(&rig.output, LIMIT, &i64::MAX.to_string());
    load.finish("a");
}

#[test]
#[ignore = "needs Kafka"]
fn partitions_are_not_left_without_an_owner_by_a_crash_in_the_middle_of_a_hand_over() {
    let rig = Rig::new("orphans");
    let (mut load, proxy, job) = settled(&rig, &ENDLESS_SESSION);
    let trap = proxy.trap(Api::JoinGroup);
    let heir = rig.start("heir", &ENDLESS_SESSION);
    let (first_round, trap) = (trap.sprung_by(&job), proxy.trap(Api::JoinGroup));
    first_round.pass_on();

    // Only the second round would give the heir what has been released. A restart does not ask for one.
    let _second_round = trap.sprung_by(&job);
    assert!(job.stderr().contains("handing over"), "{}", job.stderr());
    job.kill();
    let job = rig.start("a", &ENDLESS_SESSION);
    load.send(500);
    load.until_committed(&job);
    heir.stop(Signal::TERM);
    job.stop(Signal::TERM);
    load.finish("a");
}
