//! Reading, the job and printing each have a thread, and hand chunks of lines on.

mod ahead;
mod engine;
mod packed;

use std::path::PathBuf;

use sensors::job::Rules;

use self::ahead::Ahead;
use self::engine::Enriched;
use super::{Complaints, Outcome};
use crate::input::{BadLine, InputArgs};
use crate::printer::PrinterArgs;
use crate::summary::Summary;

#[derive(clap::Args)]
pub(crate) struct Enrich {
    /// A table (CSV, TSV) or JSON lines with an id, a time and a position, or - for stdin
    file: PathBuf,

    /// Print each sensor's total time on and off and its number of switches, in place of the results
    #[arg(long)]
    summary: bool,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    printer: PrinterArgs,

    #[command(flatten)]
    input: InputArgs,
}

impl Enrich {
    pub(crate) fn execute(self) -> Outcome {
        let (input, mut progress) = self.input.open(&self.file)?;
        let (file, mut printer, mut complaints) = (input.name(), self.printer.open()?, Complaints::default());
        let (mut rules, mut summary) = (self.rules, Summary::default());
        if self.summary {
            rules.no_intermediate = false;
        } else {
            progress.yield_to_pipe();
        }

        let chunks = Ahead::spawn("input", || input)?;
        for enriched in Ahead::spawn("job", move || engine::enrich(chunks, rules))? {
            let Enriched { chunk, results, stopped_at } = enriched?;
            for (line, result) in chunk.lines.iter().zip(&results) {
                match (self.summary, &line.state) {
                    (true, Some(state)) => summary.add(state, result.as_ref()),
                    (true, None) => summary.forget(&line.id),
                    (false, Some(_)) if result.is_none() => {}
                    (false, _) => printer.result(&line.id, result.as_ref())?,
                }
            }
            progress
                .make_way(|| printer.flush().map(|()| complaints.report_lines(&file, chunk.bad_lines)))?;
            if let Some(BadLine { number, fault }) = stopped_at {
                return Err(fault.at(file.at_line(number)).into());
            }
        }

        drop(progress);
        summary.into_totals().iter().try_for_each(|(id, totals)| printer.totals(id, totals))?;
        printer.flush()?;
        Ok(complaints.exit_code())
    }
}
