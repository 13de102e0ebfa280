//! Three brokers and three instances under load, each with a thread that does seeded faults to it.
//!
//! `scripts/chaos.sh` runs this with more faults, by `CHAOS_FAULTS`.

mod instance;
mod plan;
mod traffic;
mod watch;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use self::instance::Instance;
use self::plan::{KINDS, Plan};
use self::traffic::{FIRST_BATCHES, traffic};
use self::watch::Watch;
use crate::cluster::Cluster;
use crate::common::seed;
use crate::load::feed;
use crate::rig::{Program, Rig};
use crate::running::{HANG, within};

const BROKERS: usize = 3;

/// Failures are noticed within seconds, and the changelog is compacted while the job runs.
const BROKER_SETTINGS: &str = "\
default.replication.factor=3
min.insync.replicas=2
offsets.topic.replication.factor=3
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
transaction.state.log.num.partitions=3
transaction.abort.timed.out.transaction.cleanup.interval.ms=250
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
replica.lag.time.max.ms=5000
replica.fetch.backoff.ms=200
leader.imbalance.check.interval.seconds=10
log.roll.ms=30000
log.cleaner.backoff.ms=5000";

/// As many workers as partitions, so that each instance has work.
const INSTANCES: [(&str, &str); 3] = [("a", "--threads 2"), ("b", "--standby"), ("c", "--standby")];

const LOAD_PAUSE: Duration = Duration::from_millis(100);

#[test]
#[ignore = "needs Kafka"]
fn sensors_lose_and_double_nothing_through_faults_of_every_kind() {
    run(Program::Sensors);
}

#[test]
#[ignore = "needs Kafka"]
fn orders_are_joined_and_windowed_in_time_through_faults_of_every_kind() {
    run(Program::Orders);
}

fn run(program: Program) {
    // Two clusters at once would starve each other past their short timeouts.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);

    let count = std::env::var("CHAOS_FAULTS").map_or(KINDS, |count| count.parse().unwrap());
    let mut random = Rng::with_seed(seed());
    let plan = Plan::new(count, INSTANCES.len(), &mut random);
    let mut cluster = Cluster::start(BROKERS, BROKER_SETTINGS);
    // The load's producer is idempotent and never gives up, so the input is what the model was given.
    let client = [("message.timeout.ms", "0"), ("compression.type", "lz4")];
    let mut rig = Rig::with("chaos", cluster.addresses(), &client);
    rig.program = program;
    let mut traffic = traffic(&rig, random.u64(..));
    traffic.send_batches(&mut rig.writer(), FIRST_BATCHES);
    rig.catch_up("first");

    let watch = Watch::new(&rig);
    let mut instances = INSTANCES.map(|(name, flags)| Instance::start(&rig, name, flags, random.fork()));
    // Nothing has stopped yet, so only a lack of memory puts state on disk this soon.
    let standby = &instances[1];
    standby.job.until("its state outgrows its memory", |_| !rig.tables(standby.name).is_empty());
    let faults = || wreak(&plan, &mut instances, &mut cluster, &mut random, &watch);
    feed(&rig, LOAD_PAUSE, |writer| traffic.send_batches(writer, 1), faults);
    for instance in &instances {
        instance.job.stop(Signal::TERM);
    }

    let counts = watch.counts();
    counts.iter().for_each(|(fault, count)| println!("{count:5} {fault}"));
    assert_eq!((counts.len(), counts.values().sum()), (KINDS, count));
    // Before the last run, which would bring one instance's state up to date.
    let audited: u64 = instances.iter().map(|instance| rig.audit(instance.name)).sum();
    assert!(audited > 0, "no state was on disk");
    println!("{audited} keys on disk as in a fresh replay");
    println!("{count} faults, {}, as in the model", traffic.check("a"));
}

/// Carries out the plan. The faults of different instances and of the brokers overlap.
fn wreak(
    plan: &Plan,
    instances: &mut [Instance<'_>],
    cluster: &mut Cluster,
    random: &mut Rng,
    watch: &Watch<'_>,
) {
    let busy = AtomicUsize::new(instances.len() + 1);
    let lane = |faults: &mut dyn FnMut()| {
        if panic::catch_unwind(AssertUnwindSafe(faults)).is_err() {
            watch.fail();
        }
    };
    thread::scope(|scope| {
        for (instance, faults) in instances.iter_mut().zip(&plan.instances) {
            scope.spawn(|| {
                lane(&mut || {
                    faults.iter().for_each(|&fault| instance.suffer(fault, watch));
                    busy.fetch_sub(1, Ordering::Relaxed);
                    while busy.load(Ordering::Relaxed) > 0 && !watch.has_failed() {
                        instance.job.runs_for(LOAD_PAUSE);
                    }
                });
            });
        }
        lane(&mut || {
            plan.restarts.iter().for_each(|&signal| restart_a_broker(cluster, signal, random, watch));
            busy.fetch_sub(1, Ordering::Relaxed);
        });
    });
    assert!(!watch.has_failed(), "the first panic above is the cause");
}

fn restart_a_broker(cluster: &mut Cluster, signal: Signal, random: &mut Rng, watch: &Watch<'_>) {
    assert!(within(HANG, watch.progress()), "the job does not commit");
    if watch.has_failed() {
        return;
    }
    let victim = random.usize(..BROKERS);
    cluster.brokers[victim].restart(signal);
    let fault = if signal == Signal::KILL { "broker killed" } else { "broker stopped cleanly" };
    watch.count(&(victim + 1).to_string(), fault);
    assert!(within(HANG, || watch.is_replicated()), "the broker does not catch up");
    assert!(within(HANG, watch.progress()), "the job does not commit after a broker's restart");
}
