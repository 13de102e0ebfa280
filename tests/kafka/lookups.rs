//! Global tables, calls, dynamic sinks and upgrades, through the library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use tidemill::codecs::{Nullable, Utf8};
use tidemill::log::{Log, TopicInfo};
use tidemill::{Calls, Clock, Error, Job, JobSettings, SystemClock, Topic, TopicWriter, Topology};

use crate::rig::Rig;
use crate::running::{HANG, within};

fn texts(name: &str) -> Topic<String, Option<String>> {
    Topic::new(name, Utf8, Nullable::new(Utf8))
}

struct Instance(Arc<AtomicBool>, JoinHandle<Result<(), Error>>);

impl Instance {
    fn stop(self) {
        self.0.store(true, Ordering::Relaxed);
        self.1.join().unwrap().unwrap();
    }
}

impl Rig {
    fn prepare(&self, topology: Topology, instance: &str) -> Result<Arc<Job>, Error> {
        let mut settings = JobSettings::new(&self.id);
        (settings.workers, settings.state_dir) = (2, Some(self.state_dir(instance)));
        Job::prepare(topology, settings, self.log.clone(), Arc::new(SystemClock))
    }

    fn launch(&self, topology: Topology, instance: &'static str) -> Instance {
        let (job, stop) = (self.prepare(topology, instance).unwrap(), Arc::new(AtomicBool::new(false)));
        Instance(stop.clone(), thread::spawn(move || job.run(instance, &stop)))
    }

    fn write_texts(&self, topic: &str, records: impl IntoIterator<Item = (String, Option<String>)>) {
        let mut writer = TopicWriter::open(&*self.log, &texts(topic)).unwrap();
        records.into_iter().for_each(|(key, text)| writer.send(&key, &text, SystemClock.wall()).unwrap());
        writer.flush().unwrap();
    }

    /// Waits for a topic to have this many records, and gives their values.
    fn await_texts(&self, topic: &str, count: usize) -> Vec<String> {
        let read = || self.read(topic, |record| String::from_utf8(record.value.unwrap().to_vec()).unwrap());
        assert!(within(HANG, || read().len() >= count));
        read()
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_global_table_is_loaded_first_followed_across_a_rebalance_and_kept_over_a_restart() {
    let rig = Rig::new("global");
    let names = format!("{}-names", rig.id);
    rig.log.create(&[TopicInfo::new(&names, 3)]).unwrap();
    let topology = || {
        let app = Topology::new();
        let table = app.global_table("names", &texts(&names));
        app.stream(&texts(&rig.input))
            .left_join_global(&table, |_, id| id.clone(), |_, name| name.or(Some("nobody".into())))
            .to(&texts(&rig.output));
        app
    };
    // Asks on every partition, and says whether all answers have been this one.
    let mut asked = 0;
    let mut is_named = |id: &str, name: &str| {
        let count = |all: Vec<String>| all.iter().filter(|seen| *seen == name).count();
        let before = count(rig.await_texts(&rig.output, asked));
        rig.write_texts(&rig.input, (0..20).map(|key| (key.to_string(), Some(id.into()))));
        asked += 20;
        count(rig.await_texts(&rig.output, asked)) == before + 20
    };

    rig.write_texts(&names, (0..100_000).map(|id| (id.to_string(), Some(format!("name {id}")))));
    let first = rig.launch(topology(), "a");
    assert!(is_named("99999", "name 99999"));
    let second = rig.launch(topology(), "b");
    rig.write_texts(&names, [("1".into(), Some("renamed".into())), ("2".into(), None)]);
    assert!(within(HANG, || is_named("1", "renamed") && is_named("2", "nobody")));
    second.stop();
    first.stop();

    let partitions = Vec::from_iter(TopicInfo::new(&names, 3).all_partitions());
    let ends = rig.log.offsets(&partitions).unwrap().into_iter().map(|held| held.end);
    rig.log.trim(&partitions.iter().cloned().zip(ends).collect::<Vec<_>>()).unwrap();
    let again = rig.launch(topology(), "a");
    assert!(is_named("7", "name 7"));
    again.stop();
}

#[test]
#[ignore = "needs Kafka"]
fn results_of_calls_go_to_the_topics_that_they_name_within_the_limits_of_each() {
    let rig = Rig::new("dynamic");
    let [small, large, missing] = ["small", "large", "missing"].map(|name| format!("{}-{name}", rig.id));
    rig.log
        .create(&[
            TopicInfo { max_record_bytes: 2000, ..TopicInfo::new(&small, 1) },
            TopicInfo::new(&large, 3),
        ])
        .unwrap();
    let app = Topology::new();
    app.stream(&texts(&rig.input))
        .map_async("pad", Calls::at_most(8), |_, length| {
            Ok("x".repeat(length.as_deref().unwrap_or("").parse()?))
        })
        .to_dynamic(Utf8, Utf8, |topic, _| topic.clone());

    let lengths = || (0..300).map(|_| "1000").chain(["5000"]);
    for topic in [&small, &large, &missing] {
        rig.write_texts(&rig.input, lengths().map(|length| (topic.clone(), Some(length.into()))));
    }
    let instance = rig.launch(app, "a");
    assert!(within(HANG, || rig.dead_letters().len() >= 302));
    assert_eq!([rig.await_texts(&small, 300).len(), rig.await_texts(&large, 301).len()], [300, 301]);
    instance.stop();
    assert_eq!((rig.dead_letters().len(), rig.log.describe(&[&missing]).unwrap()), (302, vec![None]));
}

#[test]
#[ignore = "needs Kafka"]
fn a_repartition_topic_is_removed_only_once_the_group_is_empty() {
    let rig = Rig::new("upgrade");
    let through = |name| {
        let app = Topology::new();
        app.stream(&texts(&rig.input)).repartition(name, Utf8, Nullable::new(Utf8)).to(&texts(&rig.output));
        app
    };
    rig.write_texts(&rig.input, [("k".into(), Some("v".into()))]);
    let old = rig.launch(through("before"), "a");
    rig.await_texts(&rig.output, 1);
    let refusal = rig.prepare(through("after"), "b").map(drop).unwrap_err().to_string();
    assert!(refusal.contains("other instances are running"), "{refusal}");
    old.stop();
    rig.prepare(through("after"), "b").unwrap();
}
