//! Makes a reading of the values in a row or a JSON object.

use std::borrow::Cow;

use sensors_model::{Position, Reading, SensorId, SensorState};
use tidemill::Fault;
use unicode_normalization::UnicodeNormalization;

use super::columns::{ByColumn, Column, Names};
use super::time::Times;
use super::{Event, excerpt};
use crate::printer::FORGOTTEN;

/// Far above any real id, and low enough for a record with it to fit a topic.
const MAX_ID_BYTES: usize = 100_000;

pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    /// A JSON number, as it is written.
    Number(&'a str),
}

impl Cell<'_> {
    #[inline]
    fn text(&self) -> &str {
        match self {
            Self::Text(text) => trim(text),
            Self::Number(digits) => digits,
        }
    }
}

pub(super) struct Interpreter {
    pub(super) names: Names,
    pub(super) times: Times,
}

impl Interpreter {
    #[inline]
    pub(super) fn event(&mut self, cells: &ByColumn<Cell<'_>>) -> Result<Event, Fault> {
        let id = tidy_id(self.required(cells, Column::Id)?);
        if id.as_str().len() > MAX_ID_BYTES {
            return Err(Fault::bad_record(format!("the id is longer than {MAX_ID_BYTES} bytes")));
        }
        let word = self.required(cells, Column::Position)?;
        let position = match position(word) {
            Some(position) => position,
            None if word.eq_ignore_ascii_case(FORGOTTEN) => return Ok((id, None)),
            None => {
                let cause = format!("the position {} is not on/off, true/false or 1/0", excerpt(word));
                return Err(Fault::bad_record(cause));
            }
        };
        let text = self.required(cells, Column::Time)?;
        let time = match (&cells[Column::Time], &cells[Column::Date]) {
            (Some(Cell::Number(_)), _) => self.times.read_json_number(text),
            (_, Some(date)) if is_time_of_day(text) => self.times.read(&format!("{} {text}", date.text())),
            (_, None) if is_time_of_day(text) && !self.times.has_pattern() => {
                Err(self.names.missing(Column::Date, &format!("the time {}", excerpt(text))))
            }
            _ => self.times.read(text),
        }?;
        Ok((id.clone(), Some(SensorState { id, reading: Reading { time, position } })))
    }

    #[inline]
    fn required<'a>(&self, cells: &'a ByColumn<Cell<'_>>, column: Column) -> Result<&'a str, Fault> {
        match cells[column].as_ref().map(Cell::text) {
            None => Err(self.names.missing(column, "the object")),
            Some("") => Err(Fault::bad_record(format!("the {column} is empty"))),
            Some(text) => Ok(text),
        }
    }
}

/// Whether a line has a position and what may be a time among its values, wherever its quotes are.
pub(super) fn resembles_reading(line: &[u8], separator: u8) -> bool {
    let line = String::from_utf8_lossy(line);
    let values = || line.split(char::from(separator)).map(|value| trim(trim(value).trim_matches('"')));
    let numeric = || values().filter(|value| value.contains(|letter: char| letter.is_ascii_digit()));
    values().count() >= Column::REQUIRED.len()
        && values().any(|value| position(value).is_some())
        && (numeric().count() > 1 || numeric().any(|value| position(value).is_none()))
}

/// Fixed-width exports pad with NUL.
#[inline]
fn trim(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0')
}

#[inline]
fn position(word: &str) -> Option<Position> {
    let is_one_of = |words: [&str; 4]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
    if is_one_of(["on", "1", "true", "1.0"]) {
        Some(Position::On)
    } else {
        is_one_of(["off", "0", "false", "0.0"]).then_some(Position::Off)
    }
}

fn is_time_of_day(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b':', ..] | [b'0'..=b'9', b'0'..=b'9', b':', ..])
}

/// Differences that nobody can see would otherwise make two sensors of one.
#[inline]
fn tidy_id(id: &str) -> SensorId {
    const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
    if id.is_ascii() {
        return id.into();
    }
    let plain = |letter| if NO_BREAK_SPACES.contains(&letter) { ' ' } else { letter };
    id.nfc().map(plain).collect::<String>().as_str().into()
}

#[inline]
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| {
        Fault::bad_record(format!("{} is not UTF-8", excerpt(bytes))).with_help("save the file as UTF-8")
    })
}
