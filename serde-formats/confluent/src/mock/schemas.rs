//! What the mock holds, and its answers.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use tidemill_api::BoxError;
use uuid::Uuid;

use crate::registry::{Kind, Schema};

/// An error code and its message.
type Refusal = (u32, &'static str);

const NO_SUBJECT: Refusal = (40401, "Subject not found");
const NO_VERSION: Refusal = (40402, "Version not found");
const NO_SCHEMA: Refusal = (40403, "Schema not found");
const INVALID: Refusal = (42201, "Invalid schema");

#[derive(Default)]
pub(super) struct Schemas {
    entries: Vec<Entry>,
    /// The index of each version's entry.
    subjects: BTreeMap<String, Vec<usize>>,
}

struct Entry {
    id: u32,
    guid: Uuid,
    schema: Schema,
    normal_form: String,
}

impl Schemas {
    pub(super) fn load(&mut self, json: &str) -> Result<(), BoxError> {
        #[derive(Deserialize)]
        struct Given {
            id: u32,
            guid: Uuid,
            subjects: Vec<String>,
            #[serde(flatten)]
            schema: Schema,
        }
        for Given { id, guid, subjects, schema } in serde_json::from_str::<Vec<_>>(json)? {
            subjects
                .into_iter()
                .for_each(|subject| self.subjects.entry(subject).or_default().push(self.entries.len()));
            self.entries.push(Entry {
                id,
                guid,
                normal_form: normal_form(&schema).map_err(|(_, why)| why)?,
                schema,
            });
        }
        Ok(())
    }

    pub(super) fn subjects(&self) -> Vec<String> {
        self.subjects.keys().cloned().collect()
    }

    pub(super) fn answer(&mut self, url: &str, posted: Option<&str>) -> Result<Value, Refusal> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let segments: Vec<_> =
            path.split('/').skip(1).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<_> = segments.iter().map(|segment| &**segment).collect();
        let posted: Option<Schema> = posted.map(serde_json::from_str).transpose().map_err(|_| INVALID)?;
        let (index, place) = match (&segments[..], posted) {
            (["schemas", "ids", id], None) => (self.find(|entry| entry.id.to_string() == *id)?, None),
            (["schemas", "guids", guid], None) => (self.find(|entry| entry.guid.to_string() == *guid)?, None),
            (["subjects", subject, "versions", version], None) => {
                let versions = self.subjects.get(*subject).ok_or(NO_SUBJECT)?;
                let version = if *version == "latest" {
                    versions.len()
                } else {
                    version.parse().map_err(|_| NO_VERSION)?
                };
                (*versions.get(version.wrapping_sub(1)).ok_or(NO_VERSION)?, Some(*subject))
            }
            (["subjects", subject], Some(schema)) => {
                let (versions, index) =
                    (self.subjects.get(*subject).ok_or(NO_SUBJECT)?, self.find_same(&schema)?);
                (*versions.iter().find(|&&version| version == index).ok_or(NO_SCHEMA)?, Some(*subject))
            }
            (["subjects", subject, "versions"], Some(schema)) => {
                (self.register(subject, schema)?, Some(*subject))
            }
            _ => return Err((404, "HTTP 404 Not Found")),
        };
        Ok(self.describe(index, place, query.contains("format=serialized")))
    }

    fn find(&self, is_wanted: impl Fn(&Entry) -> bool) -> Result<usize, Refusal> {
        self.entries.iter().position(is_wanted).ok_or(NO_SCHEMA)
    }

    fn find_same(&self, schema: &Schema) -> Result<usize, Refusal> {
        let form = normal_form(schema)?;
        self.find(|entry| {
            (entry.schema.kind, &entry.normal_form, &entry.schema.references)
                == (schema.kind, &form, &schema.references)
        })
    }

    fn register(&mut self, subject: &str, schema: Schema) -> Result<usize, Refusal> {
        let exists = |subject: &String, version: u32| {
            self.subjects.get(subject).is_some_and(|all| (1..=all.len()).contains(&(version as usize)))
        };
        if !schema.references.iter().all(|reference| exists(&reference.subject, reference.version)) {
            return Err(INVALID);
        }
        let index = self.find_same(&schema).or_else(|_| {
            let id = self.entries.iter().map(|entry| entry.id + 1).max().unwrap_or(1);
            self.entries.push(Entry { id, guid: Uuid::new_v4(), normal_form: normal_form(&schema)?, schema });
            Ok(self.entries.len() - 1)
        })?;
        let versions = self.subjects.entry(subject.to_owned()).or_default();
        if !versions.contains(&index) {
            versions.push(index);
        }
        Ok(index)
    }

    fn describe(&self, index: usize, subject: Option<&str>, serialized: bool) -> Value {
        let Entry { id, guid, schema, normal_form } = &self.entries[index];
        let text = if serialized && schema.kind == Kind::Protobuf { normal_form } else { &schema.text };
        let mut json = json!({"id": id, "guid": guid, "schemaType": schema.kind, "schema": text, "references": schema.references});
        if let Some(subject) = subject {
            json["subject"] = json!(subject);
            json["version"] = json!(
                self.subjects[subject].iter().position(|&version| version == index).map(|place| place + 1)
            );
        }
        json
    }
}

/// The same for two texts that differ only in layout and comments.
fn normal_form(schema: &Schema) -> Result<String, Refusal> {
    if schema.kind != Kind::Protobuf {
        return serde_json::from_str::<Value>(&schema.text).map(|json| json.to_string()).map_err(|_| INVALID);
    }
    let mut file = crate::protobuf::parse("", &schema.text).map_err(|_| INVALID)?;
    (file.name, file.source_code_info) = (Some("default".into()), None);
    // The parser leaves options as text, which other protobuf libraries do not take in a descriptor.
    file.options.take_if(|options| !options.uninterpreted_option.is_empty());
    Ok(BASE64_STANDARD.encode(file.encode_to_vec()))
}
