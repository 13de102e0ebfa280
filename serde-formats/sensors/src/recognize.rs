use std::fmt;

use crate::Format;

/// What a reading that could not be decoded looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// It decodes in this format.
    Format(Format),
    /// It starts like a format that has no codec here.
    Foreign(&'static str),
}

impl fmt::Display for Likeness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format(format) => format.fmt(f),
            Self::Foreign(name) => f.write_str(name),
        }
    }
}

/// Says which format the bytes of a reading look like.
pub fn recognize(bytes: &[u8]) -> Option<Likeness> {
    let decodes = |format: Format| format.sensor_state().decode_bytes(bytes).is_ok();
    if decodes(Format::Protobuf) {
        return Some(Likeness::Format(Format::Protobuf));
    }
    if decodes(Format::Json) {
        // Each flavour reads the other, so only the spelling of the time tells them apart.
        let iso = crate::json::has_iso_time(bytes);
        return Some(Likeness::Format(if iso { Format::JsonIso } else { Format::Json }));
    }
    let foreign = match bytes {
        [0xC3, 0x01, ..] => "Avro",
        [0xE0, 0x01, 0x00, 0xEA, ..] => "binary Ion",
        [b'{', b'i', b'd', b':', ..] => "Ion text",
        [0x0B, 0x00, 0x01, ..] => "Thrift",
        [b'<', ..] => "XML",
        [0x00, _, _, _, _, _, ..] => "a Confluent Schema Registry format",
        _ => return None,
    };
    Some(Likeness::Foreign(foreign))
}
