use std::path::PathBuf;

use sensors::job::{self, Results, Rules};
use sensors_formats::Format;
use tidemill::log::{Offset, RecordTime};
use tidemill::{BoxError, Embedded, Error, Fault};

use super::{Complaints, Outcome};
use crate::lines::Lines;
use crate::printer::{Printer, PrinterArgs};

#[derive(clap::Args)]
pub(crate) struct Enrich {
    /// JSON lines such as {"id":"7331","time":"1984-01-22T15:45:00Z","position":"off"}, or - for stdin
    file: PathBuf,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    printer: PrinterArgs,
}

impl Enrich {
    pub(crate) fn execute(self) -> Outcome {
        let mut lines = Lines::open(&self.file)?;
        let (codecs, format) = (sensors_formats::Codecs::default(), Format::Protobuf);
        let input = job::readings("readings", codecs.sensor_state(format)?);
        let output = job::results("results", codecs.state_duration(format)?);
        let mut engine =
            Embedded::start(job::topology(&input, codecs.state_duration(format)?, &output, self.rules))?;
        let mut writer = engine.writer(&input)?;
        let (mut printer, mut complaints, mut chunk) =
            (self.printer.open()?, Complaints::default(), Chunk::default());

        while lines.next_chunk(|number, line| {
            let sent = line.map(|(id, state)| writer.send(&Some(id), &state, RecordTime::default()));
            match sent {
                Ok(Ok(())) => chunk.line_numbers.push(number),
                Err(fault) | Ok(Err(Error::Unwritable(fault))) => chunk.reject(number, &fault),
                Ok(Err(other)) => return Err(other.into()),
            }
            Ok(())
        })? {
            writer.flush()?;
            let stopped = match engine.settle() {
                Err(Error::Record { origin, fault }) => Some((chunk.line_number(origin.offset), fault)),
                other => other.map(|()| None)?,
            };
            print_results(&mut engine, &output, &mut printer)?;
            for letter in engine.take_dead_letters()? {
                chunk.bad_lines.push((chunk.line_number(letter.origin.offset), letter.cause, letter.help));
            }
            let last_line = stopped.as_ref().map_or(u64::MAX, |(number, _)| *number);
            for (number, cause, help) in
                chunk.finish().into_iter().take_while(|(number, ..)| *number < last_line)
            {
                complaints.report(&lines.place(number), &cause, help.as_deref());
            }
            if let Some((number, fault)) = stopped {
                return Err(fault.at(lines.place(number)).into());
            }
        }
        Ok(complaints.exit_code())
    }
}

fn print_results(engine: &mut Embedded, results: &Results, printer: &mut Printer) -> Result<(), BoxError> {
    engine.take(results.name(), |record| {
        let (id, lasted) = results.decode(&record)?;
        printer.result(&id, lasted.as_ref())
    })?;
    Ok(printer.flush()?)
}

/// The lines that are in the engine, so that its offsets can be reported as line numbers.
#[derive(Default)]
struct Chunk {
    first_offset: Offset,
    line_numbers: Vec<u64>,
    /// The number, the cause and the help.
    bad_lines: Vec<(u64, String, Option<String>)>,
}

impl Chunk {
    fn line_number(&self, offset: Offset) -> u64 {
        self.line_numbers[(offset.0 - self.first_offset.0) as usize]
    }

    fn reject(&mut self, number: u64, fault: &Fault) {
        self.bad_lines.push((number, fault.to_string(), fault.help().map(str::to_owned)));
    }

    /// Makes way for the next chunk, and returns this one's bad lines in order.
    fn finish(&mut self) -> Vec<(u64, String, Option<String>)> {
        self.first_offset.0 += self.line_numbers.len() as u64;
        self.line_numbers.clear();
        self.bad_lines.sort();
        std::mem::take(&mut self.bad_lines)
    }
}
