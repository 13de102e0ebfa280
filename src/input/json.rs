//! Reads a line that is a JSON object.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use tidemill::Fault;

use super::cells::{Cell, Interpreter, utf8};
use super::columns::{ByColumn, Column, Names};
use super::{Event, excerpt};
use crate::printer::FORGOTTEN;

pub(super) fn starts_object(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

pub(super) fn no_object(line: &[u8]) -> Fault {
    let example = r#"{"id":"7331","time":"1984-01-22T15:45:00Z","position":"off"}"#;
    Fault::bad_record(format!("{} is not a JSON object", excerpt(line)))
        .with_help(format!("write one reading a line: {example}"))
}

#[inline]
pub(super) fn read(line: &[u8], interpreter: &mut Interpreter) -> Result<Event, Fault> {
    if !starts_object(line) {
        return Err(no_object(line));
    }
    let mut json = serde_json::Deserializer::from_str(utf8(line)?);
    let mut members = json.deserialize_map(Finder(&interpreter.names)).map_err(malformed)?;
    json.end().map_err(malformed)?;
    if let Some(fault) = Column::ALL.into_iter().find_map(|column| members.contests[column].take()) {
        return Err(fault);
    }

    let mut cells = ByColumn::default();
    for column in Column::ALL {
        cells[column] = members.values[column].map(|value| cell(column, value.get())).transpose()?;
    }
    if members.is_tombstone && cells[Column::Position].replace(Cell::Text(FORGOTTEN.into())).is_some() {
        return Err(Fault::bad_record("the object is a tombstone, but has a position"));
    }
    interpreter.event(&cells)
}

#[inline]
fn cell(column: Column, json: &str) -> Result<Cell<'_>, Fault> {
    match (json.as_bytes(), column) {
        ([b'"', ..], _) if !json.contains('\\') => Ok(Cell::Text(json[1..json.len() - 1].into())),
        ([b'"', ..], _) => match serde_json::from_str(json) {
            Ok(text) => Ok(Cell::Text(Cow::Owned(text))),
            Err(error) => Err(malformed(error).at(format!("in the {column}"))),
        },
        ([b'-' | b'0'..=b'9', ..], _) => Ok(Cell::Number(json)),
        // The date is needed only beside a time of day, so it is judged there.
        (b"true" | b"false", Column::Position) | (_, Column::Date) => Ok(Cell::Text(json.into())),
        _ => Err(Fault::bad_record(format!("the {column} is {json:.60}, not text or a number"))),
    }
}

/// Leaves out serde's "line 1", which would be taken for a line of the file.
fn malformed(error: serde_json::Error) -> Fault {
    Fault::bad_record(format!("malformed JSON: {error}").replace(" at line 1 column ", " at column "))
}

#[derive(Default)]
struct Members<'a> {
    values: ByColumn<&'a RawValue>,
    is_tombstone: bool,
    /// Two members fit one column.
    contests: ByColumn<Fault>,
}

/// A bare `Cow` would always be copied.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Finder<'a>(&'a Names);

impl<'de> Visitor<'de> for Finder<'_> {
    type Value = Members<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
        let (mut members, mut names) = (Members::default(), ByColumn::<Cow<'_, str>>::default());
        while let Some((Name(name), value)) = map.next_entry::<_, &RawValue>()? {
            let Some(column) = self.0.column(&name) else {
                members.is_tombstone |=
                    name.trim().eq_ignore_ascii_case("tombstone") && value.get() == "true";
                continue;
            };
            // What is a reading in the wire format stays one, whatever other members it has.
            let is_wire_name = |name: &str| name == column.name();
            match &names[column] {
                Some(first) if is_wire_name(first) && !is_wire_name(&name) => {}
                Some(first) if is_wire_name(first) == is_wire_name(&name) => {
                    members.contests[column] = Some(column.contested_by(first, &name));
                }
                _ => {
                    members.contests[column] = None;
                    (names[column], members.values[column]) = (Some(name), Some(value));
                }
            }
        }
        Ok(members)
    }
}
