//! Aligned columns, for people.

use std::io::{self, Write};

use jiff::fmt::friendly::{FractionalUnit, SpanPrinter};
use sensors_model::{Duration, Reading, SensorId, SensorState, StateDuration};
use tidemill::BoxError;
use tidemill::shell::printable;
use unicode_width::UnicodeWidthStr;

use super::{FORGOTTEN, Style};
use crate::summary::Totals;

/// A longer cell is printed whole, but does not widen its column for all others.
const MAX_COLUMN_WIDTH: usize = 48;

const DURATIONS: SpanPrinter = SpanPrinter::new().fractional(Some(FractionalUnit::Second));

/// Rows come without end, so a column is as wide as it has had to be so far.
#[derive(Default)]
pub(super) struct Table {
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
}

impl Style for Table {
    fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError> {
        let mut row = cells(id, lasted.map(|lasted| lasted.reading));
        row.extend(lasted.map(|lasted| duration(lasted.duration)));
        self.push(&["SENSOR", "POSITION", "SINCE", "DURATION"], row);
        Ok(())
    }

    fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError> {
        self.push(&["SENSOR", "POSITION", "TIME"], cells(id, state.map(|state| state.reading)));
        Ok(())
    }

    fn totals(&mut self, id: &SensorId, totals: &Totals) -> Result<(), BoxError> {
        let row = vec![
            printable(id.as_str()),
            duration(totals.on),
            duration(totals.off),
            totals.switches.to_string(),
        ];
        self.push(&["SENSOR", "ON", "OFF", "SWITCHES"], row);
        Ok(())
    }

    fn drain_into(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut text = Vec::new();
        for row in self.rows.drain(..) {
            let mut padding = 0;
            for (cell, width) in row.iter().zip(&self.widths) {
                write!(text, "{:padding$}{cell}", "")?;
                padding = width.saturating_sub(cell.width()) + 2;
            }
            writeln!(text)?;
        }
        out.write_all(&text)
    }
}

fn cells(id: &SensorId, reading: Option<Reading>) -> Vec<String> {
    let id = printable(id.as_str());
    match reading {
        Some(Reading { time, position }) => vec![id, position.to_string(), time.to_string()],
        None => vec![id, FORGOTTEN.to_owned()],
    }
}

fn duration(duration: Duration) -> String {
    DURATIONS.unsigned_duration_to_string(&duration)
}
