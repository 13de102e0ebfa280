use tidemill_engine::log::{Offset, Retention};

use super::*;

fn refusal(log: &MemoryLog, topology: Topology) -> String {
    let error = run_to_end(log, topology).unwrap_err();
    format!("{error} / {}", error.help().unwrap_or_default())
}

fn compacted(name: &str, partitions: u32) -> TopicInfo {
    TopicInfo { compacted: true, ..TopicInfo::new(name, partitions) }
}

/// Topics as version 1 of the stored formats has them.
fn log_of_version_1() -> MemoryLog {
    let log = log_with(1);
    log.create(&[compacted("app-manifest", 1)]).unwrap();
    let manifest = br#"{"version":1,"stores":{"totals":{"key":"utf8","value":"int64"}}}"#;
    append(&log, "app-manifest", 0, "manifest", Some(manifest));
    log
}

#[test]
fn a_missing_topic_is_named_and_nothing_is_created() {
    let log = MemoryLog::default();
    log.create(&[TopicInfo::new("in", 1)]).unwrap();
    assert!(refusal(&log, summing(Int64, Int64)).starts_with("the topic out does not exist"));
    assert_eq!(log.describe(&["app-dead-letters"]).unwrap(), [None]);
}

#[test]
fn an_internal_topic_that_would_lose_data_is_refused() {
    let expiring = |topic| TopicInfo { retention: Retention::UNSPECIFIED, ..topic };
    for (topic, expected) in [
        (TopicInfo::new("app-totals-changelog", 2), "must be compacted"),
        (expiring(compacted("app-totals-changelog", 2)), "must not expire"),
        (compacted("app-totals-changelog", 3), "has 3 partitions, but the job's input has 2"),
        (expiring(TopicInfo::new("app-dead-letters", 1)), "must keep every record"),
        (compacted("app-by-key-repartition", 2), "must keep every record"),
    ] {
        let log = log_with(2);
        log.create(&[topic]).unwrap();
        let refusal = refusal(&log, summing(Int64, Int64));
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn topics_with_unequal_partition_counts_may_merge_but_not_share_a_store() {
    let log = log_with(2);
    log.create(&[TopicInfo::new("more", 3)]).unwrap();
    append(&log, "more", 2, "k", Some(&[0; 8]));
    let merging = |with_store: bool| {
        let app = Topology::new();
        let stores = with_store.then(|| app.store("unused", Utf8, Utf8).id());
        let [a, b] = ["in", "more"].map(|name| app.stream(&Topic::new(name, Utf8, Int64)));
        let pass = a.merge(b).process(stores, |context, key, number| {
            context.forward(key, number);
            Ok(())
        });
        pass.to(&sums());
        app
    };
    assert!(refusal(&log, merging(true)).contains("in has 2 and more has 3"));
    run_to_end(&log, merging(false)).unwrap();
    assert_eq!(read_sums(&log).len(), 1);
}

#[test]
fn a_stores_format_may_change_only_while_it_is_empty() {
    let log = log_with(1);
    run_to_end(&log, summing(Int64, Flipped)).unwrap();
    append_number(&log, 0, "k", 1);
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    assert!(
        refusal(&log, summing(Int64, Flipped))
            .contains("holds its values as int64, but is now set to flipped")
    );
}

#[test]
fn a_deleted_changelog_is_not_taken_for_empty_state() {
    assert!(
        refusal(&log_of_version_1(), summing(Int64, Int64)).contains("the state of the store totals is gone")
    );
}

#[test]
fn topics_of_a_later_version_are_refused() {
    let log = log_of_version_1();
    append(&log, "app-manifest", 0, "manifest", Some(br#"{"version":2,"stores":[]}"#));
    assert!(refusal(&log, summing(Int64, Int64)).contains("format version 2"));
}

#[test]
fn state_whose_offsets_have_expired_is_not_applied_twice() {
    let log = log_of_version_1();
    log.create(&[compacted("app-totals-changelog", 1)]).unwrap();
    append(&log, "app-totals-changelog", 0, "k", Some(&1_i64.to_be_bytes()));
    append_number(&log, 0, "k", 1);
    assert!(refusal(&log, summing(Int64, Int64)).contains("has state but no committed offset"));
}

#[test]
fn unreadable_state_stops_the_job() {
    let log = log_with(1);
    append_number(&log, 0, "k", 1);
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    append(&log, "app-totals-changelog", 0, "k", Some(b"?"));
    append_number(&log, 0, "k", 1);
    let refusal = refusal(&log, summing(Int64, Int64));
    assert!(
        refusal.starts_with(r#"in partition 0, offset 1: the state of "k" in app-totals-changelog"#),
        "{refusal}"
    );
    assert_eq!(dead_letter_count(&log), 0);
}

#[test]
fn input_that_was_deleted_unread_is_not_skipped_silently() {
    let log = log_with(1);
    append_number(&log, 0, "k", 1);
    run_to_end(&log, summing(Int64, Int64)).unwrap();
    (0..3).for_each(|_| append_number(&log, 0, "k", 1));
    log.trim(&[(TopicInfo::new("in", 1).partition(Partition(0)), Offset(3))]).unwrap();
    assert!(refusal(&log, summing(Int64, Int64)).contains("offset 1 of in partition 0, which holds 3 to 4"));
}
