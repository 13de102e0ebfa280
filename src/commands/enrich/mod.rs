//! Reading, the job and printing each have a thread, and hand chunks of lines on.

mod ahead;
mod counted;
mod engine;
mod packed;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;

use sensors::job::Rules;
use tidemill::DataDir;
use tidemill::shell::MemoryArgs;

use self::ahead::Ahead;
use self::counted::Counted;
use self::engine::Enriched;
use super::{Complaints, Outcome};
use crate::input::{BadLine, Input, InputArgs, Progress};
use crate::printer::{Printer, PrinterArgs};
use crate::summary::Summary;

#[derive(clap::Args)]
pub(crate) struct Enrich {
    /// A table (CSV, TSV) or JSON lines with an id, a time and a position, or - for stdin
    file: PathBuf,

    /// Print each sensor's total time on and off and its number of switches, in place of the results
    #[arg(long)]
    summary: bool,

    /// Carry on where the last file with this directory ended. A file counts whole or not at all
    // Set for `run`, it would make every file depend on those before it.
    #[arg(long = "state-dir", value_name = "DIR", id = "flag_only_state_dir")]
    state_dir: Option<PathBuf>,

    #[command(flatten)]
    memory: MemoryArgs,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    printer: PrinterArgs,

    #[command(flatten)]
    input: InputArgs,
}

impl Enrich {
    pub(crate) fn execute(self) -> Outcome {
        let (input, progress) = self.input.open(&self.file)?;
        let run = Run {
            input,
            progress,
            printer: self.printer.open()?,
            rules: self.rules,
            summary: self.summary,
            memory: self.memory.bytes(),
        };
        let Some(path) = self.state_dir else { return run.print(None) };

        let directory = DataDir::draft(&path, run.memory)?;
        let printed = run.print(Some(&directory)).and_then(|code| Ok(sync_stdout().map(|()| code)?));
        match printed {
            Ok(_) => directory.keep()?,
            Err(_) => _ = writeln!(io::stderr(), "note: none of this file counts in {}", path.display()),
        }
        printed
    }
}

struct Run {
    input: Input,
    progress: Progress,
    printer: Printer,
    rules: Rules,
    summary: bool,
    memory: usize,
}

impl Run {
    fn print(self, directory: Option<&DataDir>) -> Outcome {
        let Self { input, mut progress, mut printer, mut rules, memory, .. } = self;
        let (file, mut summary, mut complaints) = (input.name(), Summary::default(), Complaints::default());
        let mut counted = Counted::default();
        if self.summary {
            rules.no_intermediate = false;
            counted = directory.map(Counted::in_earlier_files).transpose()?.unwrap_or_default();
        } else {
            progress.yield_to_pipe();
        }

        let (chunks, directory) = (Ahead::spawn("input", || input)?, directory.cloned());
        for enriched in Ahead::spawn("job", move || engine::enrich(chunks, rules, directory, memory))? {
            let Enriched { chunk, mut results, stopped_at } = enriched?;
            counted.deduct(&chunk.lines, &mut results);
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

/// Results in a file must be on the disk before the state that says that they were printed.
fn sync_stdout() -> io::Result<()> {
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if stdout.metadata()?.is_file() { stdout.sync_data() } else { Ok(()) }
}
