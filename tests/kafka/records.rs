//! What becomes of records and state on their way through Kafka.

use sensors_formats::Format;
use tidemill::log::{Log, Offset, Origin, Partition, Record, RecordTime, Retention, TopicInfo};
use tidemill::{Header, HeadersBuf};

use crate::common::{Model, events, seed};
use crate::rig::{PARTITIONS, Rig, brokers};

fn reading(second: u32) -> Vec<u8> {
    format!(r#"{{"id":"a","time":{second},"position":"on","note":"kept in a dead letter"}}"#).into_bytes()
}

fn headers() -> HeadersBuf {
    let mut headers = HeadersBuf::default();
    headers.add("trace", "4bf9");
    headers.add("trace", "");
    headers.push(Header { name: b"null", value: None });
    headers
}

/// A partition from which the readings of sensor `a` must be forwarded.
fn elsewhere() -> Partition {
    Partition((Partition::of_key(b"a", PARTITIONS).0 + 1) % PARTITIONS)
}

#[test]
#[ignore = "needs Kafka"]
fn state_is_restored_from_the_changelog_and_compressed_input_is_read() {
    for compression in ["zstd", "gzip", "lz4", "snappy"] {
        let (rig, mut model) =
            (Rig::with("restore", brokers(), &[("compression.type", compression)]), Model::default());
        let mut events = events(1, 300);
        for _ in 0..2 {
            rig.send(Format::Protobuf, events.by_ref().take(3000).inspect(|event| model.apply(event)));
            rig.run_to_end(&["--input-format", "protobuf", "--threads", "2"]).success();
        }
        model.check(rig.results(Format::JsonIso), compression);
        assert_eq!((rig.dead_letters().len(), rig.committed()), (model.delayed, 6000));
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_result_has_the_id_as_key_javas_partition_and_its_readings_timestamp_and_headers() {
    let (rig, headers) = (Rig::new("metadata"), headers());
    let values = [reading(0), reading(1)];
    let record = Record {
        partition: elsewhere(),
        time: RecordTime(1234),
        headers: headers.view(),
        ..Record::default()
    };
    rig.send_records(&values.each_ref().map(|value| Record { value: Some(value), ..record }));
    rig.run_to_end(&[]).success();

    let seen = rig.read(&rig.output, |record| {
        (record.key.unwrap().to_vec(), record.partition, record.time, record.headers.into())
    });
    assert_eq!(seen, [(b"a".to_vec(), Partition::of_key(b"a", PARTITIONS), RecordTime(1234), headers)]);
}

#[test]
#[ignore = "needs Kafka"]
fn bad_records_go_to_the_dead_letters_intact_and_the_job_goes_on() {
    let (rig, headers) = (Rig::new("dead"), headers());
    let as_large_as_the_input_allows = vec![0xff; TopicInfo::DEFAULT_MAX_RECORD_BYTES - 200];
    let values = [b"garbage".to_vec(), reading(20), reading(10), as_large_as_the_input_allows, reading(30)];
    let record =
        Record { partition: elsewhere(), time: RecordTime(5), headers: headers.view(), ..Record::default() };
    rig.send_records(&values.each_ref().map(|value| Record { value: Some(value), ..record }));
    rig.run_to_end(&[]).success();

    assert_eq!(rig.results(Format::JsonIso).len(), 1);
    let mut letters = rig.dead_letters();
    letters.sort_by_key(|letter| letter.origin.offset);
    assert_eq!(letters.len(), 3);
    for (letter, (offset, cause)) in letters.iter().zip([(0, "as json-iso"), (2, "is delayed"), (3, "utf-8")])
    {
        assert_eq!(
            letter.origin,
            Origin { topic: rig.input.clone(), partition: elsewhere(), offset: Offset(offset) }
        );
        assert!(letter.cause.contains(cause), "{}", letter.cause);
        assert!(letter.value.as_ref() == Some(&values[offset as usize]));
        assert_eq!((&letter.key, &letter.headers, letter.time), (&None, &headers, RecordTime(5)));
    }
}

#[test]
#[ignore = "needs Kafka"]
fn internal_topics_are_created_to_keep_their_records() {
    let rig = Rig::new("topics");
    rig.run_to_end(&[]).success();
    for (suffix, partitions, compacted) in [
        ("runs-changelog", PARTITIONS, true),
        ("by-sensor-repartition", PARTITIONS, false),
        ("dead-letters", 1, false),
    ] {
        let topic = rig.log.describe(&[&format!("{}-{suffix}", rig.id)]).unwrap().remove(0).unwrap();
        assert_eq!(
            (topic.partitions, topic.compacted, topic.retention),
            (partitions, compacted, Retention::Forever)
        );
    }
}

#[test]
#[ignore = "needs Kafka"]
fn batches_fit_a_result_topic_with_a_small_size_limit() {
    let (mut rig, mut model) = (Rig::new("small"), Model::default());
    rig.output += "-small";
    rig.log.create(&[TopicInfo { max_record_bytes: 2000, ..TopicInfo::new(&rig.output, 1) }]).unwrap();
    rig.send(Format::JsonIso, events(2, 10).take(3000).inspect(|event| model.apply(event)));
    rig.run_to_end(&[]).success();
    model.check(rig.results(Format::JsonIso), "small batches");
}

#[test]
#[ignore = "needs Kafka"]
fn a_keyless_backlog_on_all_partitions_is_put_back_in_time_order() {
    const SENSORS: u32 = 50;
    const READINGS: u32 = 120_000;
    let (rig, mut random) = (Rig::new("keyless"), fastrand::Rng::with_seed(seed()));
    let (mut writer, mut partition) = (rig.writer(), Partition(0));
    for second in 0..READINGS {
        // In runs, as a producer's batches are, and far more often on one partition than on the others.
        if random.u32(..100) == 0 {
            partition = Partition(random.u32(..3 * PARTITIONS).min(PARTITIONS - 1));
        }
        let reading = format!(r#"{{"id":"s{}","time":{second},"position":"on"}}"#, second % SENSORS);
        let time = RecordTime(1);
        writer
            .send_record(&Record { partition, time, value: Some(reading.as_bytes()), ..Record::default() })
            .unwrap();
    }
    writer.flush().unwrap();
    rig.run_to_end(&["--threads", "2", "--memory", "32MiB"]).success();
    assert_eq!(rig.dead_letters().first(), None);
    assert_eq!(rig.read(&rig.output, |_| ()).len(), (READINGS - SENSORS) as usize);
}
