//! What a topology does to records, seen through the test driver.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tidemill_api::codecs::{Bytes, Int64, Nullable, Utf8, Via, WireForm};
use tidemill_api::{Codec, Decoding, Encoding, Fault, HeadersBuf, KeyValueStore};
use tidemill_engine::log::{Offset, Origin, Partition, Record, RecordTime};
use tidemill_engine::{Error, Store, Stream, TestDriver, Topic, Topology};

fn text(name: &str) -> Topic<String, String> {
    Topic::new(name, Utf8, Utf8)
}

fn numbers(name: &str) -> Topic<String, i64> {
    Topic::new(name, Utf8, Int64)
}

fn count<'t, V: 'static>(
    stream: Stream<'t, String, V>,
    counts: Store<String, i64>,
) -> Stream<'t, String, i64> {
    stream.process([counts.id()], move |context, key, _| {
        let counts = context.store(counts)?;
        let count = counts.get(&key)?.unwrap_or(&0) + 1;
        counts.put(&key, count)?;
        context.forward(key, count);
        Ok(())
    })
}

fn words<'t>(lines: Stream<'t, String, String>) -> Stream<'t, String, String> {
    lines.flat_map(|_, line| line.split(' ').map(|word| (word.to_owned(), String::new())).collect::<Vec<_>>())
}

#[test]
fn a_repartition_brings_each_key_to_one_state() {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Int64);
    count(words(app.stream(&text("lines"))).repartition("by-word", Utf8, Utf8), counts)
        .to(&numbers("counts"));
    let mut driver = TestDriver::with_partitions(app, 5).unwrap();
    for book in 0..20 {
        driver.pipe(&text("lines"), book.to_string(), "ebb flow ebb").unwrap();
    }
    driver.restart().unwrap();
    assert_eq!(
        (driver.get(counts, "ebb").unwrap(), driver.get(counts, "flow").unwrap()),
        (Some(40), Some(20))
    );
    for output in driver.read_records(&numbers("counts")).unwrap() {
        assert_eq!(output.partition, Partition::of_key(output.key.as_bytes(), 5));
    }
}

#[test]
fn clones_get_each_record_in_the_order_in_which_they_were_made() {
    let app = Topology::new();
    let stream = app.stream(&text("in"));
    for (stream, label) in [(stream.clone(), "first"), (stream.clone(), "second"), (stream, "original")] {
        stream.map_values(move |_| label.to_owned()).to(&text("out"));
    }
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&text("in"), "k", "v").unwrap();
    let labels: Vec<_> = driver.read(&text("out")).unwrap().into_iter().map(|(_, label)| label).collect();
    assert_eq!(labels, ["first", "second", "original"]);
}

#[test]
fn merged_topics_share_a_store() {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Int64);
    drop(count(app.stream(&text("a")).merge(app.stream(&text("b"))), counts));
    let mut driver = TestDriver::with_partitions(app, 3).unwrap();
    driver.pipe(&text("a"), "k", "").unwrap();
    driver.pipe(&text("b"), "k", "").unwrap();
    assert_eq!(driver.get(counts, "k").unwrap(), Some(2));
}

#[test]
fn a_bad_record_leaves_no_trace_in_state_or_output() {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Int64);
    count(words(app.stream(&text("lines"))), counts)
        .try_map(|word, count| if word == "poison" { Err("poisoned".into()) } else { Ok((word, count)) })
        .to(&numbers("counts"));
    let mut driver = TestDriver::new(app).unwrap();
    for line in ["a", "a b a poison c", "a"] {
        driver.pipe(&text("lines"), "k", line).unwrap();
    }
    assert_eq!(driver.read(&numbers("counts")).unwrap(), [("a".into(), 1), ("a".into(), 2)]);
    driver.restart().unwrap();
    assert_eq!(
        ["a", "b", "poison", "c"].map(|word| driver.get(counts, word).unwrap()),
        [Some(2), None, None, None]
    );
    assert_eq!(driver.dead_letters().unwrap().len(), 1);
}

fn traced() -> HeadersBuf {
    let mut headers = HeadersBuf::default();
    headers.add("trace", "4bf9");
    headers.add("__value_schema_id", [1, 2]);
    headers
}

#[test]
fn output_keeps_the_timestamp_and_the_headers_but_no_schema_id() {
    let app = Topology::new();
    app.stream(&text("in")).repartition("again", Utf8, Utf8).to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    let headers = traced();
    let record = Record { time: RecordTime(42), key: Some(b"k"), value: Some(b"v"), ..Record::default() };
    driver.pipe_record("in", &Record { headers: headers.view(), ..record }).unwrap();

    let output = driver.read_records(&text("out")).unwrap().remove(0);
    assert_eq!(output.time, RecordTime(42));
    assert_eq!(output.headers.view().collect::<Vec<_>>(), headers.view().take(1).collect::<Vec<_>>());
}

#[test]
fn a_dead_letter_has_its_bytes_and_first_origin_even_if_it_was_forwarded() {
    let app = Topology::new();
    let input = Topic::new("in", Nullable::new(Utf8), Utf8);
    app.stream_by_key(&input, "by-value", Utf8, |_, value| Ok(value.clone()))
        .try_map(|_, _| Err("refused".into()))
        .to(&text("out"));
    let mut driver = TestDriver::with_partitions(app, 2).unwrap();
    let headers = traced();
    for partition in [Partition(0), Partition(1)] {
        let record = Record {
            partition,
            time: RecordTime(7),
            value: Some(b"v"),
            headers: headers.view(),
            ..Record::default()
        };
        driver.pipe_record("in", &record).unwrap();
        let letter = driver.dead_letters().unwrap().remove(0);
        assert_eq!(letter.origin, Origin { topic: "in".into(), partition, offset: Offset(0) });
        assert_eq!((letter.key, letter.value, letter.time), (None, Some(b"v".to_vec()), RecordTime(7)));
        assert_eq!((letter.cause.as_str(), &letter.headers), ("refused", &headers));
    }
}

