//! Prints results, readings and totals: a table for people, JSON lines for programs, CSV for spreadsheets.

mod csv;
mod json;
mod table;

use std::io::{self, IsTerminal, Write};

use sensors_model::{SensorId, SensorState, StateDuration};
use tidemill::BoxError;

use self::csv::Csv;
use self::json::JsonLines;
use self::table::Table;
use crate::summary::Totals;

/// What a tombstone has for a position in a table.
pub(crate) const FORGOTTEN: &str = "forgotten";

#[derive(clap::Args)]
pub(crate) struct PrinterArgs {
    /// How to print [default: a table on a terminal, else json-iso]
    #[arg(long, value_enum, value_name = "STYLE", ignore_case = true)]
    output: Option<StyleName>,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum StyleName {
    Table,
    JsonIso,
    Csv,
}

impl PrinterArgs {
    pub(crate) fn open(&self) -> Result<Printer, BoxError> {
        let default = if io::stdout().is_terminal() { StyleName::Table } else { StyleName::JsonIso };
        let style: Box<dyn Style> = match self.output.unwrap_or(default) {
            StyleName::Table => Box::new(Table::default()),
            StyleName::JsonIso => Box::new(JsonLines::new()?),
            StyleName::Csv => Box::new(Csv::default()),
        };
        Ok(Printer(style))
    }
}

/// A way to write rows. A result or a reading that is absent is a tombstone.
trait Style {
    fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError>;

    fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError>;

    fn totals(&mut self, id: &SensorId, totals: &Totals) -> Result<(), BoxError>;

    /// Writes the rows since the last call.
    fn drain_into(&mut self, out: &mut dyn Write) -> io::Result<()>;
}

/// Holds what it is given until [`Printer::flush`].
pub(crate) struct Printer(Box<dyn Style>);

impl Printer {
    pub(crate) fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError> {
        self.0.result(id, lasted)
    }

    pub(crate) fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError> {
        self.0.reading(id, state)
    }

    pub(crate) fn totals(&mut self, id: &SensorId, totals: &Totals) -> Result<(), BoxError> {
        self.0.totals(id, totals)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        self.0.drain_into(&mut stdout)?;
        stdout.flush()
    }
}
