use std::process::ExitCode;

use sensors::job::{self, Rules};
use sensors_formats::Format;
use tidemill::Fault;
use tidemill::shell::RunArgs;

use super::{INPUT_TOPIC, Outcome, RESULT_TOPIC, SchemaArgs, format_parser};

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The topic of readings
    #[arg(long, value_name = "TOPIC", default_value = INPUT_TOPIC)]
    input_topic: String,

    /// The topic of results
    #[arg(long, value_name = "TOPIC", default_value = RESULT_TOPIC)]
    result_topic: String,

    /// The format of the readings
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true, default_value_t = Format::JsonIso)]
    input_format: Format,

    /// The format of the state in its changelog
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true, default_value_t = Format::Protobuf)]
    store_format: Format,

    /// The format of the results
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true, default_value_t = Format::JsonIso)]
    result_format: Format,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    shell: RunArgs,

    #[command(flatten)]
    schemas: SchemaArgs,
}

impl Run {
    pub(crate) fn execute(self) -> Outcome {
        if self.input_topic == self.result_topic {
            let fault =
                Fault::fatal(format!("{} is both the input topic and the result topic", self.input_topic));
            return Err(fault.with_help("the job would read its own results; choose two topics").into());
        }
        let codecs = self.schemas.codecs()?;
        let input = job::readings(&self.input_topic, codecs.sensor_state(self.input_format)?);
        let output = job::results(&self.result_topic, codecs.state_duration(self.result_format)?);
        self.shell.run(job::topology(
            &input,
            codecs.state_duration(self.store_format)?,
            &output,
            self.rules,
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}
