//! Runs `sensors run` and the same job on Kafka Streams in turn, on one broker and one input.
//! `scripts/bench.sh` builds both and starts the broker; `docs/performance.md` has the method.

mod arena;
mod contender;
mod measure;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::Parser;
use sensors_formats::Format;
use tidemill::BoxError;

use crate::arena::Arena;
use crate::contender::Contender;
use crate::measure::Figures;

/// The baseline gets the smallest heap that reaches this share of its best rate.
const GOOD_ENOUGH: f64 = 0.95;

/// The fastest found on two cores. Compact object headers need Java 25, and older ones ignore the flag.
const BEST_SETTINGS: &str = "-XX:+UseParallelGC -XX:+IgnoreUnrecognizedVMOptions -XX:+UseCompactObjectHeaders \
                             num.stream.threads=2 commit.interval.ms=1000";

#[derive(Parser)]
struct Options {
    #[arg(long)]
    brokers: String,
    /// The `sensors` program
    #[arg(long)]
    program: PathBuf,
    /// The baseline's classes and libraries
    #[arg(long)]
    classpath: String,
    #[arg(long, default_value = "java")]
    java: PathBuf,
    #[arg(long, default_value_t = 10_000_000)]
    readings: u64,
    #[arg(long, default_value = "10000")]
    sensors: NonZeroU32,
    #[arg(long, default_value_t = 4)]
    partitions: u32,
    #[arg(long, value_delimiter = ',', default_value = "protobuf,json-iso")]
    formats: Vec<Format>,
    /// How often each runs; the medians are compared
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// The heaps to try for the baseline, in MiB
    #[arg(long, value_delimiter = ',', default_value = "512,1024,2048,4096")]
    heaps: Vec<u32>,
    /// Settings of the baseline, and with a leading dash of its JVM
    #[arg(long, value_delimiter = ' ', allow_hyphen_values = true)]
    #[arg(default_value = BEST_SETTINGS)]
    baseline: Vec<String>,
    /// More flags for `sensors run`
    #[arg(long, value_delimiter = ' ', allow_hyphen_values = true)]
    ours: Vec<String>,
}

fn main() -> Result<(), BoxError> {
    let options = Options::parse();
    let mut summary = Vec::new();
    for &format in &options.formats {
        println!(
            "{format}: {} readings, {} sensors, {} partitions",
            options.readings, options.sensors, options.partitions
        );
        let mut arena = Arena::fill(&options, format)?;
        let contenders =
            [Contender::KafkaStreams { heap_mib: choose_heap(&options, &mut arena)? }, Contender::Tidemill];

        let (mut runs, mut expected) = ([Vec::new(), Vec::new()], None);
        for _ in 0..options.rounds.get() {
            for (contender, runs) in contenders.iter().zip(&mut runs) {
                let (figures, results) = arena.run(contender)?;
                println!("  {contender:<26}{figures}");
                let digest = arena.digest(&results)?;
                if *expected.get_or_insert_with(|| digest.clone()) != digest {
                    return Err(format!("the results of {contender} differ from the first run's").into());
                }
                arena.discard(&results)?;
                runs.push(figures);
            }
        }
        let results: u64 = expected.iter().flatten().map(|(_, sensor)| sensor.results).sum();
        println!("  all runs gave the same {results} results");
        arena.discard_input()?;

        let [theirs, ours] = runs.map(|runs| Figures::median(&runs));
        summary.push(format!("{format:<10}{:<26}{theirs}", contenders[0]));
        summary.push(format!("{format:<10}{:<26}{ours}", contenders[1]));
        summary.push(format!("{format:<10}{:<26}{}", "ratio", ours.relative_to(&theirs)));
    }
    println!("\nMedians of {} runs each\n{}", options.rounds, summary.join("\n"));
    Ok(())
}

fn choose_heap(options: &Options, arena: &mut Arena<'_>) -> Result<u32, BoxError> {
    if let [only] = options.heaps[..] {
        return Ok(only);
    }
    // The broker's own JIT would otherwise count against the first heap.
    let (_, results) = arena.run(&Contender::Tidemill)?;
    arena.discard(&results)?;

    let mut rates = Vec::new();
    for &heap_mib in &options.heaps {
        let contender = Contender::KafkaStreams { heap_mib };
        match arena.run(&contender) {
            Ok((figures, results)) => {
                println!("  {contender:<26}{figures}  (choosing the heap)");
                arena.discard(&results)?;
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
