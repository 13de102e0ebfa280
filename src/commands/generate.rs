use std::io::{self, BufWriter, Write};
use std::num::NonZeroU32;
use std::process::ExitCode;

use sensors::generator::Generator;
use sensors::job;
use sensors_formats::Format;
use sensors_model::{SensorState, Timestamp};
use tidemill::shell::ClusterArgs;
use tidemill::{BoxError, Clock, SharedCodec, SystemClock, TopicWriter};

use super::{INPUT_TOPIC, Outcome, SchemaArgs, format_parser};

#[derive(clap::Args)]
pub(crate) struct Generate {
    /// How many readings
    #[arg(long, value_name = "N", default_value_t = 100)]
    count: usize,

    /// How many sensors
    #[arg(long, value_name = "N", default_value = "10")]
    sensors: NonZeroU32,

    /// The same seed gives the same readings
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// The time at which the readings begin
    #[arg(long, value_name = "TIME", default_value = "2024-01-01T00:00:00Z")]
    start: Timestamp,

    // It has no default and a name of its own, so that a job's settings never send made-up readings to its input.
    /// Send them to this topic, and do not print them
    #[arg(long, alias = "input-topic", value_name = "TOPIC")]
    topic: Option<String>,

    /// The format to write in; a binary one is printed as hex
    #[arg(long, alias = "input-format", value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    #[arg(default_value_t = Format::JsonIso)]
    format: Format,

    /// Send readings without a key, all to the first partition
    #[arg(long)]
    no_key: bool,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    schemas: SchemaArgs,
}

impl Generate {
    pub(crate) fn execute(self) -> Outcome {
        let readings = Generator::new(self.seed, self.sensors, self.start).take(self.count);
        let codec = self.schemas.codecs()?.sensor_state(self.format)?;
        match &self.topic {
            Some(topic) => self.send(&job::readings(topic, codec), readings)?,
            None => self.print(&codec, readings)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn send(
        &self,
        topic: &job::Readings,
        readings: impl Iterator<Item = SensorState>,
    ) -> Result<(), BoxError> {
        let mut writer = TopicWriter::open(&*self.cluster.connect()?, topic)?;
        for state in readings {
            writer.send(&(!self.no_key).then(|| state.id.clone()), &Some(state), SystemClock.wall())?;
        }
        Ok(writer.flush()?)
    }

    fn print(
        &self,
        codec: &SharedCodec<SensorState>,
        readings: impl Iterator<Item = SensorState>,
    ) -> Result<(), BoxError> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        for state in readings {
            let bytes = super::encode_for_line(codec, INPUT_TOPIC, &state)?;
            let mut line = if self.format.is_text() { bytes } else { hex::encode(bytes).into_bytes() };
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(out.flush()?)
    }
}
