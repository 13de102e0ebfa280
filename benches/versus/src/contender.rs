use std::fmt;
use std::path::Path;
use std::process::Command;

use sensors_formats::Format;

use crate::Options;

pub(crate) enum Contender {
    Tidemill,
    KafkaStreams { heap_mib: u32 },
}

/// What one run works on.
pub(crate) struct Assignment<'a> {
    pub(crate) application_id: &'a str,
    pub(crate) input: &'a str,
    pub(crate) output: &'a str,
    pub(crate) format: Format,
    pub(crate) state_dir: &'a Path,
}

impl Contender {
    pub(crate) fn command(&self, options: &Options, assignment: &Assignment<'_>) -> Command {
        let Assignment { application_id, input, output, format, state_dir } = assignment;
        match self {
            Self::Tidemill => {
                let mut command = Command::new(&options.program);
                command.args(["run", "--brokers", &options.brokers, "--application-id", application_id]);
                command.args(["--input-topic", input, "--input-format", format.name()]);
                command.args(["--result-topic", output, "--result-format", format.name()]);
                command.arg("--state-dir").arg(state_dir).args(&options.ours);
                command
            }
            Self::KafkaStreams { heap_mib } => {
                let (jvm, streams): (Vec<_>, Vec<_>) =
                    options.baseline.iter().partition(|arg| arg.starts_with('-'));
                let mut command = Command::new(&options.java);
                command.arg(format!("-Xmx{heap_mib}m")).arg("-XX:+ExitOnOutOfMemoryError").args(jvm);
                command.args(["-cp", &options.classpath, "SensorBaseline"]).args(streams).args([
                    format!("bootstrap={}", options.brokers),
                    format!("application.id={application_id}"),
                    format!("input={input}"),
                    format!("output={output}"),
                    format!("format={format}"),
                    format!("records={}", options.readings),
                    format!("state.dir={}", state_dir.display()),
                ]);
                command
            }
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tidemill => f.pad("Tidemill"),
            Self::KafkaStreams { heap_mib } => f.pad(&format!("Kafka Streams, {heap_mib} MiB")),
        }
    }
}
