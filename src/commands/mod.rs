//! The subcommands, and the flags that several of them take.

mod consume;
mod enrich;
mod generate;
mod produce;
mod run;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub(crate) use consume::Consume;
pub(crate) use enrich::Enrich;
pub(crate) use generate::Generate;
pub(crate) use produce::Produce;
pub(crate) use run::Run;
use sensors_formats::Format;
use tidemill::BoxError;

type Outcome = Result<ExitCode, BoxError>;

const INPUT_TOPIC: &str = "input-topic";
const RESULT_TOPIC: &str = "result-topic";

/// Lists the formats in `--help`, and suggests one for a misspelt name.
fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(|name| name.parse::<Format>())
}

/// Reports input that is skipped, and remembers that for the exit code.
#[derive(Default)]
struct Complaints {
    any: bool,
}

impl Complaints {
    fn report(&mut self, place: &str, cause: &str, help: Option<&str>) {
        self.any = true;
        tidemill::shell::report(&format!("{place}: {cause}"), help);
    }

    fn exit_code(&self) -> ExitCode {
        if self.any { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
