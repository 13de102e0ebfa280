//! What every program around a topology needs: settings, logs, signals and error messages.
//!
//! [`main`] is all of it for a program with no flags of its own. Any other flattens [`RunArgs`] or
//! [`ClusterArgs`] into its own `clap` commands and calls [`launch`].

mod cluster;
mod file;
mod memory;
#[cfg(feature = "confluent")]
mod registry;
mod run;
mod settings;
mod state_dir;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use tracing::level_filters::LevelFilter;

pub use self::cluster::ClusterArgs;
pub use self::memory::MemoryArgs;
#[cfg(feature = "confluent")]
pub use self::registry::RegistryArgs;
pub use self::run::RunArgs;
use crate::log::LogError;
use crate::{BoxError, Error, Fault, Topology};

/// Runs a topology as the program `name`, whose `run` command takes [`RunArgs`].
pub fn main(name: &str, topology: Topology) -> ExitCode {
    #[derive(Parser)]
    enum Commands {
        /// Run the job on Kafka, exactly-once
        Run(RunArgs),
    }
    launch_as(Commands::command().name(name.to_owned()), |Commands::Run(args)| {
        args.run(topology).map(|()| ExitCode::SUCCESS)
    })
}

/// Reads the settings, starts logging, calls `program`, and reports its error.
///
/// Each `--some-flag` of a subcommand can also be given as `<PROGRAM>_SOME_FLAG` in the environment, or as
/// `some-flag` in the YAML file of `--config`. Flags go over the environment, and that over the file.
/// A flag whose id begins with `flag_only_` is taken from the command line alone.
pub fn launch<Cli: Parser>(program: impl FnOnce(Cli) -> Result<ExitCode, BoxError>) -> ExitCode {
    launch_as(Cli::command(), program)
}

fn launch_as<Cli: FromArgMatches>(
    command: clap::Command,
    program: impl FnOnce(Cli) -> Result<ExitCode, BoxError>,
) -> ExitCode {
    let outcome = settings::layer(command, std::env::args_os(), std::env::vars_os()).and_then(|command| {
        let matches = command.get_matches();
        start_logging(matches.get_one(settings::LOG_LEVEL).copied().unwrap_or(LevelFilter::INFO));
        program(Cli::from_arg_matches(&matches)?)
    });
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough is no failure.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        report(&error.to_string(), help(&error));
        ExitCode::FAILURE
    })
}

/// Prints an error on stderr, with the way forward if there is one.
pub fn report(problem: &str, help: Option<&str>) {
    use io::Write;
    let help = help.map(|help| format!("  help: {}\n", printable(help))).unwrap_or_default();
    // If stderr is closed too, there is nobody left to tell.
    drop(io::stderr().write_all(format!("error: {}\n{help}", printable(problem)).as_bytes()));
}

/// Escapes control characters, so that text from a record cannot steer the terminal or fake a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

fn help(error: &BoxError) -> Option<&str> {
    match (error.downcast_ref::<Error>(), error.downcast_ref::<Fault>(), error.downcast_ref::<LogError>()) {
        (Some(error), ..) => error.help(),
        (_, Some(fault), _) => fault.help(),
        (.., Some(LogError::Fatal { help, .. })) => help.as_deref(),
        _ => None,
    }
}

fn start_logging(level: LevelFilter) {
    let logs = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_thread_names(true);
    // A program that has set up logging of its own keeps it.
    drop(logs.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).try_init());
}
