//! Committed input offsets at the edges of what the input holds.

use std::time::Duration;

use rustix::process::Signal;
use tidemill::log::Record;

use crate::common::{events, seed};
use crate::load::Load;
use crate::rig::Rig;

#[test]
#[ignore = "needs Kafka"]
fn input_that_is_deleted_unread_stops_a_running_job_and_the_next_start() {
    let rig = Rig::new("aged");
    let mut load = Load::new(&rig, events(seed(), 50));
    load.send(500);
    let job = rig.start("a", &[]);
    load.until_committed(&job);
    job.signal(Signal::STOP);
    // The fetch that is under way comes back empty.
    job.runs_for(Duration::from_secs(1));
    load.send(500);
    rig.empty(&rig.input);
    load.send(500);
    job.signal(Signal::CONT);

    let error = job.wait().failure();
    assert!(error.contains("records were deleted before the job had read them"), "{error}");
    let error = rig.run_to_end(&[]).failure();
    assert!(error.contains("unread records were deleted") && error.contains("--reset-offsets"), "{error}");
    assert_eq!(rig.committed(), 500);
}

#[test]
#[ignore = "needs Kafka"]
fn a_bad_record_at_the_end_of_the_input_is_committed_as_read() {
    let rig = Rig::new("last");
    let mut load = Load::new(&rig, events(seed(), 50));
    load.send(500);
    rig.catch_up("a");
    // It is all that the next run's transaction holds.
    rig.send_records(&[Record { value: Some(b"garbage"), ..Record::default() }]);
    for _ in 0..2 {
        rig.catch_up("a");
        assert_eq!((rig.committed(), rig.dead_letters().len()), (501, load.model.delayed + 1));
    }
}
