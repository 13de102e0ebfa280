//! Runs a job on Tidemill and the same job on Kafka Streams in turn, on one broker and one input.
//! `scripts/bench.sh` builds both and starts the broker; `docs/performance.md` has the method.

mod application;
mod cluster;
mod contender;
mod digest;
mod figures;
mod input;
mod job;
mod measure;
mod population;
mod scenarios;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cluster::Cluster;
use crate::scenarios::Scenario;

/// Compares jobs with their Kafka Streams twins
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(clap::Args)]
struct Options {
    #[arg(long)]
    brokers: String,
    /// The directory of the programs `sensors` and `shop`
    #[arg(long)]
    programs: PathBuf,
    /// The baseline's classes and libraries
    #[arg(long)]
    classpath: String,
    #[arg(long, default_value = "java")]
    java: PathBuf,
    #[arg(long, global = true, default_value = "4")]
    partitions: NonZeroU32,
    /// Settings of the baseline, and with a leading dash of its JVM, on top of the scenario's
    #[arg(long, global = true, value_delimiter = ' ', allow_hyphen_values = true)]
    baseline: Vec<String>,
    /// Flags for Tidemill's `run` command, in place of the scenario's
    #[arg(long, global = true, value_delimiter = ' ', allow_hyphen_values = true)]
    ours: Vec<String>,
}

fn main() -> ExitCode {
    let Arguments { options, scenario } = Arguments::parse();
    match Cluster::connect(options).and_then(|cluster| scenario.run(&cluster)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
