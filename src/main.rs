//! The `sensors` program.

mod commands;
mod input;
mod lines;
mod printer;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{Consume, Convert, Enrich, Generate, Produce, Run};

/// Turns on/off readings into how long each state lasted
#[derive(Parser)]
#[command(name = "sensors", version)]
#[command(after_help = "Each --some-flag can also be set as SENSORS_SOME_FLAG, or in the file of --config.")]
enum Command {
    /// Work out the durations in a file of readings, with no broker
    Enrich(Enrich),
    /// Run the job on Kafka, exactly-once
    Run(Run),
    /// Send a file of readings to a topic
    Produce(Produce),
    /// Print the committed records of a topic
    Consume(Consume),
    /// Make up readings, and print them or send them to a topic
    Generate(Generate),
    /// Transcode records from one format to another, one a line, from stdin
    Convert(Convert),
}

fn main() -> ExitCode {
    tidemill::shell::launch(|command| match command {
        Command::Enrich(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Produce(command) => command.execute(),
        Command::Consume(command) => command.execute(),
        Command::Generate(command) => command.execute(),
        Command::Convert(command) => command.execute(),
    })
}
