use std::path::PathBuf;

use sensors::job;
use sensors_formats::Format;
use tidemill::shell::ClusterArgs;
use tidemill::{Clock, Error, SystemClock, TopicWriter};

use super::{Complaints, INPUT_TOPIC, Outcome, SchemaArgs, format_parser};
use crate::lines::Lines;

#[derive(clap::Args)]
pub(crate) struct Produce {
    /// JSON lines as for enrich, or - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,

    /// The topic to write to
    #[arg(long, visible_alias = "topic", value_name = "TOPIC", default_value = INPUT_TOPIC)]
    input_topic: String,

    /// The format to write in
    #[arg(long, visible_alias = "format", value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    #[arg(default_value_t = Format::JsonIso)]
    input_format: Format,

    /// Send readings without a key, all to the first partition
    #[arg(long)]
    no_key: bool,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    schemas: SchemaArgs,
}

impl Produce {
    pub(crate) fn execute(self) -> Outcome {
        let mut lines = Lines::open(&self.file)?;
        let topic = job::readings(&self.input_topic, self.schemas.codecs()?.sensor_state(self.input_format)?);
        let mut writer = TopicWriter::open(&*self.cluster.connect()?, &topic)?;
        let (mut complaints, mut bad_lines) = (Complaints::default(), Vec::new());

        while lines.next_chunk(|number, line| {
            // Stamped with its own time, an old reading would be deleted at once by the topic's retention.
            let sent = line.map(|(id, state)| {
                writer.send(&(!self.no_key || state.is_none()).then_some(id), &state, SystemClock.wall())
            });
            match sent {
                Err(fault) | Ok(Err(Error::Unwritable(fault))) => bad_lines.push((number, fault)),
                Ok(other) => other?,
            }
            Ok(())
        })? {
            writer.flush()?;
            for (number, fault) in bad_lines.drain(..) {
                complaints.report(&lines.place(number), &fault.to_string(), fault.help());
            }
        }
        Ok(complaints.exit_code())
    }
}
