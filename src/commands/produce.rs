use std::path::PathBuf;

use sensors::job;
use sensors_formats::Format;
use tidemill::shell::ClusterArgs;
use tidemill::{Clock, Error, FaultKind, SystemClock, TopicWriter};

use super::{Complaints, INPUT_TOPIC, Outcome, SchemaArgs, format_parser};
use crate::input::{BadLine, Chunk, InputArgs, Line};

#[derive(clap::Args)]
pub(crate) struct Produce {
    /// A table or JSON lines as for enrich, or - for stdin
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

    #[command(flatten)]
    input: InputArgs,
}

impl Produce {
    pub(crate) fn execute(self) -> Outcome {
        let (input, mut progress) = self.input.open(&self.file)?;
        let topic = job::readings(&self.input_topic, self.schemas.codecs()?.sensor_state(self.input_format)?);
        let mut writer = TopicWriter::open(&*self.cluster.connect()?, &topic)?;
        let (file, mut complaints) = (input.name(), Complaints::default());

        for chunk in input {
            let Chunk { lines, mut bad_lines } = chunk?;
            for Line { number, id, state } in lines {
                let key = (!self.no_key || state.is_none()).then_some(id);
                // Stamped with its own time, an old reading would be deleted at once by the topic's retention.
                match writer.send(&key, &state, SystemClock.wall()) {
                    Err(Error::Unwritable(fault)) if fault.kind() == FaultKind::BadRecord => {
                        bad_lines.push(BadLine { number, fault })
                    }
                    other => other?,
                }
            }
            writer.flush()?;
            progress.make_way(|| complaints.report_lines(&file, bad_lines));
        }
        Ok(complaints.exit_code())
    }
}
