//! CSV with a header, which is safe to open in a spreadsheet.

use std::io::{self, Write};
use std::mem;

use jiff::fmt::temporal::DateTimePrinter;
use sensors_model::{Duration, Reading, SensorId, SensorState, StateDuration};
use tidemill::BoxError;

use super::{FORGOTTEN, Style};
use crate::summary::Totals;

/// A spreadsheet runs a cell that starts with one of these, quoted or not. Some also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Default)]
pub(super) struct Csv {
    text: Vec<u8>,
    has_header: bool,
}

impl Style for Csv {
    fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError> {
        self.start_row("id,time,position,duration\n", id);
        self.push_reading(lasted.map(|lasted| lasted.reading))?;
        match lasted {
            Some(lasted) => self.push_seconds(lasted.duration),
            None => self.text.push(b','),
        }
        self.text.push(b'\n');
        Ok(())
    }

    fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError> {
        self.start_row("id,time,position\n", id);
        self.push_reading(state.map(|state| state.reading))?;
        self.text.push(b'\n');
        Ok(())
    }

    fn totals(&mut self, id: &SensorId, totals: &Totals) -> Result<(), BoxError> {
        self.start_row("id,on,off,switches\n", id);
        self.push_seconds(totals.on);
        self.push_seconds(totals.off);
        Ok(writeln!(self.text, ",{}", totals.switches)?)
    }

    fn drain_into(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.drain(..).as_slice())
    }
}

impl Csv {
    fn start_row(&mut self, header: &str, id: &SensorId) {
        if !mem::replace(&mut self.has_header, true) {
            self.text.extend_from_slice(header.as_bytes());
        }
        let id = id.as_str();
        let is_formula = id
            .trim_start_matches(|start: char| start.is_whitespace() || start.is_control())
            .starts_with(FORMULA_STARTS);
        // A spreadsheet may be set to split at other separators too, and would find a formula behind one.
        let needs_quotes = id.bytes().any(|byte| matches!(byte, b',' | b';' | b'|' | b'"' | ..b' '));
        if is_formula || needs_quotes {
            let mark_as_text = if is_formula { "'" } else { "" };
            self.text.extend(format!("\"{mark_as_text}{}\"", id.replace('"', "\"\"")).bytes());
        } else {
            self.text.extend_from_slice(id.as_bytes());
        }
    }

    fn push_reading(&mut self, reading: Option<Reading>) -> Result<(), jiff::Error> {
        self.text.push(b',');
        if let Some(Reading { time, .. }) = &reading {
            DateTimePrinter::new().print_timestamp(time, &mut self.text)?;
        }
        self.text.push(b',');
        self.text
            .extend_from_slice(reading.map_or(FORGOTTEN, |reading| reading.position.as_str()).as_bytes());
        Ok(())
    }

    fn push_seconds(&mut self, duration: Duration) {
        let mut digits = itoa::Buffer::new();
        self.text.push(b',');
        self.text.extend_from_slice(digits.format(duration.as_secs()).as_bytes());
        if duration.subsec_nanos() > 0 {
            // The added second keeps the zeros in front of the decimals.
            let decimals = &digits.format(1_000_000_000 + duration.subsec_nanos())[1..];
            self.text.push(b'.');
            self.text.extend_from_slice(decimals.trim_end_matches('0').as_bytes());
        }
    }
}
