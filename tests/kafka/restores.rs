//! Changelogs whose end is hard to find.

use std::time::Duration;

use rustix::process::Signal;

use crate::common::{events, seed};
use crate::load::Load;
use crate::rig::Rig;

#[test]
#[ignore = "needs Kafka"]
fn a_restore_waits_for_state_that_lies_behind_an_open_transaction() {
    let rig = Rig::new("behind");
    let mut load = Load::new(&rig, events(seed(), 50));
    load.send(500);
    let first = rig.start("a", &[]);
    load.until_committed(&first);
    let dead_writers = rig.open_transaction_in_changelog();
    load.send(500);
    load.until_committed(&first);
    first.stop(Signal::TERM);

    load.send(500);
    let second = rig.start("b", &[]);
    second.until("it has its tasks", |job| job.stderr().contains("taking on"));
    second.runs_for(Duration::from_secs(2));
    assert_eq!(rig.committed(), 1000, "it went to work without all of its state");
    dead_writers.abort();
    load.until_committed(&second);
    second.stop(Signal::TERM);
    load.finish("b");
}

#[test]
#[ignore = "needs Kafka"]
fn a_restore_ends_where_the_changelog_ends_in_a_marker_or_in_aborted_records() {
    let rig = Rig::new("marker");
    let mut load = Load::new(&rig, events(seed(), 50));
    for instance in ["first", "after-a-marker"] {
        load.send(500);
        load.finish(instance);
    }
    rig.open_transaction_in_changelog().abort();
    load.send(500);
    load.finish("after-an-abort");
}

#[test]
#[ignore = "needs Kafka"]
fn a_restore_ends_at_once_on_a_changelog_that_was_emptied() {
    let rig = Rig::new("emptied");
    let (mut load, changelog) = (Load::new(&rig, events(seed(), 50)), rig.changelog().name);
    load.send(500);
    rig.catch_up("old");
    load.delete_all();
    rig.catch_up("other");
    rig.configure(&changelog, "cleanup.policy", "delete");
    rig.empty(&changelog);
    rig.configure(&changelog, "cleanup.policy", "compact");

    load.send(500);
    load.finish("new");
    // The tombstones are gone, so this one cannot learn from them that its sensors are.
    load.send(500);
    assert!(load.finish("old").contains("rebuilding"));
}
