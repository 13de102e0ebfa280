//! What the threads that cause faults share: a view of the job's progress, and the count of faults.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::rig::{PARTITIONS, Rig};

const ASK_TIME: Duration = Duration::from_secs(1);
const ASK_GAP: Duration = Duration::from_millis(100);

pub(super) struct Watch<'a> {
    rig: &'a Rig,
    observer: BaseConsumer,
    started: Instant,
    counts: Mutex<BTreeMap<&'static str, usize>>,
    failed: AtomicBool,
}

impl<'a> Watch<'a> {
    pub(super) fn new(rig: &'a Rig) -> Self {
        // At this level it is told the committed offsets without a wait for commits that are under way.
        let observer = rig.client(&[
            ("group.id", &rig.id),
            ("isolation.level", "read_uncommitted"),
            ("reconnect.backoff.max.ms", "500"),
        ]);
        Self { rig, observer, started: Instant::now(), counts: Mutex::default(), failed: false.into() }
    }

    /// A condition that holds once every partition of the input has had a commit since it was first checked.
    pub(super) fn progress(&self) -> impl FnMut() -> bool {
        let mut first = None;
        move || {
            thread::sleep(ASK_GAP);
            self.has_failed()
                || self.committed().is_some_and(|now| {
                    first.get_or_insert_with(|| now.clone()).iter().zip(&now).all(|(first, now)| now > first)
                })
        }
    }

    /// Whether every partition has all its replicas in sync, so that another broker can be spared.
    pub(super) fn is_replicated(&self) -> bool {
        thread::sleep(ASK_GAP);
        self.observer.fetch_metadata(None, ASK_TIME).is_ok_and(|cluster| {
            let mut partitions = cluster.topics().iter().flat_map(|topic| topic.partitions());
            partitions.all(|partition| partition.isr().len() == partition.replicas().len())
        })
    }

    pub(super) fn count(&self, victim: &str, fault: &'static str) {
        let mut counts = self.counts.lock().unwrap();
        *counts.entry(fault).or_default() += 1;
        let total: usize = counts.values().sum();
        println!("{:6.1} s {total:4}  {victim}: {fault}", self.started.elapsed().as_secs_f32());
    }

    pub(super) fn counts(&self) -> BTreeMap<&'static str, usize> {
        self.counts.lock().unwrap().clone()
    }

    /// Tells the other threads to give up.
    pub(super) fn fail(&self) {
        self.failed.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    fn committed(&self) -> Option<Vec<i64>> {
        let mut input = TopicPartitionList::new();
        input.add_partition_range(&self.rig.input, 0, PARTITIONS.cast_signed() - 1);
        let answer = self.observer.committed_offsets(input, ASK_TIME).ok()?;
        let offset = |partition| {
            let found = answer.find_partition(&self.rig.input, partition)?;
            found.error().ok().and(found.offset().to_raw())
        };
        (0..PARTITIONS.cast_signed()).map(offset).collect()
    }
}
