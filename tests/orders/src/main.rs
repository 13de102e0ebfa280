//! The job as a program, with the flags by which the tests start `sensors` too.

use std::process::ExitCode;

use clap::Parser;
use tidemill::shell::{RunArgs, launch};

#[derive(Parser)]
#[command(name = "orders")]
enum Command {
    /// Run the job on Kafka, exactly-once
    Run {
        #[arg(long, value_name = "TOPIC")]
        input_topic: String,
        #[arg(long, value_name = "TOPIC")]
        result_topic: String,
        #[command(flatten)]
        shell: RunArgs,
    },
}

fn main() -> ExitCode {
    launch(|Command::Run { input_topic, result_topic, shell }| {
        shell.run(orders::topology(&input_topic, &result_topic)).map(|()| ExitCode::SUCCESS)
    })
}
