//! Records a second through aggregates and joins.

mod events;
mod lap;
mod model;

use std::num::NonZeroUsize;

use clap::ValueEnum;
use shop::ShopJob;
use tidemill::codecs::{Bytes, Utf8};
use tidemill::log::{Log, RecordTime};
use tidemill::{BoxError, Topic, TopicWriter};

use self::events::{Event, RECORDS_PER_MILLISECOND, events, prelude};
use self::lap::lap;
use super::race::take_turns;
use crate::application::Application;
use crate::cluster::Cluster;
use crate::contender::{Contender, Work};
use crate::digest::Referee;

#[derive(clap::Args)]
pub(crate) struct Operators {
    /// [default: all]
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<ShopJob>,
    /// Multiplies the length of each job's input
    #[arg(long, default_value_t = 1.0, value_parser = parse_scale)]
    scale: f64,
    /// Kafka Streams runs once with each [default: the faster one for the job]
    #[arg(long, value_delimiter = ',')]
    stores: Vec<Store>,
    /// Run one side alone, to profile or tune it
    #[arg(long, value_name = "SIDE")]
    only: Option<Side>,
    /// How often each runs; the medians are compared
    #[arg(long, default_value = "1")]
    rounds: NonZeroUsize,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Side {
    Ours,
    Baseline,
}

#[derive(ValueEnum, Clone, Copy)]
enum Store {
    Memory,
    Rocksdb,
}

impl Store {
    fn baseline(self) -> Contender {
        match self {
            Self::Memory => Contender::tuned("in memory", "-Xms3g -Xmx3g store=memory"),
            Self::Rocksdb => Contender::tuned("RocksDB", "-Xms2g -Xmx2g store=rocksdb"),
        }
    }
}

/// Kafka Streams' faster store, and about as many records as it then does in 25 s on two cores.
fn calibration(job: ShopJob) -> (Store, u32) {
    match job {
        ShopJob::WordCount => (Store::Memory, 400_000),
        ShopJob::Tumbling => (Store::Memory, 4_000_000),
        ShopJob::Sessions => (Store::Rocksdb, 800_000),
        ShopJob::StreamTable => (Store::Rocksdb, 5_000_000),
        ShopJob::StreamStream => (Store::Rocksdb, 1_000_000),
        ShopJob::ForeignKey => (Store::Memory, 700_000),
    }
}

fn parse_scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=20.0).contains(scale)).ok_or("give a number from 0.001 to 20")
}

impl Operators {
    pub(super) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        let jobs = if self.jobs.is_empty() { ShopJob::value_variants() } else { &self.jobs };
        jobs.iter().try_for_each(|&job| self.compare(cluster, job))
    }

    fn compare(&self, cluster: &Cluster, job: ShopJob) -> Result<(), BoxError> {
        let (faster, records) = calibration(job);
        let timed = (f64::from(records) * self.scale) as usize;
        let warm_up = prelude(job) + timed / 2;
        println!("{job}: {warm_up} records to warm up, then {timed} that are timed");

        let stores = if self.stores.is_empty() { &[faster][..] } else { &self.stores };
        let baselines: Vec<_> = stores.iter().map(|store| store.baseline()).collect();
        let mut contenders = Vec::new();
        if self.only != Some(Side::Baseline) {
            contenders.push(&Contender::TIDEMILL);
        }
        if self.only != Some(Side::Ours) {
            contenders.extend(&baselines);
        }

        // The input ends about now: brokers refuse records from the future, and expire old changelogs.
        let start = RecordTime(cluster.epoch.0 - ((warm_up + timed) / RECORDS_PER_MILLISECOND) as i64);
        let referee = Referee::with_model(model::expected(job, events(job, start).take(warm_up + timed)));
        take_turns(&contenders, self.rounds, referee, |contender| {
            let (application, mut events) =
                (Application::doing(Work::Shop(job), cluster)?, events(job, start));
            let output = &application.output.name;
            let mut write = |count| write(&cluster.log, job, output, events.by_ref().take(count));
            write(warm_up)?;
            let process = application.start(contender, None)?;
            let figures = lap(cluster, &application, &process, timed, || write(timed))?;
            process.stop()?;
            let results = model::actual(job, &cluster.log, output)?;
            application.discard().map(|()| (figures, results))
        })
    }
}

/// Appends to the inputs of the job that writes to `output`.
fn write(
    log: &dyn Log,
    job: ShopJob,
    output: &str,
    events: impl Iterator<Item = Event>,
) -> Result<(), BoxError> {
    let mut writers = Vec::new();
    for &source in job.sources() {
        writers.push((source, TopicWriter::open(log, &Topic::new(&source.topic(output), Utf8, Bytes))?));
    }
    for Event { time, key, value } in events {
        let (source, bytes) = value.encode();
        let found = writers.iter_mut().find(|(own, _)| *own == source);
        found.ok_or("an event is not for this job")?.1.send(&key, &bytes, time)?;
    }
    Ok(writers.iter_mut().try_for_each(|(_, writer)| writer.flush())?)
}

#[cfg(test)]
mod tests {
    use tidemill::Embedded;

    use super::*;
    use crate::digest::Digest;

    #[test]
    fn each_job_gives_the_results_of_its_model() {
        for &job in ShopJob::value_variants() {
            // Stretched over minutes, so that windows close, sessions end and payments come too late.
            let input = || {
                let stretch = |event: Event| Event { time: RecordTime(event.time.0 * 100), ..event };
                events(job, RecordTime(0)).take(prelude(job) + 15_000).map(stretch)
            };
            let mut engine = Embedded::start(job.topology("out")).unwrap();
            write(engine.log(), job, "out", input()).unwrap();
            engine.settle().unwrap();
            let results = model::actual(job, engine.log(), "out").unwrap();
            assert_eq!(results, model::expected(job, input()), "{job}");
            assert_ne!(results, Digest::unordered([0; 0]), "{job}");
        }
    }
}
