//! Upgrades, global tables, calls to other systems and dynamic sinks.
#![allow(clippy::unwrap_used)]

mod calls;
mod dynamic_sinks;
mod global_tables;
mod upgrades;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::log::{Log, MemoryLog, Record, RecordTime, TopicInfo};
use tidemill_engine::{
    Embedded, Error, Extent, Job, JobSettings, Simulator, SystemClock, TestDriver, Topic, TopicReader,
    TopicWriter, Topology, Worker,
};

fn numbers(name: &str) -> Topic<String, i64> {
    Topic::new(name, Utf8, Int64)
}

fn log_with(topics: &[(&str, u32)]) -> MemoryLog {
    let log = MemoryLog::default();
    topics.iter().for_each(|(name, partitions)| log.create(&[TopicInfo::new(name, *partitions)]).unwrap());
    log
}

fn write<V: 'static>(
    log: &dyn Log,
    topic: &Topic<String, V>,
    records: impl IntoIterator<Item = (impl Into<String>, V)>,
) {
    let mut writer = TopicWriter::open(log, topic).unwrap();
    records.into_iter().for_each(|(key, value)| writer.send(&key.into(), &value, RecordTime(1)).unwrap());
    writer.flush().unwrap();
}

fn values<V: 'static>(log: &dyn Log, topic: &Topic<String, V>) -> Vec<V> {
    let mut all = Vec::new();
    let each = |record: Record<'_>| {
        all.push(topic.decode(&record).unwrap().1);
        Ok::<_, Error>(())
    };
    TopicReader::open(log, topic.name(), Extent::Existing).unwrap().for_each(each).unwrap();
    all
}

fn settings(state_dir: Option<&Path>) -> JobSettings {
    let mut settings = JobSettings::new("app");
    settings.state_dir = state_dir.map(Path::to_owned);
    settings
}

fn prepare(log: &MemoryLog, topology: Topology, settings: JobSettings) -> Result<Arc<Job>, Error> {
    Job::prepare(topology, settings, Arc::new(log.clone()), Arc::new(SystemClock))
}

fn run_to_end(log: &MemoryLog, topology: Topology, mut settings: JobSettings) -> Result<(), Error> {
    (settings.stop_at_end, settings.workers) = (true, 2);
    prepare(log, topology, settings)?.run("one", &AtomicBool::new(false))
}

fn explain(error: &Error) -> String {
    format!("{error} / {}", error.help().unwrap_or_default())
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in: {text}"));
}

/// Keeps the order of each key's records.
fn by_key<V>(mut records: Vec<(String, V)>) -> Vec<(String, V)> {
    records.sort_by(|a, b| a.0.cmp(&b.0));
    records
}
