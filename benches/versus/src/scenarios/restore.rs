//! From an empty state directory and a full changelog to the first results.

use std::num::{NonZeroU32, NonZeroUsize};

use sensors_formats::Format;
use tidemill::BoxError;

use super::crash::Crashes;
use crate::application::Application;
use crate::cluster::Cluster;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::figures::median;
use crate::input::Input;
use crate::population::Population;

/// The readings of random sensors that wait for a restore. Each gives a result only if its sensor was restored.
const PROBES: NonZeroU32 = NonZeroU32::new(1000).expect("it is not zero");

/// Short waits, so that the baseline's first results follow its restore at once.
const PROMPT: &str = "commit.interval.ms=100 poll.ms=20 cache=false";

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// The keys in the changelog
    #[arg(long, default_value = "5000000")]
    sensors: NonZeroU32,
    /// How often each restores; the medians are compared
    #[arg(long, default_value = "1")]
    rounds: NonZeroUsize,
    /// Leave out Kafka Streams
    #[arg(long)]
    alone: bool,
    #[command(flatten)]
    crashes: Crashes,
}

struct Entrant<'a> {
    contender: &'a Contender,
    application: Application<'a>,
    timings: Vec<Timing>,
}

/// Seconds from the assignment to the results, with a full changelog and with an empty one.
struct Timing {
    full: f64,
    empty: f64,
}

impl Timing {
    fn net(&self) -> f64 {
        self.full - self.empty
    }
}

impl Restore {
    pub(super) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        println!("protobuf: a changelog of {} keys, and an empty state directory", self.sensors);
        let mut population = Population::new(self.sensors);
        let mut input = Input::create(cluster, Format::Protobuf)?;
        input.append(population.first_round())?;

        let tidemill = Contender::TIDEMILL;
        let rocksdb = Contender::tuned("RocksDB", &format!("-Xmx1g store=rocksdb {PROMPT}"));
        let in_memory = Contender::tuned("in memory", &format!("-Xms4g -Xmx4g store=memory {PROMPT}"));
        let mut entrants = vec![Entrant::prepare(&tidemill, &tidemill, &input)?];
        if !self.alone {
            // Both of its stores write the same changelog, and this one is quicker about it.
            entrants.push(Entrant::prepare(&rocksdb, &in_memory, &input)?);
            entrants.push(Entrant::prepare(&in_memory, &in_memory, &input)?);
        }

        for _ in 0..self.rounds.get() {
            input.append(population.by_ref().take(PROBES.get() as usize))?;
            let mut referee = Referee::expecting(Some(input.readings - u64::from(self.sensors.get())));
            for entrant in &mut entrants {
                entrant.restore(&input)?;
                referee.check(entrant.contender, entrant.application.digest()?)?;
            }
            referee.announce();
        }

        let ours = entrants.remove(0);
        for theirs in entrants {
            let ratio = |seconds: fn(&Timing) -> f64| {
                median(theirs.timings.iter().map(seconds)) / median(ours.timings.iter().map(seconds))
            };
            let (net, whole) = (ratio(Timing::net), ratio(|timing| timing.full));
            println!(
                "  {:<26}takes {net:.2}x as long, or {whole:.2}x with nothing taken off",
                theirs.contender
            );
            theirs.application.discard()?;
        }
        self.crashes.run(&ours.application, &mut input, population, self.sensors)?;
        ours.application.discard()?;
        input.discard()
    }
}

impl<'a> Entrant<'a> {
    /// Has `writer` fill the changelog that `contender` will restore.
    fn prepare(contender: &'a Contender, writer: &Contender, input: &Input<'a>) -> Result<Self, BoxError> {
        let application = Application::create(input)?;
        let job = application.start(writer, None)?;
        application.wait_for_commit_of(input.readings, &job)?;
        println!("  {contender:<26}has its changelog after {:.0?}", job.started.elapsed());
        job.stop()?;
        Ok(Self { contender, application, timings: Vec::new() })
    }

    fn restore(&mut self, input: &Input<'_>) -> Result<(), BoxError> {
        let empty = seconds_without_state(self.contender, input.cluster)?;
        self.application.empty_state_dir()?;
        self.application.wait_for_empty_group()?;
        let (full, peak_mib) = catch_up(self.contender, &self.application, input)?;
        let timing = Timing { full, empty };
        let (contender, net) = (self.contender, timing.net());
        println!(
            "  {contender:<26}{net:>6.2} s ({full:.2} s, less {empty:.2} s with no state) {peak_mib:>6.0} MiB"
        );
        self.timings.push(timing);
        Ok(())
    }
}

/// What any start takes once it has its partitions: loading classes, opening stores, a first transaction.
fn seconds_without_state(contender: &Contender, cluster: &Cluster) -> Result<f64, BoxError> {
    let mut input = Input::create(cluster, Format::Protobuf)?;
    input.append(Population::new(PROBES).first_round())?;
    let application = Application::create(&input)?;
    let (seconds, _) = catch_up(contender, &application, &input)?;
    application.discard()?;
    input.discard()?;
    Ok(seconds)
}

/// The seconds from the group's assignment until all of the input is committed, and the peak MiB.
fn catch_up(
    contender: &Contender,
    application: &Application<'_>,
    input: &Input<'_>,
) -> Result<(f64, f64), BoxError> {
    let job = application.start(contender, None)?;
    let assigned = job.wait_until("an assignment", || application.is_assigned())?;
    application.wait_for_commit_of(input.readings, &job)?;
    let figures = (assigned.elapsed().as_secs_f64(), job.peak_mib()?);
    job.stop()?;
    Ok(figures)
}
