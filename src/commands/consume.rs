use sensors::job;
use sensors_formats::Format;
use tidemill::log::{Origin, Record};
use tidemill::shell::ClusterArgs;
use tidemill::{BoxError, Extent, Fault, FaultKind, TopicReader};

use super::{Complaints, Kind, Outcome, RESULT_TOPIC, SchemaArgs, format_parser};
use crate::printer::{Printer, PrinterArgs};

#[derive(clap::Args)]
pub(crate) struct Consume {
    /// The topic to read, from its beginning
    #[arg(long, visible_alias = "topic", value_name = "TOPIC", default_value = RESULT_TOPIC)]
    result_topic: String,

    /// The format that it is in
    #[arg(long, visible_alias = "format", value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    #[arg(default_value_t = Format::JsonIso)]
    result_format: Format,

    /// What it holds
    #[arg(long = "type", value_name = "TYPE", value_enum, ignore_case = true, default_value_t)]
    kind: Kind,

    /// Exit after what the topic holds now, and do not wait for more
    #[arg(long)]
    stop_at_end: bool,

    #[command(flatten)]
    printer: PrinterArgs,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    schemas: SchemaArgs,
}

/// Decodes and prints a record. The outer error is the record's, and the inner one the output's.
type Show = Box<dyn Fn(&Record<'_>, &mut Printer) -> Result<Result<(), BoxError>, Fault>>;

impl Consume {
    pub(crate) fn execute(self) -> Outcome {
        let (topic, show) = (&self.result_topic, self.show()?);
        let extent = if self.stop_at_end { Extent::Existing } else { Extent::Endless };
        let mut reader = TopicReader::open(&*self.cluster.connect()?, topic, extent)?;
        let (mut printer, mut complaints) = (self.printer.open()?, Complaints::default());
        while let Some(records) = reader.read()? {
            for record in records.iter() {
                match show(&record, &mut printer) {
                    Ok(printed) => printed?,
                    Err(fault) if fault.kind() != FaultKind::BadRecord => return Err(fault.into()),
                    Err(fault) => {
                        let origin = Origin { topic, partition: record.partition, offset: record.offset };
                        complaints.report(&origin.to_string(), &fault.to_string(), None);
                    }
                }
            }
            printer.flush()?;
        }
        Ok(complaints.exit_code())
    }

    fn show(&self) -> Result<Show, Fault> {
        let codecs = self.schemas.codecs()?;
        Ok(match self.kind {
            Kind::StateDuration => {
                let topic = job::results(&self.result_topic, codecs.state_duration(self.result_format)?);
                Box::new(move |record, printer| {
                    topic.decode(record).map(|(id, lasted)| printer.result(&id, lasted.as_ref()))
                })
            }
            Kind::SensorState => {
                let topic = job::readings(&self.result_topic, codecs.sensor_state(self.result_format)?);
                Box::new(move |record, printer| {
                    let (key, state) = topic.decode(record)?;
                    let id = sensors_logic::sensor_of(key, state.as_ref()).map_err(Fault::bad_record)?;
                    Ok(printer.reading(&id, state.as_ref()))
                })
            }
        })
    }
}
