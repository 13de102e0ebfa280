//! Exactly-once through kills, pauses and instances that come and go.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use sensors_formats::Format;

use crate::common::{Model, events, seed};
use crate::own_broker::OwnBroker;
use crate::rig::{self, Rig, Running};

/// Feeds the input for as long as `faults` runs. Then lets a last run finish, and compares with the model.
fn under_load(rig: &Rig, faults: impl FnOnce()) {
    struct StopLoad<'a>(&'a AtomicBool);
    impl Drop for StopLoad<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (stop, seed) = (AtomicBool::new(false), seed());
    let (model, sent) = thread::scope(|scope| {
        let load = scope.spawn(|| {
            let (mut writer, mut events, mut model, mut sent) =
                (rig.writer(), events(seed, 500), Model::default(), 0);
            while !stop.load(Ordering::Relaxed) {
                rig::send(
                    &mut writer,
                    Format::JsonIso,
                    events.by_ref().take(200).inspect(|event| model.apply(event)),
                );
                sent += 200;
                thread::sleep(Duration::from_millis(10));
            }
            (model, sent)
        });
        let stop_load = StopLoad(&stop);
        faults();
        drop(stop_load);
        load.join().unwrap()
    });
    rig.run_to_end(&[]).success();

    assert_eq!(rig.committed(), sent);
    model.check(rig.results(Format::JsonIso), "after the faults");
    let mut origins: Vec<_> =
        rig.dead_letters().iter().map(|letter| (letter.origin.partition, letter.origin.offset)).collect();
    assert_eq!(origins.len(), model.delayed);
    origins.sort();
    origins.dedup();
    assert_eq!(origins.len(), model.delayed, "a dead letter came twice");
    println!("{sent} readings, {} of them delayed", model.delayed);
}

fn until_it_commits(rig: &Rig, job: &mut Running) {
    job.until("it has its tasks", |job| job.stderr().contains("taking on"));
    let before = rig.committed();
    job.until("it commits", |_| rig.committed() > before);
}

fn has_tasks_again(job: &Running) -> bool {
    job.stderr().split_once(" lost ").is_some_and(|(_, since)| since.contains("taking on"))
}

#[test]
#[ignore = "needs Kafka"]
fn nothing_is_lost_or_doubled_when_the_job_is_killed_at_random() {
    let (rig, mut random) = (Rig::new("kill"), fastrand::Rng::with_seed(seed()));
    under_load(&rig, || {
        for kill in 0..20 {
            let mut job = rig.start("a", &["--threads", "2"]);
            // One kill in four may fall in the start-up or the restore. The others fall while it is working.
            if kill % 4 != 3 {
                until_it_commits(&rig, &mut job);
            }
            thread::sleep(Duration::from_micros(random.u64(..600_000)));
            job.signal(Signal::KILL);
            let finished = job.wait();
            assert_eq!(finished.code, None, "it was not the kill that ended it:\n{}", finished.stderr);
        }
        // The last run has one thread, so let the second leave the group.
        let mut job = rig.start("a", &["--threads", "2"]);
        until_it_commits(&rig, &mut job);
        job.stop(Signal::TERM);
    });
}

/// With sessions this long, the test could not finish if anyone waited for one to end.
const ENDLESS_SESSION: [&str; 2] = ["-X", "session.timeout.ms=290000"];

#[test]
#[ignore = "needs Kafka"]
fn a_restart_after_a_crash_waits_for_no_timeout() {
    let rig = Rig::new("restart");
    let flags = [ENDLESS_SESSION, ["-X", "transaction.timeout.ms=600000"]].concat();
    under_load(&rig, || {
        for _ in 0..3 {
            until_it_commits(&rig, &mut rig.start("a", &flags));
        }
    });
}

#[test]
#[ignore = "needs Kafka"]
fn instances_hand_their_tasks_over_when_they_come_and_go() {
    let rig = Rig::new("handover");
    under_load(&rig, || {
        let mut running = rig.start("0", &ENDLESS_SESSION);
        until_it_commits(&rig, &mut running);
        for (instance, signal) in [("1", Signal::TERM), ("2", Signal::INT)] {
            let mut next = rig.start(instance, &ENDLESS_SESSION);
            until_it_commits(&rig, &mut next);
            assert!(std::mem::replace(&mut running, next).stop(signal).contains("handing over"));
            running.until("it has all tasks", |job| job.stderr().matches("taking on").count() >= 2);
        }
        running.stop(Signal::TERM);
    });
}

#[test]
#[ignore = "needs Kafka"]
fn an_instance_that_was_frozen_past_its_session_commits_nothing_stale() {
    let rig = Rig::new("zombie");
    let flags = ["-X", "session.timeout.ms=6000"];
    under_load(&rig, || {
        let mut zombie = rig.start("zombie", &flags);
        until_it_commits(&rig, &mut zombie);
        zombie.signal(Signal::STOP);
        let mut heir = rig.start("heir", &flags);
        until_it_commits(&rig, &mut heir);
        zombie.signal(Signal::CONT);
        zombie.until("it has tasks again", has_tasks_again);
        heir.stop(Signal::TERM);
        zombie.stop(Signal::TERM);
    });
}

#[test]
#[ignore = "needs Kafka"]
fn a_transaction_that_timed_out_is_done_again() {
    let rig = Rig::new("timeout");
    under_load(&rig, || {
        let mut job = rig.start("a", &[ENDLESS_SESSION, ["-X", "transaction.timeout.ms=1000"]].concat());
        // A freeze that falls between two transactions shows nothing, so it is repeated.
        for _ in 0..10 {
            until_it_commits(&rig, &mut job);
            thread::sleep(Duration::from_millis(37));
            job.signal(Signal::STOP);
            thread::sleep(Duration::from_secs(3));
            job.signal(Signal::CONT);
            until_it_commits(&rig, &mut job);
            if job.stderr().contains("going back to the last commit") {
                break;
            }
        }
        assert!(job.stop(Signal::TERM).contains("going back to the last commit"));
    });
}

#[test]
#[ignore = "needs Kafka"]
fn the_job_outlasts_a_broker_that_is_away_for_longer_than_every_timeout() {
    let broker = OwnBroker::start();
    let rig = Rig::with("outage", broker.address.clone(), &[("message.timeout.ms", "300000")]);
    under_load(&rig, || {
        let mut job = rig.start("a", &[]);
        until_it_commits(&rig, &mut job);
        broker.signal(Signal::STOP);
        thread::sleep(Duration::from_secs(25));
        broker.signal(Signal::CONT);
        job.until("it has tasks again", has_tasks_again);
        until_it_commits(&rig, &mut job);
        job.stop(Signal::TERM);
    });
}
