//! A codec for Apache Avro, on [`apache_avro`].
//!
//! A value may nest 32 deep, and no string or collection in it may take over 16 MiB. `apache_avro` has
//! these limits for the whole process, so a program that sets them before its first schema keeps its own.

mod datum;
mod schema;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemill_api::{Codec, Decoding, Encoding, Fault};

pub use crate::datum::Datum;
pub use crate::schema::AvroSchema;

const MARKER: [u8; 2] = [0xC3, 0x01];

/// Avro's single-object encoding: a marker, the fingerprint of the writer's schema, and the datum.
///
/// The type's serde names must be those of the schema's records, fields and symbols.
///
/// ```
/// use tidemill_api::Codec;
/// use tidemill_avro::{Avro, AvroSchema};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Order {
///     cents: i64,
/// }
///
/// let schema = r#"{"type": "record", "name": "Order", "fields": [{"name": "cents", "type": "long"}]}"#;
/// let codec = Avro::<Order>::new(&AvroSchema::parse(schema)?);
/// assert_eq!(codec.decode_bytes(&codec.encode_to_vec(&Order { cents: 150 })?)?.cents, 150);
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
pub struct Avro<T> {
    schema: AvroSchema,
    /// By the writer's fingerprint. The first is for our own schema.
    data: Vec<([u8; 8], Datum<T>)>,
}

impl<T> Avro<T> {
    /// Writes and reads `schema`.
    pub fn new(schema: &AvroSchema) -> Self {
        Self { schema: schema.clone(), data: vec![(schema.fingerprint(), Datum::new(schema))] }
    }

    /// Also reads what was written with these schemas. Fields and symbols are matched by name.
    #[must_use]
    pub fn also_reading<'a>(mut self, writers: impl IntoIterator<Item = &'a AvroSchema>) -> Self {
        self.data.extend(
            writers.into_iter().map(|writer| (writer.fingerprint(), Datum::written_by(writer, &self.schema))),
        );
        self
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Codec for Avro<T> {
    type Item = T;

    fn format(&self) -> &str {
        "avro"
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<T, Fault> {
        let header = bytes.strip_prefix(&MARKER).and_then(<[u8]>::split_first_chunk::<8>);
        let (fingerprint, datum) = header
            .ok_or_else(|| Fault::bad_record("it has no single-object header, C3 01 and a fingerprint"))?;
        match self.data.iter().find(|(known, _)| known == fingerprint) {
            Some((_, codec)) => codec.decode(datum, at),
            None => Err(Fault::bad_record(format!(
                "no known schema has its fingerprint {:016x}",
                u64::from_be_bytes(*fingerprint)
            ))),
        }
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let (fingerprint, codec) = &self.data[0];
        out.extend(MARKER);
        out.extend(fingerprint);
        codec.encode(item, out, at)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Event {
        at: i64,
    }

    fn schema(fields: &str) -> AvroSchema {
        AvroSchema::parse(&format!(r#"{{"type": "record", "name": "Event", "fields": [{fields}]}}"#)).unwrap()
    }

    fn at(unit: &str) -> AvroSchema {
        schema(&format!(r#"{{"name": "at", "type": {{"type": "long", "logicalType": "timestamp-{unit}"}}}}"#))
    }

    #[test]
    fn the_fingerprint_ignores_logical_types_as_javas_does() {
        assert_eq!(at("nanos").fingerprint(), schema(r#"{"name": "at", "type": "long"}"#).fingerprint());
    }

    #[test]
    fn a_time_in_another_unit_is_not_misread() {
        let bytes = Datum::<Event>::new(&at("millis")).encode_to_vec(&Event { at: 1 }).unwrap();
        assert!(Datum::<Event>::written_by(&at("millis"), &at("nanos")).decode_bytes(&bytes).is_err());
    }

    #[test]
    fn a_writer_may_refer_to_other_schemas() {
        let tag = r#"{"type": "enum", "name": "Tag", "symbols": ["A", "B"]}"#;
        let event = r#"{"type": "record", "name": "Event", "fields": [{"name": "tag", "type": "Tag"}, {"name": "at", "type": "long"}]}"#;
        let writer = AvroSchema::parse_with(event, &[tag]).unwrap();
        assert_eq!(
            Datum::<Event>::written_by(&writer, &at("nanos")).decode_bytes(&[2, 14]).unwrap(),
            Event { at: 7 }
        );
    }

    #[test]
    fn endless_nesting_huge_lengths_and_trailing_bytes_are_refused() {
        let reading = |field: &str| {
            let writer =
                schema(&format!(r#"{{"name": "x", "type": {field}}}, {{"name": "at", "type": "long"}}"#));
            Datum::<Event>::written_by(&writer, &at("nanos"))
        };
        let huge = [0xFE, 0xFF, 0xFF, 0xFF, 0x0F];
        assert!(reading(r#"["null", "Event"]"#).decode_bytes(&vec![2; 1 << 20]).is_err());
        assert!(reading(r#""string""#).decode_bytes(&huge).is_err());
        assert!(reading(r#"{"type": "array", "items": "null"}"#).decode_bytes(&huge).is_err());
        assert!(reading(r#""null""#).decode_bytes(&[2]).is_ok());
        assert!(reading(r#""null""#).decode_bytes(&[2, 0]).is_err());
    }
}
