//! Reads a file of readings: JSON lines, or a table as spreadsheets and loggers save it.

mod cells;
mod columns;
mod header;
mod json;
mod preamble;
mod progress;
mod repeats;
mod rows;
mod table;
mod time;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use sensors_model::{SensorId, SensorState};
use tidemill::Fault;

use self::cells::Interpreter;
use self::columns::{ColumnArgs, Names};
use self::preamble::Preamble;
pub(crate) use self::progress::Progress;
use self::repeats::Repeats;
use self::table::Table;
use self::time::{TimeArgs, Times};
use crate::lines::Lines;

/// Bounds the memory of a chunk, however short the lines are.
const MAX_CHUNK_LINES: usize = 1 << 16;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub(crate) struct InputArgs {
    #[command(flatten)]
    columns: ColumnArgs,

    #[command(flatten)]
    times: TimeArgs,
}

impl InputArgs {
    /// Opens the file, or stdin for `-`.
    pub(crate) fn open(self, path: &Path) -> Result<(Input, Progress), Fault> {
        let (name, file) = if path == Path::new("-") {
            ("stdin".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (path.display().to_string(), File::open(path))
        };
        let file = file.map_err(|error| Fault::fatal(error).at(format!("cannot open {name}")))?;
        let progress = Progress::of(&file);
        let input = Input {
            name: FileName(name),
            lines: Lines::new(progress.count(file)),
            layout: Some(Layout::Unknown(Preamble::default())),
            interpreter: Interpreter { names: Names::new(self.columns), times: Times::new(self.times) },
            repeats: Repeats::default(),
        };
        Ok((input, progress))
    }
}

#[derive(Clone)]
pub(crate) struct FileName(String);

impl FileName {
    pub(crate) fn at_line(&self, number: u64) -> String {
        format!("{}, line {number}", self.0)
    }
}

/// A sensor, and its reading or nothing for a tombstone.
type Event = (SensorId, Option<SensorState>);

pub(crate) struct Line {
    pub(crate) number: u64,
    pub(crate) id: SensorId,
    /// Nothing for a tombstone.
    pub(crate) state: Option<SensorState>,
}

pub(crate) struct BadLine {
    pub(crate) number: u64,
    pub(crate) fault: Fault,
}

/// What the lines that were at hand have given.
#[derive(Default)]
pub(crate) struct Chunk {
    pub(crate) lines: Vec<Line>,
    pub(crate) bad_lines: Vec<BadLine>,
}

impl Chunk {
    #[inline]
    fn push(&mut self, number: u64, event: Result<Event, Fault>) {
        match event {
            Ok((id, state)) => self.lines.push(Line { number, id, state }),
            Err(fault) => self.reject(number, fault),
        }
    }

    pub(crate) fn reject(&mut self, number: u64, fault: Fault) {
        self.bad_lines.push(BadLine { number, fault });
    }

    fn len(&self) -> usize {
        self.lines.len() + self.bad_lines.len()
    }
}

enum Layout {
    Unknown(Preamble),
    JsonLines,
    Table(Box<Table>),
}

/// The file in chunks. It never waits while it holds a line, so a slow pipe gets results as its lines arrive.
pub(crate) struct Input {
    name: FileName,
    lines: Lines,
    /// Nothing after the end or an error.
    layout: Option<Layout>,
    interpreter: Interpreter,
    repeats: Repeats,
}

impl Input {
    pub(crate) fn name(&self) -> FileName {
        self.name.clone()
    }

    fn next_chunk(&mut self, mut layout: Layout) -> Result<Chunk, Fault> {
        let mut chunk = Chunk::default();
        while chunk.len() < MAX_CHUNK_LINES {
            let has_ended = self.lines.has_ended();
            match self.lines.next_at_hand() {
                Some((number, Ok(line))) => {
                    layout.read(number, line, &mut self.interpreter, &self.name, &mut chunk)?;
                }
                Some((number, Err(fault))) => {
                    layout.break_off(&mut chunk);
                    chunk.reject(number, fault);
                }
                None if chunk.len() > 0 => break,
                None if has_ended => return self.last_chunk(layout),
                None => {
                    let unreadable = |error| Fault::fatal(error).at(format!("cannot read {}", self.name.0));
                    self.lines.wait_for_more().map_err(unreadable)?;
                }
            }
        }
        self.repeats.thin_out(&mut chunk.bad_lines);
        self.layout = Some(layout);
        Ok(chunk)
    }

    fn last_chunk(&mut self, mut layout: Layout) -> Result<Chunk, Fault> {
        if let Layout::Unknown(preamble) = &mut layout {
            preamble.end(&self.name)?;
        }
        let mut chunk = Chunk::default();
        layout.break_off(&mut chunk);
        chunk.bad_lines.extend(self.repeats.reminders());
        Ok(chunk)
    }
}

impl Iterator for Input {
    type Item = Result<Chunk, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.layout.take().map(|layout| self.next_chunk(layout))
    }
}

impl Layout {
    #[inline]
    fn read(
        &mut self,
        number: u64,
        line: &[u8],
        interpreter: &mut Interpreter,
        name: &FileName,
        chunk: &mut Chunk,
    ) -> Result<(), Fault> {
        match self {
            Self::Table(table) => table.read(number, line, interpreter, chunk),
            _ if line.trim_ascii().is_empty() => {}
            Self::JsonLines => chunk.push(number, json::read(line, interpreter)),
            Self::Unknown(preamble) => {
                if let Some(layout) = preamble.read(number, line, interpreter, name, chunk)? {
                    *self = layout;
                }
            }
        }
        Ok(())
    }

    /// Gives up on a row that is waiting for its next line.
    fn break_off(&mut self, chunk: &mut Chunk) {
        if let Self::Table(table) = self {
            table.break_off(chunk);
        }
    }
}

/// The start of some text from the file, in quotes, for a message.
fn excerpt(text: impl AsRef<[u8]>) -> String {
    const MAX_CHARS: usize = 60;
    let text = String::from_utf8_lossy(text.as_ref());
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
