use std::io::{self, BufWriter, Write};

use sensors_formats::Format;
use tidemill::{Decoding, Fault, FaultKind, Headers, Role, SharedCodec};

use super::{Complaints, INPUT_TOPIC, Kind, Outcome, RESULT_TOPIC, SchemaArgs, format_parser};
use crate::lines::Lines;

#[derive(clap::Args)]
pub(crate) struct Convert {
    /// What the records are
    #[arg(long = "type", value_name = "TYPE", value_enum, ignore_case = true)]
    kind: Kind,

    /// The format to read
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    from: Format,

    /// The format to write
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    to: Format,

    /// Read and write both sides as hex; a binary format always is
    #[arg(long)]
    hex: bool,

    /// The topic that a Confluent subject is named after [default: input-topic or result-topic, by the type]
    #[arg(long, value_name = "TOPIC")]
    topic: Option<String>,

    #[command(flatten)]
    schemas: SchemaArgs,
}

impl Convert {
    pub(crate) fn execute(self) -> Outcome {
        let codecs = self.schemas.codecs()?;
        match self.kind {
            Kind::SensorState => {
                self.convert(INPUT_TOPIC, &codecs.sensor_state(self.from)?, &codecs.sensor_state(self.to)?)
            }
            Kind::StateDuration => self.convert(
                RESULT_TOPIC,
                &codecs.state_duration(self.from)?,
                &codecs.state_duration(self.to)?,
            ),
        }
    }

    fn convert<T: 'static>(
        &self,
        default_topic: &str,
        from: &SharedCodec<T>,
        to: &SharedCodec<T>,
    ) -> Outcome {
        let topic = self.topic.as_deref().unwrap_or(default_topic);
        let (mut lines, mut output) = (Lines::new(io::stdin()), BufWriter::new(io::stdout().lock()));
        let mut complaints = Complaints::default();
        while !lines.has_ended() {
            lines.wait_for_more()?;
            while let Some((number, line)) = lines.next_at_hand() {
                let place = || format!("stdin, line {number}");
                match line.and_then(|line| self.convert_line(line.trim_ascii(), topic, from, to)) {
                    Ok(record) => output.write_all(&record).and_then(|()| output.write_all(b"\n"))?,
                    Err(fault) if fault.kind() == FaultKind::BadRecord => {
                        complaints.report(&place(), &fault.to_string(), fault.help());
                    }
                    Err(fault) => return Err(fault.at(place()).into()),
                }
            }
            output.flush()?;
        }
        Ok(complaints.exit_code())
    }

    fn convert_line<T: 'static>(
        &self,
        line: &[u8],
        topic: &str,
        from: &SharedCodec<T>,
        to: &SharedCodec<T>,
    ) -> Result<Vec<u8>, Fault> {
        // An empty record is a tombstone in every format.
        if line.is_empty() {
            return Ok(Vec::new());
        }
        let is_hex = |format: Format| self.hex || !format.is_text();
        let unhexed = is_hex(self.from).then(|| hex::decode(line)).transpose();
        let unhexed = unhexed.map_err(|error| Fault::bad_record(error).at("the line is not hex"))?;
        let decoded = from.decode(
            unhexed.as_deref().unwrap_or(line),
            &Decoding { topic, role: Role::Value, headers: Headers::default() },
        );
        let item = decoded.map_err(|fault| fault.at(format!("cannot read it as {}", self.from)))?;
        let record = super::encode_for_line(to, topic, &item)?;
        Ok(if is_hex(self.to) { hex::encode(record).into_bytes() } else { record })
    }
}
