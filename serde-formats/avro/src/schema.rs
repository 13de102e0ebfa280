use std::sync::Arc;

use apache_avro::Schema;
use apache_avro::rabin::Rabin;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::writer::datum::GenericDatumWriter;
use serde_json::Value;
use tidemill_api::Fault;

/// Twice the largest record of an internal topic. The crate's default would let five bytes claim 512 MiB.
const MAX_ALLOCATION_BYTES: usize = 16 << 20;

/// A parsed Avro schema. Clones share it.
#[derive(Clone)]
pub struct AvroSchema(Arc<Parsed>);

struct Parsed {
    text: String,
    /// The same without logical types.
    plain: Schema,
    tools: Tools,
}

pub(crate) struct ReaderAndWriter<'s> {
    pub(crate) reader: GenericDatumReader<'s>,
    pub(crate) writer: GenericDatumWriter<'s>,
}

self_cell::self_cell! {
    // Making a reader or a writer walks the whole schema, so it is done once.
    struct Tools {
        owner: Schema,
        #[covariant]
        dependent: ReaderAndWriter,
    }
}

impl AvroSchema {
    /// Parses the JSON text of an `.avsc` file.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        Self::parse_with(text, &[])
    }

    /// Parses a schema that uses the named types of others.
    pub fn parse_with(text: &str, others: &[&str]) -> Result<Self, Fault> {
        apache_avro::util::max_allocation_bytes(MAX_ALLOCATION_BYTES);
        let parse = || -> Result<Parsed, tidemill_api::BoxError> {
            let (mut schema, others) = Schema::parse_str_with_list(text, others)?;
            if !others.is_empty() {
                schema.denormalize(&others)?;
            }
            let mut json = serde_json::to_value(&schema)?;
            strip_logical_types(&mut json);
            let tools = Tools::try_new(schema, |schema| {
                let (reader, writer) = (
                    GenericDatumReader::builder(schema).build()?,
                    GenericDatumWriter::builder(schema).build()?,
                );
                Ok::<_, apache_avro::Error>(ReaderAndWriter { reader, writer })
            })?;
            Ok(Parsed { text: text.to_owned(), plain: Schema::parse(json)?, tools })
        };
        parse()
            .map(|parsed| Self(Arc::new(parsed)))
            .map_err(|error| Fault::fatal(error).at("invalid Avro schema"))
    }

    /// The text that it was parsed from.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The full name of its record, or else an empty string.
    pub fn name(&self) -> String {
        self.schema().name().map(ToString::to_string).unwrap_or_default()
    }

    /// The CRC-64-AVRO of its Parsing Canonical Form, in wire order.
    pub fn fingerprint(&self) -> [u8; 8] {
        // The crate's canonical form of a logical type differs from the specification's, and from Java's.
        let bytes = self.0.plain.fingerprint::<Rabin>().bytes;
        std::array::from_fn(|index| bytes[index])
    }

    /// Whether what `writer` wrote can be read as it is. A logical type may be missing, but must not differ.
    pub(crate) fn reads_directly(&self, writer: &Self) -> bool {
        self.fingerprint() == writer.fingerprint()
            && [self.schema(), &self.0.plain].contains(&writer.schema())
    }

    pub(crate) fn schema(&self) -> &Schema {
        self.0.tools.borrow_owner()
    }

    pub(crate) fn tools(&self) -> &ReaderAndWriter<'_> {
        self.0.tools.borrow_dependent()
    }
}

fn strip_logical_types(json: &mut Value) {
    match json {
        Value::Object(schema) => {
            schema.retain(|key, _| !["logicalType", "precision", "scale", "default"].contains(&key.as_str()));
            schema.values_mut().for_each(strip_logical_types);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_logical_types),
        _ => {}
    }
}
