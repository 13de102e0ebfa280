//! The registry's REST API, as far as codecs need it.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tidemill_api::Fault;
use uuid::Uuid;

use crate::RegistrySettings;
use crate::framing::SchemaId;
use crate::http::Http;

/// A connection to a schema registry. Clones share it. Nothing is requested until a codec needs a schema.
#[derive(Clone)]
pub struct Registry(Arc<(Http, RegistrySettings)>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Kind {
    #[default]
    Avro,
    Json,
    Protobuf,
}

/// A schema as the registry takes and gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Schema {
    #[serde(rename = "schemaType", default)]
    pub(crate) kind: Kind,
    #[serde(rename = "schema")]
    pub(crate) text: String,
    #[serde(default)]
    pub(crate) references: Vec<Reference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub(crate) name: String,
    pub(crate) subject: String,
    pub(crate) version: u32,
}

/// One of our schemas, with those that it imports. An import's subject is its name.
pub(crate) struct OwnSchema {
    pub(crate) kind: Kind,
    pub(crate) text: String,
    pub(crate) imports: Vec<(String, OwnSchema)>,
}

#[derive(Deserialize)]
pub(crate) struct Registration {
    pub(crate) id: u32,
    /// Registries before Confluent Platform 8 have none.
    pub(crate) guid: Option<Uuid>,
    version: u32,
}

impl Registry {
    /// Checks the settings, and reads their certificates.
    pub fn new(settings: RegistrySettings) -> Result<Self, Fault> {
        Ok(Self(Arc::new((Http::new(&settings)?, settings))))
    }

    pub(crate) fn settings(&self) -> &RegistrySettings {
        &self.0.1
    }

    pub(crate) fn schema(&self, id: SchemaId) -> Result<Option<Schema>, Fault> {
        let path = match id {
            // The registry's ids are positive Java ints, and it does not take others for ids at all.
            SchemaId::Number(number) if i32::try_from(number).is_err() => return Ok(None),
            SchemaId::Number(number) => format!("schemas/ids/{number}"),
            SchemaId::Guid(guid) => format!("schemas/guids/{guid}"),
        };
        self.0.0.ask(&path, None)
    }

    /// The texts of all schemas that this one refers to, at any remove.
    #[cfg(feature = "avro")]
    pub(crate) fn referenced_by(&self, schema: &Schema) -> Result<Vec<String>, Fault> {
        const MAX_REFERENCES: usize = 1000;
        let (mut texts, mut seen, mut pending) =
            (Vec::new(), std::collections::HashSet::new(), schema.references.clone());
        while let Some(Reference { subject, version, .. }) = pending.pop() {
            if !seen.insert((subject.clone(), version)) {
                continue;
            }
            if seen.len() > MAX_REFERENCES {
                return Err(Fault::bad_record(format!("it refers to over {MAX_REFERENCES} others")));
            }
            let found =
                self.0.0.ask(&format!("{}/versions/{version}?deleted=true", subject_path(&subject)), None)?;
            let found: Schema = found.ok_or_else(|| {
                Fault::bad_record(format!("it refers to version {version} of {subject}, which is gone"))
            })?;
            pending.extend(found.references);
            texts.push(found.text);
        }
        Ok(texts)
    }

    /// Finds our schema under `subject`, and registers it first if it is not there and that is allowed.
    /// Looking first lets a user who may only read write to a topic whose schema is in place.
    pub(crate) fn register(&self, subject: &str, schema: &OwnSchema) -> Result<Registration, Fault> {
        let reference = |(name, import): &(String, OwnSchema)| {
            Ok(Reference {
                name: name.clone(),
                subject: name.clone(),
                version: self.register(name, import)?.version,
            })
        };
        let references = schema.imports.iter().map(reference).collect::<Result<_, Fault>>()?;
        let body = serde_json::json!(Schema { kind: schema.kind, text: schema.text.clone(), references })
            .to_string();
        let (http, path) = (&self.0.0, subject_path(subject));
        let of_subject = |fault: Fault| fault.at(format!("the subject {subject}"));

        if let Some(found) = http.ask(&path, Some(&body)).map_err(of_subject)? {
            return Ok(found);
        }
        if !self.settings().auto_register {
            let fault = Fault::fatal(format!("the schema is not registered under the subject {subject}"));
            return Err(fault.with_help("register it there, or turn auto-registration on"));
        }
        // An older registry answers this with the id alone, so the rest is asked for again.
        http.ask::<serde::de::IgnoredAny>(&format!("{path}/versions"), Some(&body)).map_err(of_subject)?;
        let registered = http.ask(&path, Some(&body)).map_err(of_subject)?;
        registered.ok_or_else(|| of_subject(Fault::passing("the registry does not show the new schema yet")))
    }
}

fn subject_path(subject: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    format!("subjects/{}", utf8_percent_encode(subject, RESERVED))
}
