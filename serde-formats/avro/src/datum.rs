use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemill_api::{Codec, Decoding, Encoding, Fault};

use crate::AvroSchema;

/// A bare Avro datum, for a framing that names the writer's schema in a way of its own.
pub struct Datum<T> {
    schema: AvroSchema,
    /// The writer's schema, if its data must be resolved against ours.
    foreign: Option<AvroSchema>,
    item: PhantomData<fn() -> T>,
}

impl<T> Datum<T> {
    /// Writes and reads `schema`.
    pub fn new(schema: &AvroSchema) -> Self {
        Self { schema: schema.clone(), foreign: None, item: PhantomData }
    }

    /// Writes `schema`, and reads what was written with `writer`.
    pub fn written_by(writer: &AvroSchema, schema: &AvroSchema) -> Self {
        Self { foreign: (!schema.reads_directly(writer)).then(|| writer.clone()), ..Self::new(schema) }
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Codec for Datum<T> {
    type Item = T;

    fn format(&self) -> &str {
        "avro-datum"
    }

    fn decode(&self, mut bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        let item = match &self.foreign {
            None => self.schema.tools().reader.read_deser(&mut bytes),
            // The crate resolves schemas only by way of a tree of values, which is several times slower.
            Some(writer) => (writer.tools().reader.read_value(&mut bytes))
                .and_then(|value| value.resolve(self.schema.schema()))
                .and_then(|value| apache_avro::from_value(&value)),
        };
        match item.map_err(Fault::bad_record)? {
            item if bytes.is_empty() => Ok(item),
            _ => Err(Fault::bad_record(format!("{} bytes follow the datum", bytes.len()))),
        }
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        self.schema.tools().writer.write_ser(out, item).map(drop).map_err(Fault::bad_record)
    }
}
