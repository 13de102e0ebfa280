use tidemill_api::{Codec, Decoding, Encoding, Fault, HeadersBuf, SharedCodec};

use crate::coding::without_format_headers;

/// A value that waits in a store, with the headers that its results are to have.
#[derive(Clone)]
pub(crate) struct Waiting<V> {
    pub(crate) headers: HeadersBuf,
    pub(crate) value: V,
}

/// The headers become those of the stored record. The value must not be null.
pub(crate) struct WaitingCodec<V>(pub(crate) SharedCodec<V>);

impl<V: 'static> Codec for WaitingCodec<V> {
    type Item = Waiting<V>;

    fn format(&self) -> &str {
        self.0.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.0.earlier_formats()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Waiting<V>, Fault> {
        Ok(Waiting { headers: at.headers.into(), value: self.0.decode(bytes, at)? })
    }

    fn encode(&self, item: &Waiting<V>, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        at.headers.extend(without_format_headers(item.headers.view()));
        self.0.encode(&item.value, out, at)
    }

    fn size_bound(&self, item: &Waiting<V>) -> Option<usize> {
        self.0.size_bound(&item.value).filter(|_| item.headers.view().packed().is_empty())
    }
}
