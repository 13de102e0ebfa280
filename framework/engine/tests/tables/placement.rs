use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_api::{Codec, Decoding, Encoding, Fault};
use tidemill_engine::log::Partition;
use tidemill_engine::{Error, TestDriver, Topic, Topology};

use crate::{build, topic};

type Numbers = Topic<String, Option<i64>>;

/// The same keys as `Utf8` in other bytes.
struct Quoted;

impl Codec for Quoted {
    type Item = String;

    fn format(&self) -> &str {
        "quoted"
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<String, Fault> {
        Ok(Utf8.decode(bytes, at)?.trim_matches('"').to_owned())
    }

    fn encode(&self, key: &String, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        Utf8.encode(&format!("{key:?}"), out, at)
    }
}

fn by_length(name: &str) -> Numbers {
    topic(name).partitioned_by(|key, count| Partition(key.len() as u32 % count))
}

fn quoted(name: &str) -> Numbers {
    Topic::new(name, Quoted, Nullable::new(Int64))
}

/// Writes twelve keys to one topic and then to another, and counts the results.
fn matches(partitions: u32, written: [Numbers; 2], define: impl Fn(&Topology)) -> Result<usize, Error> {
    let mut driver = TestDriver::with_partitions(build(define), partitions)?;
    for topic in written {
        (1..=12).try_for_each(|length| driver.pipe(&topic, "k".repeat(length), 1))?;
    }
    Ok(driver.read(&topic("out"))?.len())
}

fn look_up(table: Numbers, stream: Numbers) -> impl Fn(&Topology) {
    move |app| {
        app.stream(&stream)
            .join_table("enrich", &app.table("rows", &table), |value, _| value)
            .to(&topic("out"));
    }
}

#[track_caller]
fn assert_refused(result: Result<usize, Error>, topic: &str) {
    let error = result.unwrap_err();
    assert!(matches!(&error, Error::Record { origin, .. } if origin.topic == topic), "{error}");
    assert!(error.to_string().contains("looks for it on partition"), "{error}");
    assert!(error.help().unwrap().contains("Topic::partitioned_by"));
}

#[test]
fn a_misplaced_key_stops_the_job_on_either_side() {
    let define = || look_up(topic("table"), topic("in"));
    assert_refused(matches(4, [by_length("table"), topic("in")], define()), "table");
    assert_refused(matches(4, [topic("table"), by_length("in")], define()), "in");
}

#[test]
fn keys_in_two_encodings_are_refused_unless_there_is_one_partition() {
    let run = |count| matches(count, [topic("table"), quoted("in")], look_up(topic("table"), quoted("in")));
    assert_refused(run(4), "in");
    assert_eq!(run(1).unwrap(), 12);
}

#[test]
fn a_partitioner_that_either_topic_declares_is_expected_of_both() {
    for define in [look_up(by_length("table"), topic("in")), look_up(topic("table"), by_length("in"))] {
        assert_eq!(matches(4, [by_length("table"), by_length("in")], &define).unwrap(), 12);
        assert_refused(matches(4, [by_length("table"), topic("in")], &define), "in");
    }
}

#[test]
fn a_result_keeps_the_partitioner_by_which_it_was_joined() {
    let define = |app: &Topology| {
        let (first, second) = (app.table("a", &by_length("table")), app.table("b", &topic("empty")));
        let stream = app.stream(&topic("in")).join_table("first", &first, |value, _| value);
        stream.left_join_table("second", &second, |value, _| value).to(&topic("out"));
    };
    assert_eq!(matches(4, [by_length("table"), by_length("in")], define).unwrap(), 12);
}

#[test]
fn a_stream_with_new_keys_follows_the_codec_and_the_partitioner_of_the_table() {
    for table in [quoted("table"), by_length("table")] {
        let define = |app: &Topology| {
            let stream = app.stream(&topic("in")).select_key(|key, _| key.clone());
            stream.join_table("enrich", &app.table("rows", &table), |value, _| value).to(&topic("out"));
        };
        assert_eq!(matches(4, [table.clone(), topic("in")], define).unwrap(), 12);
    }
}

#[test]
fn a_join_of_tables_checks_both() {
    let define = |app: &Topology| {
        app.table("a", &topic("left")).join(app.table("b", &topic("right")), i64::max).to(&topic("out"));
    };
    assert_refused(matches(4, [by_length("left"), topic("right")], define), "left");
    assert_refused(matches(4, [topic("left"), by_length("right")], define), "right");
}

#[test]
fn a_foreign_key_join_finds_right_rows_by_their_partitioner_and_left_rows_anywhere() {
    let run = |declared: Numbers| {
        matches(4, [by_length("right"), by_length("left")], |app| {
            let (left, right) = (app.table("a", &topic("left")), app.table("b", &declared));
            left.join_on("link", right, |key, _| Some(key.clone()), i64::max).to(&topic("out"));
        })
    };
    assert_eq!(run(by_length("right")).unwrap(), 12);
    assert_refused(run(topic("right")), "right");
}
