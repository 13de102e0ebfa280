//! The embedded log, in memory and on disk.
#![allow(clippy::unwrap_used)]

mod behaviour;
mod crashes;
mod directory;
mod jobs;
mod model;

use std::collections::BTreeMap;
use std::ops::Range;

use tidemill_engine::log::{
    Applicant, Batch, Checkpoint, Log, Member, Offset, Partition, Record, RecordTime, TopicInfo,
    TopicPartition,
};

/// So little that compaction takes several passes, and memtables and drafts overflow.
const MEMORY: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
struct Row {
    time: i64,
    key: String,
    value: Option<Vec<u8>>,
}

fn row(time: i64, key: impl ToString, value: Option<&[u8]>) -> Row {
    Row { time, key: key.to_string(), value: value.map(<[u8]>::to_vec) }
}

/// Rows of about 100 bytes, each with its number for a time and a key.
fn numbered(numbers: Range<i64>) -> Vec<Row> {
    numbers.map(|number| row(number, number, Some(&[7; 70]))).collect()
}

fn at(topic: &str, partition: u32) -> TopicPartition {
    TopicPartition { topic: topic.into(), partition: Partition(partition) }
}

fn compacted(name: &str, partitions: u32) -> TopicInfo {
    TopicInfo { compacted: true, ..TopicInfo::new(name, partitions) }
}

fn checkpoint(offset: u64) -> Checkpoint {
    Checkpoint { offset: Offset(offset), note: format!("at {offset}") }
}

fn batch(to: &TopicPartition, rows: &[Row]) -> Batch {
    let mut batch = Batch::default();
    for Row { time, key, value } in rows {
        let (time, key, value) = (RecordTime(*time), Some(key.as_bytes()), value.as_deref());
        batch.push(&Record { partition: to.partition, time, key, value, ..Record::default() });
    }
    batch
}

fn write(log: &dyn Log, to: &TopicPartition, rows: &[Row]) {
    let mut writer = log.writer(&[]).unwrap();
    writer.send(&to.topic, &batch(to, rows)).unwrap();
    writer.flush().unwrap();
}

fn join(log: &dyn Log, name: &str) -> Box<dyn Member> {
    log.join(&Applicant { name, anchors: &[], outputs: &[], memory: MEMORY }).unwrap()
}

fn held(log: &dyn Log, at: &TopicPartition) -> Range<u64> {
    let held = log.offsets(std::slice::from_ref(at)).unwrap().remove(0);
    held.start.0..held.end.0
}

fn read_batch(log: &dyn Log, at: &TopicPartition) -> Batch {
    let (held, mut records) = (held(log, at), Batch::default());
    let mut cursor = log.reader(1, MEMORY).unwrap().open(at, Offset(held.start)).unwrap();
    while cursor.position().0 < held.end {
        cursor.read(&mut records).unwrap();
    }
    assert!(records.iter().is_sorted_by(|one, next| one.offset < next.offset));
    records
}

/// All that a partition holds, by offset.
fn read(log: &dyn Log, at: &TopicPartition) -> BTreeMap<u64, Row> {
    let row_of = |record: Record<'_>| row(record.time.0, record.key.unwrap().escape_ascii(), record.value);
    read_batch(log, at).iter().map(|record| (record.offset.0, row_of(record))).collect()
}
