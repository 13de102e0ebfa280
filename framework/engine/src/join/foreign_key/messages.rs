//! What the two sides of a foreign-key join tell each other. Primary keys travel as bytes, which the right side
//! never decodes.

use tidemill_api::{Codec, Decoding, Encoding, Fault, SharedCodec};

use crate::log::Partition;
use crate::state::{Key, read_delimited, write_delimited};

/// From a left row to the right row that it names, whose key is that of the record.
pub(super) struct Request {
    pub(super) ask: Ask,
    /// Where the left row is.
    pub(super) partition: Partition,
    pub(super) primary_key: Key,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ask {
    /// Subscribe, and be answered now if the right row is there.
    IfPresent = 0,
    /// Subscribe, and be answered now in any case.
    Always = 1,
    /// Unsubscribe.
    Leave = 2,
    /// Unsubscribe, and get a [`Reply::Farewell`].
    LeaveWithFarewell = 3,
}

/// From a right row to a left row, whose key is that of the record.
pub(super) enum Reply<V> {
    Row { foreign_key: Key, value: Option<V> },
    Farewell,
}

/// The ask, the partition, and the primary key.
pub(super) struct RequestCodec;

impl Codec for RequestCodec {
    type Item = Request;

    fn format(&self) -> &str {
        "subscription"
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<Request, Fault> {
        let (&[ask, a, b, c, d], primary_key) = bytes.split_first_chunk().ok_or_else(malformed)?;
        let asks = [Ask::IfPresent, Ask::Always, Ask::Leave, Ask::LeaveWithFarewell];
        Ok(Request {
            ask: *asks.get(usize::from(ask)).ok_or_else(malformed)?,
            partition: Partition(u32::from_be_bytes([a, b, c, d])),
            primary_key: Key::from_slice(primary_key),
        })
    }

    fn encode(&self, request: &Request, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.push(request.ask as u8);
        out.extend_from_slice(&request.partition.0.to_be_bytes());
        out.extend_from_slice(&request.primary_key);
        Ok(())
    }
}

/// A tag, then for a row its delimited key and any value.
pub(super) struct ReplyCodec<V>(pub(super) SharedCodec<Option<V>>);

const ABSENT: u8 = 0;
const PRESENT: u8 = 1;
const FAREWELL: u8 = 2;

impl<V: 'static> Codec for ReplyCodec<V> {
    type Item = Reply<V>;

    fn format(&self) -> &str {
        self.0.format()
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.0.earlier_formats()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Reply<V>, Fault> {
        match bytes {
            [FAREWELL] => Ok(Reply::Farewell),
            [tag @ (ABSENT | PRESENT), row @ ..] => {
                let (foreign_key, value) = read_delimited(row).ok_or_else(malformed)?;
                let value = if *tag == PRESENT { self.0.decode(value, at)? } else { None };
                Ok(Reply::Row { foreign_key: Key::from_slice(foreign_key), value })
            }
            _ => Err(malformed()),
        }
    }

    fn encode(&self, reply: &Reply<V>, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let Reply::Row { foreign_key, value } = reply else {
            out.push(FAREWELL);
            return Ok(());
        };
        out.push(if value.is_some() { PRESENT } else { ABSENT });
        write_delimited(foreign_key, out);
        if value.is_some() { self.0.encode(value, out, at) } else { Ok(()) }
    }
}

fn malformed() -> Fault {
    Fault::bad_record("it was not written by a foreign-key join")
}
