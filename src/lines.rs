//! Reads a file of readings, one JSON object a line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sensors_formats::Format;
use sensors_model::{SensorId, SensorState};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tidemill::{BoxError, Fault, SharedCodec};

const MAX_LINE_BYTES: usize = 1_000_000;
const CHUNK_BYTES: usize = 1 << 20;

/// A sensor, and its reading or nothing for a tombstone.
pub(crate) type Line = (SensorId, Option<SensorState>);

/// The line that stands for a tombstone.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tombstone {
    pub(crate) id: String,
    pub(crate) tombstone: bool,
}

pub(crate) struct Lines {
    name: String,
    input: BufReader<Box<dyn Read>>,
    codec: SharedCodec<SensorState>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        let (name, bytes): (_, Box<dyn Read>) = if path == Path::new("-") {
            ("stdin".to_owned(), Box::new(io::stdin()))
        } else {
            let name = path.display().to_string();
            let file =
                File::open(path).map_err(|error| Fault::fatal(error).at(format!("cannot open {name}")))?;
            (name, Box::new(file))
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let input = BufReader::with_capacity(CHUNK_BYTES, Box::new(text) as _);
        Ok(Self {
            name,
            input,
            codec: sensors_formats::Codecs::default().sensor_state(Format::JsonIso)?,
            line: Vec::new(),
            number: 0,
        })
    }

    pub(crate) fn place(&self, number: u64) -> String {
        format!("{}, line {number}", self.name)
    }

    /// Calls `each` with the number and content of the lines that are at hand, and says whether there were any.
    /// It waits only for the first, so a slow pipe gets its results as its lines arrive.
    pub(crate) fn next_chunk(
        &mut self,
        mut each: impl FnMut(u64, Result<Line, Fault>) -> Result<(), BoxError>,
    ) -> Result<bool, BoxError> {
        let first = self.number;
        while self.number == first || self.input.buffer().contains(&b'\n') {
            if !self
                .read_line()
                .map_err(|error| Fault::fatal(error).at(format!("cannot read {}", self.name)))?
            {
                break;
            }
            self.number += 1;
            if self.line.len() > MAX_LINE_BYTES {
                each(
                    self.number,
                    Err(Fault::bad_record(format!("the line is longer than {MAX_LINE_BYTES} bytes"))),
                )?;
            } else if !self.line.trim_ascii().is_empty() {
                each(self.number, self.parse(self.line.trim_ascii_end()))?;
            }
        }
        Ok(self.number > first)
    }

    /// Of a line that is too long, it keeps just enough to show that.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.line)?;
        if self.line.len() > MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        Ok(!self.line.is_empty())
    }

    fn parse(&self, line: &[u8]) -> Result<Line, Fault> {
        if !line.trim_ascii_start().starts_with(b"{") {
            let example = r#"{"id":"7331","time":"1984-01-22T15:45:00Z","position":"off"}"#;
            return Err(Fault::bad_record("the line is not a JSON object")
                .with_help(format!("write one reading a line: {example}")));
        }
        let reading = |state: SensorState| {
            let id = tidy_id(state.id.as_str());
            (id.clone(), Some(SensorState { id, ..state }))
        };
        self.codec.decode_bytes(line).map(reading).or_else(|fault| {
            // The wire format is strict about names, but people type them in any letter case.
            let Some(line) = lower_names(line) else { return Err(fault) };
            match serde_json::from_slice(&line) {
                Ok(Tombstone { id, tombstone: true }) => Ok((tidy_id(&id), None)),
                _ => self.codec.decode_bytes(&line).map(reading).map_err(|_| fault),
            }
        })
    }
}

/// Blanks that nobody can see would otherwise make two sensors of one.
fn tidy_id(id: &str) -> SensorId {
    const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
    if id.is_ascii() { id.trim().into() } else { id.replace(NO_BREAK_SPACES, " ").trim().into() }
}

/// The object with its members' names in lower case, unless two of them are then the same.
fn lower_names(line: &[u8]) -> Option<Vec<u8>> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(line).ok()?;
    let lowered: BTreeMap<_, _> =
        members.iter().map(|(name, value)| (name.trim().to_lowercase(), value)).collect();
    serde_json::to_vec(&lowered).ok().filter(|_| lowered.len() == members.len())
}
