//! Jobs and workers on the in-memory log: exactly-once, and what stops a job from starting.
#![allow(clippy::unwrap_used)]

mod exactly_once;
mod format_check;
mod idle;
mod local_state;
mod machine;
mod scale_out;
mod simulation;
mod start_up;
mod stores;
mod time_order;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tidemill_api::codecs::{Bytes, Int64, Nullable, Utf8};
use tidemill_api::{Codec, KeyValueStore};
use tidemill_engine::log::{Log, MemoryLog, Partition, Record, TopicInfo};
use tidemill_engine::{
    Error, Extent, Job, JobSettings, SystemClock, Topic, TopicReader, TopicWriter, Topology,
};

fn sums() -> Topic<String, i64> {
    Topic::new("out", Utf8, Int64)
}

/// Keeps a running sum per key of `in`, whose records may be on any partition.
fn summing(input: impl Codec<Item = i64>, store: impl Codec<Item = i64>) -> Topology {
    let app = Topology::new();
    let totals = app.store("totals", Utf8, store);
    app.stream_by_key(&Topic::new("in", Utf8, Nullable::new(input)), "by-key", Utf8, |key, _| Ok(key))
        .process([totals.id()], move |context, key, number| {
            let totals = context.store(totals)?;
            let sum = totals.get(&key)?.unwrap_or(&0) + number.unwrap_or(0);
            totals.put(&key, sum)?;
            context.forward(key, sum);
            Ok(())
        })
        .to(&sums());
    app
}

/// `Int64` under another name, with every bit flipped and a byte more, so that neither reads the other.
struct Flipped;

impl Codec for Flipped {
    type Item = i64;

    fn format(&self) -> &str {
        "flipped"
    }

    fn decode(&self, bytes: &[u8], at: &tidemill_api::Decoding<'_>) -> Result<i64, tidemill_api::Fault> {
        Int64.decode(bytes.get(1..).unwrap_or_default(), at).map(|number| !number)
    }

    fn encode(
        &self,
        number: &i64,
        out: &mut Vec<u8>,
        at: &mut tidemill_api::Encoding<'_>,
    ) -> Result<(), tidemill_api::Fault> {
        out.push(0);
        Int64.encode(&!number, out, at)
    }
}

fn log_with(partitions: u32) -> MemoryLog {
    let log = MemoryLog::default();
    log.create(&[TopicInfo::new("in", partitions), TopicInfo::new("out", 1)]).unwrap();
    log
}

fn append(log: &MemoryLog, topic: &str, partition: u32, key: &str, value: Option<&[u8]>) {
    let mut writer = TopicWriter::open(log, &Topic::new(topic, Bytes, Bytes)).unwrap();
    writer
        .send_record(&Record {
            partition: Partition(partition),
            key: Some(key.as_bytes()),
            value,
            ..Record::default()
        })
        .unwrap();
    writer.flush().unwrap();
}

fn append_number(log: &MemoryLog, partition: u32, key: &str, number: i64) {
    append(log, "in", partition, key, Some(&number.to_be_bytes()));
}

fn read_all<T>(log: &MemoryLog, topic: &str, convert: impl Fn(&Record<'_>) -> T) -> Vec<T> {
    let mut all = Vec::new();
    let each = |record: Record<'_>| {
        all.push(convert(&record));
        Ok::<_, Error>(())
    };
    TopicReader::open(log, topic, Extent::Existing).unwrap().for_each(each).unwrap();
    all
}

fn read_sums(log: &MemoryLog) -> Vec<(String, i64)> {
    read_all(log, "out", |record| sums().decode(record).unwrap())
}

fn dead_letter_count(log: &MemoryLog) -> usize {
    read_all(log, "app-dead-letters", |_| ()).len()
}

fn run_to_end(log: &MemoryLog, topology: Topology) -> Result<(), Error> {
    let mut settings = JobSettings::new("app");
    (settings.stop_at_end, settings.workers) = (true, 2);
    Job::prepare(topology, settings, Arc::new(log.clone()), Arc::new(SystemClock))?
        .run("one", &AtomicBool::new(false))
}

fn by_key<T>(results: impl IntoIterator<Item = (String, T)>) -> BTreeMap<String, Vec<T>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    results.into_iter().for_each(|(key, result)| grouped.entry(key).or_default().push(result));
    grouped
}
