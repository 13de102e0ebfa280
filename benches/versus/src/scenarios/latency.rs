//! From a reading to its committed result at a steady rate, and the cost of standing by.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};
use std::{iter, thread};

use sensors::job::Results;
use sensors_formats::Format;
use sensors_model::Timestamp;
use tidemill::{BoxError, Extent, KafkaLog, TopicReader};

use crate::application::Application;
use crate::cluster::Cluster;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::input::Input;
use crate::job::Job;
use crate::population::Population;

const SENSORS: NonZeroU32 = NonZeroU32::new(10_000).expect("it is not zero");
const SEND_INTERVAL: Duration = Duration::from_millis(1);
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct Latency {
    /// Seconds of readings that do not count
    #[arg(long, default_value_t = 30)]
    warm_up: u32,
    /// Seconds of readings that do
    #[arg(long, default_value = "30")]
    measured: NonZeroU32,
    /// Seconds without readings, over which CPU time is taken
    #[arg(long, default_value = "20")]
    idle: NonZeroU32,
}

/// Plays readings at the pace of their own times. Latency counts from when one was due and not from when it
/// was sent, so a stall cannot hide by holding up the sender.
#[derive(Clone, Copy)]
struct Schedule {
    first: Timestamp,
    started: Instant,
}

impl Schedule {
    fn due(&self, time: Timestamp) -> Instant {
        self.started + time.duration_since(self.first).unsigned_abs()
    }
}

impl Latency {
    pub(super) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        println!("protobuf: {} readings a second of {SENSORS} sensors, default settings", Population::RATE);
        let theirs = Contender::KafkaStreams {
            label: "defaults".into(),
            settings: "tuned=false store=rocksdb cache=false".into(),
        };
        let mut referee = Referee::expecting(Some(self.readings()));
        let our_p99 = self.run_one(cluster, &Contender::TIDEMILL, &mut referee)?;
        let their_p99 = self.run_one(cluster, &theirs, &mut referee)?;
        referee.announce();
        println!("  {:<26}{:.2}x the p99", "ratio", our_p99.div_duration_f64(their_p99));
        Ok(())
    }

    fn readings(&self) -> u64 {
        (u64::from(self.warm_up) + u64::from(self.measured.get())) * Population::RATE
    }

    /// Returns the p99.
    fn run_one(
        &self,
        cluster: &Cluster,
        contender: &Contender,
        referee: &mut Referee,
    ) -> Result<Duration, BoxError> {
        let (mut population, mut input) =
            (Population::new(SENSORS), Input::create(cluster, Format::Protobuf)?);
        input.append(population.first_round())?;
        let application = Application::create(&input)?;
        let job = application.start(contender, None)?;
        application.wait_for_commit_of(input.readings, &job)?;

        let played = self.play(population, &mut input, &application.results()?);
        let mut latencies = played.map_err(|error| job.failure(&error.to_string()))?;
        let measured = &mut latencies[(u64::from(self.warm_up) * Population::RATE) as usize..];
        measured.sort_unstable();
        let [p50, p99, max] =
            [50, 99, 100].map(|percent| measured[(measured.len() * percent).div_ceil(100) - 1]);
        println!("  {contender:<26}p50 {p50:.1?}, p99 {p99:.1?}, max {max:.1?}");
        println!("  {contender:<26}{:.2}% of a core when idle", 100.0 * self.idle_share(&job)?);

        job.stop()?;
        referee.check(contender, application.digest()?)?;
        application.discard()?;
        input.discard()?;
        Ok(p99)
    }

    /// Sends the readings as they fall due, and returns their latencies in the order of arrival.
    fn play(
        &self,
        population: Population,
        input: &mut Input<'_>,
        results: &Results,
    ) -> Result<Vec<Duration>, BoxError> {
        let (log, count) = (&input.cluster.log, usize::try_from(self.readings())?);
        let mut readings = population.take(count).peekable();
        let first = readings.peek().ok_or("there are no readings")?.reading.time;
        let schedule = Schedule { first, started: Instant::now() };
        thread::scope(|scope| {
            let reader = scope.spawn(|| time_arrivals(log, results, count, schedule));
            while readings.peek().is_some() && !reader.is_finished() {
                let now = Instant::now();
                input.append(iter::from_fn(|| {
                    readings.next_if(|state| schedule.due(state.reading.time) <= now)
                }))?;
                thread::sleep(SEND_INTERVAL.saturating_sub(now.elapsed()));
            }
            reader.join().map_err(|_| "the reader panicked")?
        })
    }

    fn idle_share(&self, job: &Job) -> Result<f64, BoxError> {
        thread::sleep(SETTLING_TIME);
        let (before, since) = (job.cpu_seconds()?, Instant::now());
        thread::sleep(Duration::from_secs(self.idle.get().into()));
        if job.has_exited()? {
            return Err(job.failure("the job exited while idle"));
        }
        Ok((job.cpu_seconds()? - before) / since.elapsed().as_secs_f64())
    }
}

fn time_arrivals(
    log: &KafkaLog,
    results: &Results,
    count: usize,
    schedule: Schedule,
) -> Result<Vec<Duration>, BoxError> {
    let mut reader = TopicReader::open(log, results.name(), Extent::Endless)?;
    let (mut latencies, mut last_arrival) = (Vec::with_capacity(count), Instant::now());
    while latencies.len() < count {
        if last_arrival.elapsed() > SILENCE_LIMIT {
            return Err(format!("only {} of {count} results came", latencies.len()).into());
        }
        for record in reader.read()?.into_iter().flat_map(|batch| batch.iter()) {
            last_arrival = Instant::now();
            let lasted = results.decode(&record)?.1.ok_or("a result is a tombstone")?;
            // A result ends at the time of the reading that gave it.
            latencies.push(last_arrival - schedule.due(lasted.reading.time.checked_add(lasted.duration)?));
        }
    }
    Ok(latencies)
}
