use std::sync::Arc;

use tidemill_api::{Codec, SharedCodec};

use crate::codec::{Flavour, Reader};
use crate::registry::{Kind, OwnSchema};
use crate::{Confluent, Registry};

impl<T: 'static> Confluent<T> {
    /// JSON by the codec `payload`, registered with this JSON Schema, whose `title` is the record's name.
    ///
    /// As with Confluent's Java client, records are not validated against the schema.
    pub fn json(registry: &Registry, payload: impl Codec<Item = T>, schema: &str) -> Self {
        let parsed: serde_json::Value = serde_json::from_str(schema).unwrap_or_default();
        let payload: SharedCodec<T> = Arc::new(payload);
        let flavour = Flavour {
            format: "confluent-json",
            schema: OwnSchema { kind: Kind::Json, text: schema.to_owned(), imports: Vec::new() },
            record_name: parsed["title"].as_str().unwrap_or_default().to_owned(),
            message_path: None,
            payload: payload.clone(),
            reader_for: Box::new(move |_| Ok(Reader { payload: payload.clone(), message_paths: None })),
        };
        Self::new(registry, flavour)
    }
}
