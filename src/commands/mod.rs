//! The subcommands, and the flags that several of them take.

mod consume;
mod convert;
mod enrich;
mod generate;
mod produce;
mod run;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub(crate) use consume::Consume;
pub(crate) use convert::Convert;
pub(crate) use enrich::Enrich;
pub(crate) use generate::Generate;
pub(crate) use produce::Produce;
pub(crate) use run::Run;
use sensors_formats::{Codecs, Format};
use tidemill::codecs::AvroSchema;
use tidemill::shell::RegistryArgs;
use tidemill::{BoxError, Encoding, Fault, HeadersBuf, Role, SharedCodec};

use crate::input::{BadLine, FileName};

type Outcome = Result<ExitCode, BoxError>;

const INPUT_TOPIC: &str = "input-topic";
const RESULT_TOPIC: &str = "result-topic";

/// Lists the formats in `--help`, and suggests one for a misspelt name.
fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(|name| name.parse::<Format>())
}

/// What a record holds.
#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum Kind {
    /// Results, or the store's changelog
    #[default]
    StateDuration,
    /// Readings
    SensorState,
}

/// Where the schemas that are not built in come from.
#[derive(clap::Args)]
struct SchemaArgs {
    /// An .avsc file that avro records may have been written with; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Avro")]
    writer_schema: Vec<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,
}

impl SchemaArgs {
    fn codecs(&self) -> Result<Codecs, Fault> {
        let read = |path: &PathBuf| {
            let text = fs::read_to_string(path).map_err(Fault::fatal);
            text.and_then(|text| AvroSchema::parse(text.trim_start_matches('\u{feff}')))
                .map_err(|fault| fault.at(path.display().to_string()))
        };
        let writer_schemas = self.writer_schema.iter().map(read).collect::<Result<_, _>>()?;
        Ok(Codecs { registry: self.registry.connect()?, writer_schemas })
    }
}

/// Encodes a record that is to be printed. One that names its schema in a header could never be read again.
fn encode_for_line<T: 'static>(codec: &SharedCodec<T>, topic: &str, item: &T) -> Result<Vec<u8>, Fault> {
    let (mut record, mut headers) = (Vec::with_capacity(128), HeadersBuf::default());
    let encoded =
        codec.encode(item, &mut record, &mut Encoding { topic, role: Role::Value, headers: &mut headers });
    encoded.map_err(|fault| fault.at(format!("cannot write it as {}", codec.format())))?;
    match headers.view().next() {
        Some(_) => Err(Fault::fatal("a line cannot hold a record's headers")
            .with_help("leave out --schema-id-in-header")),
        None => Ok(record),
    }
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

    fn report_lines(&mut self, file: &FileName, mut bad_lines: Vec<BadLine>) {
        bad_lines.sort_by_key(|line| line.number);
        for BadLine { number, fault } in bad_lines {
            self.report(&file.at_line(number), &fault.to_string(), fault.help());
        }
    }

    fn exit_code(&self) -> ExitCode {
        if self.any { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
