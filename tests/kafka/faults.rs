//! Exactly-once through kills, pauses and instances that come and go.

use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::cluster::Cluster;
use crate::common::{events, seed};
use crate::load::Load;
use crate::rig::{ENDLESS_SESSION, ENDLESS_TRANSACTION, Rig};
use crate::running::Running;

/// Feeds the input for as long as `faults` runs. Then lets a last run finish, and compares with the model.
fn under_load(rig: &Rig, faults: impl FnOnce()) {
    let mut load = Load::new(rig, events(seed(), 500));
    load.during(Duration::from_millis(10), faults);
    load.finish("a");
}

fn until_it_commits(rig: &Rig, job: &Running) {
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
            let job = rig.start("a", &["--threads", "2"]);
            // One kill in four may fall in the start-up or the restore. The others fall while it is working.
            if kill % 4 != 3 {
                until_it_commits(&rig, &job);
            }
            thread::sleep(Duration::from_micros(random.u64(..600_000)));
            job.kill();
        }
        // The last run has one thread, so let the second leave the group.
        let job = rig.start("a", &["--threads", "2"]);
        until_it_commits(&rig, &job);
        job.stop(Signal::TERM);
    });
}

#[test]
#[ignore = "needs Kafka"]
fn a_restart_after_a_crash_waits_for_no_timeout() {
    let rig = Rig::new("restart");
    let flags = [ENDLESS_SESSION, ENDLESS_TRANSACTION].concat();
    under_load(&rig, || {
        for _ in 0..3 {
            until_it_commits(&rig, &rig.start("a", &flags));
        }
    });
}

#[test]
#[ignore = "needs Kafka"]
fn instances_hand_their_tasks_over_when_they_come_and_go() {
    let rig = Rig::new("handover");
    under_load(&rig, || {
        let mut running = rig.start("0", &ENDLESS_SESSION);
        until_it_commits(&rig, &running);
        for (instance, signal) in [("1", Signal::TERM), ("2", Signal::INT)] {
            let next = rig.start(instance, &ENDLESS_SESSION);
            until_it_commits(&rig, &next);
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
    let flags = ["-X", "session.timeout.ms=3000"];
    under_load(&rig, || {
        let zombie = rig.start("zombie", &flags);
        until_it_commits(&rig, &zombie);
        zombie.signal(Signal::STOP);
        let heir = rig.start("heir", &flags);
        until_it_commits(&rig, &heir);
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
        let job = rig.start("a", &[ENDLESS_SESSION, ["-X", "transaction.timeout.ms=1000"]].concat());
        // A freeze that falls between two transactions shows nothing, so it is repeated.
        for _ in 0..10 {
            until_it_commits(&rig, &job);
            thread::sleep(Duration::from_millis(37));
            job.signal(Signal::STOP);
            thread::sleep(Duration::from_secs(3));
            job.signal(Signal::CONT);
            until_it_commits(&rig, &job);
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
    let cluster = Cluster::start(1, "");
    let broker = &cluster.brokers[0];
    let rig = Rig::with("outage", cluster.addresses(), &[("message.timeout.ms", "300000")]);
    under_load(&rig, || {
        let job = rig.start("a", &[]);
        until_it_commits(&rig, &job);
        broker.signal(Signal::STOP);
        thread::sleep(Duration::from_secs(25));
        broker.signal(Signal::CONT);
        job.until("it has tasks again", has_tasks_again);
        until_it_commits(&rig, &job);
        job.stop(Signal::TERM);
    });
}
