//! Prints results and readings: a table for people, JSON lines for programs.

use std::io::{self, IsTerminal, Write};

use jiff::fmt::friendly::{FractionalUnit, SpanPrinter};
use sensors_formats::Format;
use sensors_model::{Reading, SensorId, SensorState, StateDuration};
use tidemill::shell::printable;
use tidemill::{BoxError, Encoding, HeadersBuf, Role, SharedCodec};
use unicode_width::UnicodeWidthStr;

use crate::lines::Tombstone;

/// A longer cell is printed whole, but does not widen its column for all others.
const MAX_COLUMN_WIDTH: usize = 48;

const DURATIONS: SpanPrinter = SpanPrinter::new().fractional(Some(FractionalUnit::Second));

#[derive(clap::Args)]
pub(crate) struct PrinterArgs {
    /// How to print [default: a table on a terminal, else json-iso]
    #[arg(long, value_enum, value_name = "STYLE", ignore_case = true)]
    output: Option<Style>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Style {
    Table,
    JsonIso,
}

impl PrinterArgs {
    pub(crate) fn open(&self) -> Result<Printer, BoxError> {
        let is_table = self.output.map_or_else(|| io::stdout().is_terminal(), |style| style == Style::Table);
        let codecs = sensors_formats::Codecs::default();
        let (readings, results) =
            (codecs.sensor_state(Format::JsonIso)?, codecs.state_duration(Format::JsonIso)?);
        Ok(Printer { table: is_table.then(Table::default), text: Vec::new(), readings, results })
    }
}

/// Holds what it is given until [`Printer::flush`].
pub(crate) struct Printer {
    table: Option<Table>,
    text: Vec<u8>,
    readings: SharedCodec<SensorState>,
    results: SharedCodec<StateDuration>,
}

impl Printer {
    pub(crate) fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError> {
        let Some(table) = &mut self.table else {
            return json_line(&self.results, id, lasted, &mut self.text);
        };
        let mut row = cells(id, lasted.map(|lasted| lasted.reading));
        row.extend(lasted.map(|lasted| DURATIONS.unsigned_duration_to_string(&lasted.duration)));
        table.push(&["SENSOR", "POSITION", "SINCE", "DURATION"], row);
        Ok(())
    }

    pub(crate) fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError> {
        let Some(table) = &mut self.table else {
            return json_line(&self.readings, id, state, &mut self.text);
        };
        table.push(&["SENSOR", "POSITION", "TIME"], cells(id, state.map(|state| state.reading)));
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        if let Some(table) = &mut self.table {
            table.render(&mut self.text)?;
        }
        io::stdout().write_all(&self.text)?;
        self.text.clear();
        io::stdout().flush()
    }
}

fn json_line<T: 'static>(
    codec: &SharedCodec<T>,
    id: &SensorId,
    value: Option<&T>,
    out: &mut Vec<u8>,
) -> Result<(), BoxError> {
    match value {
        Some(value) => codec.encode(
            value,
            out,
            &mut Encoding { topic: "", role: Role::Value, headers: &mut HeadersBuf::default() },
        )?,
        None => serde_json::to_writer(&mut *out, &Tombstone { id: id.to_string(), tombstone: true })?,
    }
    out.push(b'\n');
    Ok(())
}

fn cells(id: &SensorId, reading: Option<Reading>) -> Vec<String> {
    let id = printable(id.as_str());
    match reading {
        Some(Reading { time, position }) => vec![id, position.to_string(), time.to_string()],
        None => vec![id, "forgotten".to_owned()],
    }
}

/// Rows come without end, so a column is as wide as it has had to be so far.
#[derive(Default)]
struct Table {
    rows: Vec<Vec<String>>,
    widths: Vec<usize>,
}

impl Table {
    fn push(&mut self, heading: &[&str], row: Vec<String>) {
        if self.widths.is_empty() {
            self.widths = heading.iter().map(|title| title.len()).collect();
            self.rows.push(heading.iter().map(ToString::to_string).collect());
        }
        for (width, cell) in self.widths.iter_mut().zip(&row) {
            *width = cell.width().clamp(*width, MAX_COLUMN_WIDTH);
        }
        self.rows.push(row);
    }

    fn render(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        for row in self.rows.drain(..) {
            let mut padding = 0;
            for (cell, width) in row.iter().zip(&self.widths) {
                write!(out, "{:padding$}{cell}", "")?;
                padding = width.saturating_sub(cell.width()) + 2;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