#[test]
fn what_does_not_decode_is_a_dead_letter_that_names_the_half_and_the_format() {
    let app = Topology::new();
    app.stream(&numbers("in")).to(&numbers("out"));
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe_record("in", &Record { key: Some(b"k"), value: Some(b"abc"), ..Record::default() }).unwrap();
    driver.pipe_record("in", &Record { key: None, value: Some(&[0; 8]), ..Record::default() }).unwrap();
    let causes: Vec<_> = driver.dead_letters().unwrap().into_iter().map(|letter| letter.cause).collect();
    assert_eq!(causes, ["cannot read the value as int64: it has 3 bytes instead of 8", "the key is null"]);
}

#[test]
fn a_result_too_large_for_its_topic_makes_the_input_a_dead_letter() {
    let app = Topology::new();
    app.stream(&numbers("sizes"))
        .map_values(|size| vec![0; size as usize])
        .to(&Topic::new("out", Utf8, Bytes));
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&numbers("sizes"), "k", 2_000_000).unwrap();
    assert!(driver.dead_letters().unwrap()[0].cause.contains("does not fit out"));
}

/// A format that holds numbers up to 2.
struct Tiny(u8);
struct TinyCodec;

impl Codec for TinyCodec {
    type Item = Tiny;

    fn format(&self) -> &str {
        "tiny"
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<Tiny, Fault> {
        Ok(Tiny(bytes[0]))
    }

    fn encode(&self, item: &Tiny, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.push(item.0);
        Ok(())
    }
}

impl WireForm for Tiny {
    type Model = i64;

    fn from_model(number: &i64) -> Result<Self, Fault> {
        if *number <= 2 { Ok(Self(*number as u8)) } else { Err(Fault::bad_record("too large")) }
    }

    fn into_model(self) -> Result<i64, Fault> {
        Ok(self.0.into())
    }
}

#[test]
fn a_value_that_the_store_cannot_hold_fails_its_record_and_not_the_commit() {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Via(TinyCodec));
    count(app.stream(&text("in")), counts).to(&numbers("out"));
    let mut driver = TestDriver::new(app).unwrap();
    for _ in 0..3 {
        driver.pipe(&text("in"), "k", "").unwrap();
    }
    assert_eq!(driver.dead_letters().unwrap()[0].origin.offset, Offset(2));
    driver.restart().unwrap();
    assert_eq!(driver.get(counts, "k").unwrap(), Some(2));
}

#[test]
fn a_passing_fault_holds_the_input_and_makes_no_dead_letter() {
    let (app, away) = (Topology::new(), Arc::new(AtomicBool::new(true)));
    let (counts, is_away) = (app.store("counts", Utf8, Int64), away.clone());
    count(app.stream(&text("in")), counts)
        .try_map(move |key, count| match is_away.load(Ordering::Relaxed) {
            true => Err(Fault::passing("away").into()),
            false => Ok((key, count)),
        })
        .to(&numbers("out"));
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&text("in"), "k", "").unwrap();
    driver.pipe(&text("in"), "k", "").unwrap();
    driver.advance(Duration::from_secs(60)).unwrap();
    assert_eq!(driver.read(&numbers("out")).unwrap(), []);

    away.store(false, Ordering::Relaxed);
    driver.advance(Duration::from_secs(5)).unwrap();
    assert_eq!(driver.read(&numbers("out")).unwrap(), [("k".into(), 1), ("k".into(), 2)]);
    assert_eq!(driver.dead_letters().unwrap(), []);
}

#[test]
fn a_store_that_was_not_connected_stops_the_job() {
    let app = Topology::new();
    let counts = app.store("counts", Utf8, Int64);
    drop(count(app.stream(&text("a")), counts));
    drop(
        app.stream(&text("b"))
            .process::<(), ()>([], move |context, key, _| Ok(context.store(counts)?.delete(&key)?)),
    );
    let error = TestDriver::new(app).unwrap().pipe(&text("b"), "k", "").unwrap_err();
    assert!(matches!(error, Error::Record { .. }) && error.to_string().contains("not connected"), "{error}");
}

#[test]
fn a_topology_that_contradicts_itself_is_refused() {
    let refusal = |build: fn(&Topology)| {
        let app = Topology::new();
        build(&app);
        TestDriver::new(app).err().unwrap().to_string()
    };
    assert!(refusal(|_| {}).contains("reads no topic"));
    assert!(refusal(|app| drop((app.stream(&text("a")), app.stream(&text("a"))))).contains("read twice"));
    assert!(
        refusal(|app| drop((app.stream(&text("a")), app.store("s", Utf8, Utf8))))
            .contains("no processor uses")
    );
    assert!(refusal(|app| drop(app.stream(&text("a b")))).contains("not a valid topic name"));
    let same_name = |app: &Topology| {
        drop(app.stream(&text("a")).repartition("r", Utf8, Utf8).repartition("r", Utf8, Utf8))
    };
    assert!(refusal(same_name).contains("used twice"));
}
