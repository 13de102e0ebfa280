use std::sync::LazyLock;

use sensors_model::SensorState;
use tidemill_api::SharedCodec;

use crate::{Codecs, Format};

static WITHOUT_REGISTRY: LazyLock<Vec<(Format, SharedCodec<SensorState>)>> = LazyLock::new(|| {
    let codec = |format| Some((format, Codecs::default().sensor_state(format).ok()?));
    Format::ALL.into_iter().filter_map(codec).collect()
});

/// Says which format the bytes of a reading look like. It asks no registry.
pub fn recognize(bytes: &[u8]) -> Option<Format> {
    match bytes {
        // These two may have been written with a schema that is not known here.
        [0xC3, 0x01, ..] => Some(Format::Avro),
        [0x00, _, _, _, _, payload @ ..] if !payload.is_empty() => Some(confluent(payload)),
        _ => first_that_decodes(bytes).map(|format| match format {
            // Each flavour reads the other, so only the spelling tells them apart.
            Format::Json if crate::json::has_iso_time(bytes) => Format::JsonIso,
            format => format,
        }),
    }
}

fn confluent(payload: &[u8]) -> Format {
    // The message indexes of a message that is not nested take one or two bytes.
    let is_protobuf = |skip| payload.get(skip..).and_then(first_that_decodes) == Some(Format::Protobuf);
    if first_that_decodes(payload) == Some(Format::Json) {
        Format::ConfluentJson
    } else if is_protobuf(1) || is_protobuf(2) {
        Format::ConfluentProtobuf
    } else {
        Format::ConfluentAvro
    }
}

fn first_that_decodes(bytes: &[u8]) -> Option<Format> {
    WITHOUT_REGISTRY.iter().find(|(_, codec)| codec.decode_bytes(bytes).is_ok()).map(|&(format, _)| format)
}
