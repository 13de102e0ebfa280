//! Reads the lines below a table's header.

use tidemill::Fault;

use super::Chunk;
use super::cells::{Interpreter, resembles_reading};
use super::header::{Header, Unfit};
use super::rows::{Splitter, has_unpaired_quote};
use crate::lines::MAX_LINE_BYTES;

const MAX_ROW_LINES: u64 = 100;

pub(super) struct Table {
    splitter: Splitter,
    /// Nothing below a later header that cannot be used: the earlier one would misread those rows.
    header: Option<Header>,
    open_row: Option<OpenRow>,
}

/// The lines so far of a row that has a line break inside quotes.
struct OpenRow {
    first: u64,
    last: u64,
    text: Vec<u8>,
}

impl Table {
    pub(super) fn new(splitter: Splitter, header: Header) -> Self {
        Self { splitter, header: Some(header), open_row: None }
    }

    #[inline]
    pub(super) fn read(
        &mut self,
        number: u64,
        line: &[u8],
        interpreter: &mut Interpreter,
        chunk: &mut Chunk,
    ) {
        if self.open_row.as_ref().is_some_and(|row| !row.goes_on_in(line, self.splitter.separator)) {
            self.break_off(chunk);
        }
        if let Some(mut row) = self.open_row.take() {
            row.last = number;
            row.text.push(b'\n');
            row.text.extend_from_slice(line);
            if !self.read_row(row.first, &row.text, interpreter, chunk) {
                self.open_row = Some(row);
            }
        } else if !self.read_row(number, line, interpreter, chunk) {
            self.open_row = Some(OpenRow { first: number, last: number, text: line.to_vec() });
        }
    }

    /// Reports the row whose quote is still open, if there is one.
    pub(super) fn break_off(&mut self, chunk: &mut Chunk) {
        let Some(OpenRow { first, last, .. }) = self.open_row.take() else { return };
        let extent =
            if last > first { format!(" by line {last}; these lines are skipped") } else { String::new() };
        chunk.reject(
            first,
            Fault::bad_record(format!("a double quote opens a value and is not closed{extent}")),
        );
    }

    /// Returns whether the text was a whole row.
    #[inline]
    fn read_row(
        &mut self,
        number: u64,
        text: &[u8],
        interpreter: &mut Interpreter,
        chunk: &mut Chunk,
    ) -> bool {
        let Some(row) = self.splitter.split(text) else { return false };
        let event = match &self.header {
            Some(header) => header.pick(&row, text).and_then(|cells| interpreter.event(&cells)),
            None => Err(Fault::bad_record("the row is skipped").with_help("mend the header above it")),
        };
        match event {
            Ok(_) => chunk.push(number, event),
            Err(_) if row.is_blank_from(0) => {}
            // Files that were joined, and loggers that were restarted, bring a header of their own.
            Err(fault) => match Header::new(&row, &interpreter.names) {
                Ok(header) => self.header = Some(header),
                Err(Unfit::Incomplete { .. }) => chunk.reject(number, fault),
                Err(Unfit::Contested(fault)) => {
                    self.header = None;
                    chunk.reject(number, fault);
                }
            },
        }
        true
    }
}

impl OpenRow {
    /// By the rules of CSV, a stray quote makes one value of all rows up to the next quote. So a line that
    /// looks like a reading joins only if it closes the quote and brings the row's only reading.
    fn goes_on_in(&self, line: &[u8], separator: u8) -> bool {
        let has_room =
            self.last - self.first + 1 < MAX_ROW_LINES && self.text.len() + line.len() < MAX_LINE_BYTES;
        let is_reading = |text| resembles_reading(text, separator);
        has_room && (!is_reading(line) || (has_unpaired_quote(line) && !is_reading(&self.text)))
    }
}
