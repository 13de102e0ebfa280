//! The two programs, and how each is set up.

use std::fmt;
use std::path::Path;
use std::process::Command;

use sensors_formats::Format;
use shop::ShopJob;
use tidemill::log::TopicInfo;

use crate::Options;

/// The fastest found on two cores. Compact object headers need Java 25, and older ones ignore the flag.
const TUNING: &str = "-XX:+UseParallelGC -XX:+IgnoreUnrecognizedVMOptions -XX:+UseCompactObjectHeaders \
                      num.stream.threads=2 commit.interval.ms=1000";

pub(crate) enum Contender {
    Tidemill { flags: &'static str },
    KafkaStreams { label: String, settings: String },
}

/// What one run works on.
pub(crate) struct Assignment<'a> {
    pub(crate) application_id: &'a str,
    pub(crate) output: &'a str,
    pub(crate) state_dir: &'a Path,
    pub(crate) work: &'a Work,
    /// How many readings there are, if the run is timed to the last. The baseline then commits straight
    /// after that one, as Tidemill does by itself, and does not sit out its commit interval.
    pub(crate) readings: Option<u64>,
}

pub(crate) enum Work {
    Sensors { input: TopicInfo, format: Format },
    Shop(ShopJob),
}

/// A shop job is paused while its input is written, and must still be in its group afterwards.
const LONG_SESSION: &str = "session.timeout.ms=290000";

impl Work {
    /// Tidemill's program, and its flags.
    fn ours(&self) -> (&'static str, String) {
        match self {
            Self::Sensors { input, format } => (
                "sensors",
                format!("--input-topic {} --input-format {format} --result-format {format}", input.name),
            ),
            Self::Shop(job) => ("shop", format!("--job {job} -X {LONG_SESSION}")),
        }
    }

    /// The baseline's class, and its arguments.
    fn theirs(&self) -> (&'static str, String) {
        match self {
            Self::Sensors { input, format } => {
                ("SensorBaseline", format!("input={} format={format}", input.name))
            }
            Self::Shop(job) => ("ShopBaseline", format!("job={job} {LONG_SESSION}")),
        }
    }
}

impl Contender {
    pub(crate) const TIDEMILL: Self = Self::Tidemill { flags: "" };

    /// Kafka Streams at its best, with these settings on top.
    pub(crate) fn tuned(label: &str, settings: &str) -> Self {
        Self::KafkaStreams { label: label.to_owned(), settings: format!("{TUNING} {settings}") }
    }

    pub(crate) fn command(&self, options: &Options, assignment: &Assignment<'_>) -> Command {
        let Assignment { application_id, output, state_dir, work, readings } = assignment;
        match self {
            Self::Tidemill { flags } => {
                let (program, own_flags) = work.ours();
                let mut command = Command::new(options.programs.join(program));
                command.args(["run", "--brokers", &options.brokers, "--application-id", application_id]);
                command.args(["--result-topic", output]).args(own_flags.split_whitespace());
                command.arg("--state-dir").arg(state_dir).args(&options.ours);
                if options.ours.is_empty() {
                    command.args(flags.split_whitespace());
                }
                command
            }
            Self::KafkaStreams { settings, .. } => {
                let settings = settings.split_whitespace().chain(options.baseline.iter().map(String::as_str));
                let (jvm, streams): (Vec<_>, Vec<_>) = settings.partition(|arg| arg.starts_with('-'));
                let (class, own_arguments) = work.theirs();
                let mut command = Command::new(&options.java);
                command.arg("-XX:+ExitOnOutOfMemoryError").args(jvm);
                command.args(["-cp", &options.classpath, class]).args(own_arguments.split_whitespace());
                command.args(streams).args([
                    format!("bootstrap={}", options.brokers),
                    format!("application.id={application_id}"),
                    format!("output={output}"),
                    format!("state.dir={}", state_dir.display()),
                ]);
                command.args(readings.map(|readings| format!("records={readings}")));
                command
            }
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tidemill { .. } => f.pad("Tidemill"),
            Self::KafkaStreams { label, .. } => f.pad(&format!("Kafka Streams, {label}")),
        }
    }
}
