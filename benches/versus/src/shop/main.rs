//! Tidemill's side of `scripts/bench.sh operators`.

use std::process::ExitCode;

use clap::Parser;
use shop::ShopJob;
use tidemill::shell::{RunArgs, launch};

#[derive(Parser)]
#[command(name = "shop")]
enum Command {
    /// Run a job on Kafka, exactly-once
    Run {
        #[arg(long)]
        job: ShopJob,
        /// The names of the input topics start with its name
        #[arg(long, value_name = "TOPIC")]
        result_topic: String,
        #[command(flatten)]
        shell: RunArgs,
    },
}

fn main() -> ExitCode {
    launch(|Command::Run { job, result_topic, shell }| {
        shell.run(job.topology(&result_topic)).map(|()| ExitCode::SUCCESS)
    })
}
