//! One JSON object a line, in the `json-iso` wire format.

use std::io::{self, Write};

use sensors_formats::{Codecs, Format};
use sensors_model::{Duration, SensorId, SensorState, StateDuration};
use serde::Serialize;
use tidemill::{BoxError, Encoding, HeadersBuf, Role, SharedCodec};
use tidemill_json::time;

use super::Style;
use crate::summary::Totals;

#[derive(Serialize)]
struct Tombstone<'a> {
    id: &'a str,
    tombstone: bool,
}

#[derive(Serialize)]
struct SensorTotals<'a> {
    id: &'a str,
    #[serde(with = "time::duration")]
    on: Duration,
    #[serde(with = "time::duration")]
    off: Duration,
    switches: u64,
}

pub(super) struct JsonLines {
    readings: SharedCodec<SensorState>,
    results: SharedCodec<StateDuration>,
    text: Vec<u8>,
}

impl JsonLines {
    pub(super) fn new() -> Result<Self, BoxError> {
        let (codecs, format) = (Codecs::default(), Format::JsonIso);
        Ok(Self {
            readings: codecs.sensor_state(format)?,
            results: codecs.state_duration(format)?,
            text: Vec::new(),
        })
    }
}

impl Style for JsonLines {
    fn result(&mut self, id: &SensorId, lasted: Option<&StateDuration>) -> Result<(), BoxError> {
        line(&self.results, id, lasted, &mut self.text)
    }

    fn reading(&mut self, id: &SensorId, state: Option<&SensorState>) -> Result<(), BoxError> {
        line(&self.readings, id, state, &mut self.text)
    }

    fn totals(&mut self, id: &SensorId, &Totals { on, off, switches }: &Totals) -> Result<(), BoxError> {
        serde_json::to_writer(&mut self.text, &SensorTotals { id: id.as_str(), on, off, switches })?;
        self.text.push(b'\n');
        Ok(())
    }

    fn drain_into(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.drain(..).as_slice())
    }
}

fn line<T: 'static>(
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
        None => serde_json::to_writer(&mut *out, &Tombstone { id: id.as_str(), tombstone: true })?,
    }
    out.push(b'\n');
    Ok(())
}
