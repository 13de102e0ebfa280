//! What stops the job, and what it says then.

use sensors_formats::Format;
use tidemill::log::{Log, TopicInfo};

use crate::common::{events, finish};
use crate::rig::{PARTITIONS, Rig};

#[test]
#[ignore = "needs Kafka"]
fn a_wrong_input_format_consumes_nothing_and_names_the_right_one() {
    for readings in [3, 5000] {
        let rig = Rig::new("format");
        rig.send(Format::Protobuf, events(3, 10).filter(|(_, state)| state.is_some()).take(readings));
        let error = rig.start("a", &["--threads", "2"]).wait().failure();
        assert!(error.contains("pass --input-format protobuf"), "{error}");
        assert_eq!((rig.committed(), rig.dead_letters().len()), (0, 0));

        rig.run_to_end(&["--skip-format-check"]).success();
        assert_eq!(rig.dead_letters().len(), readings);
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_missing_topic_is_named() {
    let mut rig = Rig::new("missing");
    rig.output += "-misspelt";
    assert!(
        rig.run_to_end(&[]).failure().starts_with(&format!("error: the topic {} does not exist", rig.output))
    );
}

#[test]
#[ignore = "needs Kafka"]
fn a_changelog_that_is_not_compacted_is_refused() {
    let rig = Rig::new("changelog");
    rig.log.create(&[TopicInfo::new(&format!("{}-runs-changelog", rig.id), PARTITIONS)]).unwrap();
    assert!(rig.run_to_end(&[]).failure().contains("cleanup.policy=compact"));
}

#[test]
#[ignore = "needs Kafka"]
fn state_is_not_read_in_another_format() {
    let rig = Rig::new("store");
    rig.send(Format::JsonIso, events(4, 10).take(10));
    rig.run_to_end(&[]).success();
    assert!(rig.run_to_end(&["--store-format", "json"]).failure().contains("go back to protobuf"));
}

#[test]
#[ignore = "needs Kafka"]
fn two_processes_cannot_share_a_state_directory() {
    let rig = Rig::new("lock");
    let first = rig.start("a", &[]);
    first.until("it has its tasks", |job| job.stderr().contains("taking on"));
    assert!(
        finish(&mut rig.command("a", &[]), "")
            .failure()
            .contains("another process is using the state directory")
    );
}

#[test]
#[ignore = "needs Kafka"]
fn a_setting_that_the_broker_refuses_stops_the_job() {
    let rig = Rig::new("setting");
    for (setting, cause) in
        [("transaction.timeout.ms=3600000", "timeout"), ("session.timeout.ms=1000", "session timeout")]
    {
        let error = rig.start("a", &["-X", setting]).wait().failure();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn an_instance_whose_state_directory_was_copied_gives_way_to_its_twin() {
    let rig = Rig::new("twin");
    let first = rig.start("a", &[]);
    first.until("it has its tasks", |job| job.stderr().contains("taking on"));
    std::fs::create_dir_all(rig.identity("b").parent().unwrap()).unwrap();
    std::fs::copy(rig.identity("a"), rig.identity("b")).unwrap();
    let _twin = rig.start("b", &[]);
    assert!(first.wait().failure().contains("a copy of this state directory"));
}
