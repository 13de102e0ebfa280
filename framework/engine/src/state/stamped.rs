use tidemill_api::{Codec, Decoding, Encoding, Fault, SharedCodec};

use crate::log::RecordTime;

/// A value with a time, as operators store it. The value may be null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stamped<V> {
    pub(crate) time: RecordTime,
    pub(crate) value: V,
}

/// The time, whether a value follows, and the value.
pub(crate) struct StampedCodec<V>(pub(crate) SharedCodec<V>);

const FRAMING_BYTES: usize = 9;

impl<V: 'static> Codec for StampedCodec<V> {
    type Item = Stamped<V>;

    fn format(&self) -> &str {
        self.0.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.0.earlier_formats()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Stamped<V>, Fault> {
        let (time, value) = match bytes.split_first_chunk() {
            Some((time, [0])) => (time, self.0.null().ok_or_else(|| Fault::bad_record("it is null"))?),
            Some((time, [1, value @ ..])) => (time, self.0.decode(value, at)?),
            _ => return Err(Fault::bad_record("it does not begin with a timestamp")),
        };
        Ok(Stamped { time: RecordTime(i64::from_be_bytes(*time)), value })
    }

    fn encode(&self, item: &Stamped<V>, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let has_value = !self.0.is_null(&item.value);
        out.extend_from_slice(&item.time.0.to_be_bytes());
        out.push(has_value.into());
        if has_value { self.0.encode(&item.value, out, at) } else { Ok(()) }
    }

    #[inline]
    fn size_bound(&self, item: &Stamped<V>) -> Option<usize> {
        self.0.size_bound(&item.value).map(|bound| bound.saturating_add(FRAMING_BYTES))
    }
}
