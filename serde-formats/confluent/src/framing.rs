//! How a record names its schema: in front of its bytes, or in a header.

use std::fmt;

use tidemill_api::{Decoding, Fault, Role};
use uuid::Uuid;

const BY_NUMBER: u8 = 0;
const BY_GUID: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SchemaId {
    Number(u32),
    Guid(Uuid),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Guid(guid) => guid.fmt(f),
        }
    }
}

pub(crate) fn header_name(role: Role) -> &'static str {
    match role {
        Role::Key => "__key_schema_id",
        Role::Value => "__value_schema_id",
    }
}

/// A record taken apart.
pub(crate) struct Framed<'a> {
    pub(crate) id: SchemaId,
    /// The zigzag varints that pick a message out of a protobuf file. None stand for its first message.
    pub(crate) message_indexes: &'a [u8],
    pub(crate) payload: &'a [u8],
}

impl<'a> Framed<'a> {
    #[inline]
    pub(crate) fn split(bytes: &'a [u8], at: &Decoding<'a>, has_indexes: bool) -> Result<Self, Fault> {
        let header = at.headers.get(header_name(at.role));
        let mut frame = header.unwrap_or(bytes);
        let id = match frame.split_off_first() {
            Some(&BY_NUMBER) => take(&mut frame).map(|number| SchemaId::Number(u32::from_be_bytes(number))),
            Some(&BY_GUID) => take(&mut frame).map(|guid| SchemaId::Guid(Uuid::from_bytes(guid))),
            _ => None,
        };
        let id =
            id.ok_or_else(|| Fault::bad_record("it does not start with a magic byte and a schema id"))?;
        let message_indexes = match has_indexes {
            true => take_indexes(&mut frame)
                .ok_or_else(|| Fault::bad_record("its message indexes are damaged"))?,
            false => &[],
        };
        Ok(Self { id, message_indexes, payload: if header.is_some() { bytes } else { frame } })
    }
}

/// The bytes that name a schema, and for protobuf a message in it.
pub(crate) fn frame(id: SchemaId, message_path: Option<&[u32]>) -> Vec<u8> {
    let mut frame = match id {
        SchemaId::Number(number) => [&[BY_NUMBER][..], &number.to_be_bytes()].concat(),
        SchemaId::Guid(guid) => [&[BY_GUID][..], guid.as_bytes()].concat(),
    };
    match message_path {
        None => {}
        Some([0]) => frame.push(0),
        Some(path) => {
            for number in [path.len() as u32].iter().chain(path) {
                let mut zigzag = number << 1;
                while zigzag >= 0x80 {
                    frame.push(zigzag as u8 | 0x80);
                    zigzag >>= 7;
                }
                frame.push(zigzag as u8);
            }
        }
    }
    frame
}

/// The numbers in [`Framed::message_indexes`].
pub(crate) fn message_path(mut indexes: &[u8]) -> impl Iterator<Item = u32> {
    indexes.is_empty().then_some(0).into_iter().chain(std::iter::from_fn(move || take_varint(&mut indexes)))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_indexes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let count = take_varint(bytes)?;
    let start = *bytes;
    (0..count).try_for_each(|_| take_varint(bytes).map(drop))?;
    Some(&start[..start.len() - bytes.len()])
}

/// Takes a zigzag varint that is not negative.
fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut zigzag = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *bytes.split_off_first()?;
        zigzag |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return (zigzag & 1 == 0).then_some(zigzag >> 1);
        }
    }
    None
}
