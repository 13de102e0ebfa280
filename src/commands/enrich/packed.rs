//! Codecs for the embedded log: little-endian fields of fixed width, and then the id.

use sensors_model::{Duration, Position, Reading, SensorId, SensorState, StateDuration, Timestamp};
use tidemill::{Codec, Decoding, Encoding, Fault};

/// A state directory stores results, so another layout needs another name.
const FORMAT: &str = "packed-1";

pub(super) struct PackedReading;

impl Codec for PackedReading {
    type Item = SensorState;

    fn format(&self) -> &str {
        FORMAT
    }

    #[inline]
    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<SensorState, Fault> {
        unpack(bytes).map(|(id, reading)| SensorState { id, reading }).ok_or_else(damaged)
    }

    #[inline]
    fn encode(&self, state: &SensorState, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        pack(&state.id, state.reading, out);
        Ok(())
    }
}

pub(super) struct PackedResult;

impl Codec for PackedResult {
    type Item = StateDuration;

    fn format(&self) -> &str {
        FORMAT
    }

    #[inline]
    fn decode(&self, mut bytes: &[u8], _: &Decoding<'_>) -> Result<StateDuration, Fault> {
        let (seconds, nanos) = take(&mut bytes).zip(take(&mut bytes)).ok_or_else(damaged)?;
        let nanos = Duration::from_nanos(u32::from_le_bytes(nanos).into());
        let duration = Duration::from_secs(u64::from_le_bytes(seconds)).saturating_add(nanos);
        unpack(bytes).map(|(id, reading)| StateDuration { id, reading, duration }).ok_or_else(damaged)
    }

    #[inline]
    fn encode(&self, lasted: &StateDuration, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.extend_from_slice(&lasted.duration.as_secs().to_le_bytes());
        out.extend_from_slice(&lasted.duration.subsec_nanos().to_le_bytes());
        pack(&lasted.id, lasted.reading, out);
        Ok(())
    }

    #[inline]
    fn size_bound(&self, lasted: &StateDuration) -> Option<usize> {
        Some(size_of::<StateDuration>() + lasted.id.as_str().len())
    }
}

#[inline]
fn pack(id: &SensorId, Reading { time, position }: Reading, out: &mut Vec<u8>) {
    out.extend_from_slice(&time.as_second().to_le_bytes());
    out.extend_from_slice(&time.subsec_nanosecond().to_le_bytes());
    out.push(u8::from(position == Position::On));
    out.extend_from_slice(id.as_str().as_bytes());
}

#[inline]
fn unpack(mut bytes: &[u8]) -> Option<(SensorId, Reading)> {
    let (seconds, nanos) = (i64::from_le_bytes(take(&mut bytes)?), i32::from_le_bytes(take(&mut bytes)?));
    let position = if take(&mut bytes)? == [1] { Position::On } else { Position::Off };
    Some((
        str::from_utf8(bytes).ok()?.into(),
        Reading { time: Timestamp::new(seconds, nanos).ok()?, position },
    ))
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn damaged() -> Fault {
    Fault::fatal("the record was not written by this codec")
}
