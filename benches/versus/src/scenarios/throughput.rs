//! Records a second with state that fits in memory.

use std::num::{NonZeroU32, NonZeroUsize};

use sensors::generator::Generator;
use sensors_formats::Format;
use tidemill::BoxError;

use super::race::Race;
use crate::cluster::Cluster;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::input::Input;
use crate::population::START;

/// The baseline gets the smallest heap that reaches this share of its best rate.
const GOOD_ENOUGH: f64 = 0.95;

/// With so many, few sensors come twice between commits, and the baseline's record cache only slows it.
const MANY_SENSORS: u32 = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct Throughput {
    /// The second half of them is timed
    #[arg(long, default_value_t = 10_000_000)]
    readings: u64,
    #[arg(long, default_value = "10000")]
    sensors: NonZeroU32,
    #[arg(long, value_delimiter = ',', default_value = "protobuf,json-iso")]
    formats: Vec<Format>,
    /// How often each runs; the medians are compared
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// The heaps to try for the baseline, in MiB [default: 1024, or 2048 from a million sensors]
    #[arg(long, value_delimiter = ',')]
    heaps: Vec<u32>,
}

impl Throughput {
    pub(super) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        let Self { readings, sensors, .. } = *self;
        for &format in &self.formats {
            println!("{format}: {readings} readings of {sensors} sensors");
            let mut input = Input::create(cluster, format)?;
            input.append(Generator::new(1, sensors, START).take(readings.try_into()?))?;
            let race = Race { input: &input, timed: readings / 2..readings };
            let baseline = self.baseline(self.choose_heap(&race)?);
            race.run([&Contender::TIDEMILL, &baseline], self.rounds, Referee::expecting(None))?;
            input.discard()?;
        }
        Ok(())
    }

    fn has_few_sensors(&self) -> bool {
        self.sensors.get() < MANY_SENSORS
    }

    fn baseline(&self, heap_mib: u32) -> Contender {
        let settings = format!("-Xmx{heap_mib}m store=memory cache={}", self.has_few_sensors());
        Contender::tuned(&format!("{heap_mib} MiB"), &settings)
    }

    fn choose_heap(&self, race: &Race<'_>) -> Result<u32, BoxError> {
        match self.heaps[..] {
            [] => return Ok(if self.has_few_sensors() { 1024 } else { 2048 }),
            [only] => return Ok(only),
            // The broker's own JIT would otherwise count against the first heap.
            _ => race.trial(&Contender::TIDEMILL)?,
        };
        let mut rates = Vec::new();
        for &heap_mib in &self.heaps {
            let contender = self.baseline(heap_mib);
            match race.trial(&contender) {
                Ok(figures) => {
                    println!("  {contender:<26}{figures}  (choosing the heap)");
                    rates.push((heap_mib, figures.per_second));
                }
                Err(error) => {
                    println!("  {contender:<26}{}", error.to_string().lines().next().unwrap_or_default())
                }
            }
        }
        let best = rates.iter().map(|&(_, rate)| rate).fold(0.0, f64::max);
        let good = rates.iter().filter(|&&(_, rate)| rate >= GOOD_ENOUGH * best);
        good.map(|&(heap_mib, _)| heap_mib).min().ok_or_else(|| "the baseline failed with every heap".into())
    }
}
