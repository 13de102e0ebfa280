use tidemill_api::{Codec, Decoding, Encoding, Fault, SharedCodec};

/// What the update of a row takes from a group, and what it adds. Neither value is null.
#[derive(Clone)]
pub(super) struct Delta<V> {
    pub(super) old: Option<V>,
    pub(super) new: Option<V>,
}

/// A tag, then the values. If there are two, the old one comes first, behind its length.
pub(super) struct DeltaCodec<V>(pub(super) SharedCodec<V>);

const OLD: u8 = 0;
const NEW: u8 = 1;
const BOTH: u8 = 2;

impl<V: 'static> Codec for DeltaCodec<V> {
    type Item = Delta<V>;

    fn format(&self) -> &str {
        self.0.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.0.earlier_formats()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Delta<V>, Fault> {
        let (old, new) = split(bytes).ok_or_else(|| Fault::bad_record("it is not the update of a group"))?;
        let [old, new] = [old, new].map(|bytes| bytes.map(|bytes| self.0.decode(bytes, at)).transpose());
        Ok(Delta { old: old?, new: new? })
    }

    fn encode(&self, delta: &Delta<V>, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let (Some(old), Some(new)) = (&delta.old, &delta.new) else {
            out.push(if delta.old.is_some() { OLD } else { NEW });
            return delta.old.iter().chain(&delta.new).try_for_each(|value| self.0.encode(value, out, at));
        };
        out.extend_from_slice(&[BOTH, 0, 0, 0, 0]);
        let start = out.len();
        self.0.encode(old, out, at)?;
        let len = (out.len() - start) as u32;
        out[start - size_of::<u32>()..start].copy_from_slice(&len.to_be_bytes());
        self.0.encode(new, out, at)
    }
}

type Half<'a> = Option<&'a [u8]>;

fn split(bytes: &[u8]) -> Option<(Half<'_>, Half<'_>)> {
    match bytes.split_first()? {
        (&OLD, old) => Some((Some(old), None)),
        (&NEW, new) => Some((None, Some(new))),
        (&BOTH, both) => {
            let (len, both) = both.split_first_chunk()?;
            let (old, new) = both.split_at_checked(u32::from_be_bytes(*len) as usize)?;
            Some((Some(old), Some(new)))
        }
        _ => None,
    }
}
