//! `store/<use>/<cached or disk>`: a record that reads and writes a random one of a million keys.

use std::time::{Duration, Instant};

use criterion::Criterion;
use tidemill::codecs::{Int64, Utf8};
use tidemill::log::RecordTime;
use tidemill::{BoxError, Embedded, KeyValueStore, OrderedStore, Topic, TopicWriter, Topology};

use crate::job::{BATCH, bench_batches};

const KEYS: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Get,
    GetWithTtl,
    /// The ten keys that differ from the record's in their last digit.
    Scan,
}

pub(crate) fn bench(criterion: &mut Criterion) {
    for (name, usage) in [("get", Use::Get), ("get-with-ttl", Use::GetWithTtl), ("scan-10", Use::Scan)] {
        for (place, memory) in [("cached", 1 << 30), ("disk", 32 << 20)] {
            // Filling takes seconds, so it waits until this is known to be among those asked for.
            let mut filled = None;
            bench_batches(criterion, "store", &format!("{name}/{place}"), |bencher| {
                let job = filled.get_or_insert_with(|| Filled::new(usage, memory).expect("the job failed"));
                bencher.iter_custom(|batches| {
                    (0..batches).map(|_| job.time_batch().expect("the job failed")).sum()
                });
            });
        }
    }
}

struct Filled {
    engine: Embedded,
    writer: TopicWriter<String, i64>,
    random: fastrand::Rng,
}

impl Filled {
    /// A zero only puts its key.
    fn new(usage: Use, memory: usize) -> Result<Self, BoxError> {
        let (app, input) = (Topology::new(), Topic::new("in", Utf8, Int64));
        let store = match usage {
            Use::GetWithTtl => app.store_with_ttl("sums", Utf8, Int64, Duration::from_secs(3600)),
            _ => app.store("sums", Utf8, Int64),
        };
        drop(app.stream(&input).process::<(), ()>([store.id()], move |context, key, number| {
            let sums = context.store(store)?;
            let seen = match (number, usage) {
                (0, _) => 0,
                (_, Use::Scan) => sums.prefix(&key.as_bytes()[..key.len() - 1])?.count() as i64,
                _ => *sums.get(&key)?.ok_or("a key is missing")?,
            };
            Ok(sums.put(&key, seen + number)?)
        }));
        let engine = Embedded::start_within(app, memory)?;
        let mut filled = Self { writer: engine.writer(&input)?, engine, random: fastrand::Rng::with_seed(1) };
        filled.run(0..KEYS, 0)?;
        Ok(filled)
    }

    fn time_batch(&mut self) -> Result<Duration, BoxError> {
        let mut random = self.random.fork();
        self.run((0..BATCH).map(|_| random.u32(..KEYS)), 1)
    }

    fn run(&mut self, keys: impl Iterator<Item = u32>, number: i64) -> Result<Duration, BoxError> {
        for key in keys {
            self.writer.send(&format!("key-{key:07}"), &number, RecordTime::default())?;
        }
        self.writer.flush()?;
        let start = Instant::now();
        self.engine.settle()?;
        let elapsed = start.elapsed();
        assert!(self.engine.take_dead_letters()?.is_empty(), "the job set records aside");
        Ok(elapsed)
    }
}
