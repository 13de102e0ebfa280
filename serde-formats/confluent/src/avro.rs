use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemill_api::Fault;
use tidemill_avro::{AvroSchema, Datum};

use crate::codec::{Flavour, Reader};
use crate::registry::{Kind, OwnSchema, Schema};
use crate::{Confluent, Registry};

impl<T: Serialize + DeserializeOwned + 'static> Confluent<T> {
    /// Avro of this schema. What was written with another is resolved against it.
    pub fn avro(registry: &Registry, schema: &AvroSchema) -> Self {
        let (ours, source) = (schema.clone(), registry.clone());
        let reader_for = move |writer: &Schema| {
            let others = source.referenced_by(writer)?;
            let writer =
                AvroSchema::parse_with(&writer.text, &others.iter().map(String::as_str).collect::<Vec<_>>());
            // Somebody else's schema says nothing about this job, so only its records are lost to it.
            let writer = writer.map_err(|fault| Fault::bad_record(fault.to_string()))?;
            Ok(Reader { payload: Arc::new(Datum::<T>::written_by(&writer, &ours)), message_paths: None })
        };
        let flavour = Flavour {
            format: "confluent-avro",
            schema: OwnSchema { kind: Kind::Avro, text: schema.text().to_owned(), imports: Vec::new() },
            record_name: schema.name(),
            message_path: None,
            payload: Arc::new(Datum::new(schema)),
            reader_for: Box::new(reader_for),
        };
        Self::new(registry, flavour)
    }
}
