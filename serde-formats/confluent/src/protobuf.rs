use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorProto};
use tidemill_api::{Codec, Fault, SharedCodec};

use crate::codec::{Flavour, Reader};
use crate::registry::{Kind, OwnSchema, Schema};
use crate::{Confluent, Registry};

/// A registry has these files built in.
const WELL_KNOWN: [&str; 3] = ["google/protobuf/", "google/type/", "confluent/"];

impl<T: 'static> Confluent<T> {
    /// Protobuf by the codec `payload`, for the `message` of this full name.
    ///
    /// `files` are the name and text of the `.proto` file that defines it and of those that it imports, which
    /// are registered as references. A record whose schema gives its message another name is refused.
    pub fn protobuf(
        registry: &Registry,
        payload: impl Codec<Item = T>,
        message: &str,
        files: &[(&str, &str)],
    ) -> Result<Self, Fault> {
        let mut found = None;
        for &(name, text) in files {
            let messages = messages(&parse(name, text)?);
            found = found.or(messages
                .into_iter()
                .find(|(full_name, _)| full_name == message)
                .map(|(_, path)| (name, path)));
        }
        let (file, path) =
            found.ok_or_else(|| Fault::fatal(format!("none of the .proto files defines {message}")))?;

        let payload: SharedCodec<T> = Arc::new(payload);
        let (ours, name) = (payload.clone(), last_name(message).to_owned());
        let reader_for = move |writer: &Schema| {
            // A package may be renamed, and a file in a syntax that is too new may still hold our message.
            let paths = |file| {
                messages(&file)
                    .into_iter()
                    .filter(|(full_name, _)| last_name(full_name) == name)
                    .map(|(_, path)| path)
                    .collect()
            };
            Ok(Reader { payload: ours.clone(), message_paths: parse("", &writer.text).ok().map(paths) })
        };
        let flavour = Flavour {
            format: "confluent-protobuf",
            schema: with_imports(file, files, files.len())?,
            record_name: message.to_owned(),
            message_path: Some(path),
            payload,
            reader_for: Box::new(reader_for),
        };
        Ok(Self::new(registry, flavour))
    }
}

fn with_imports(name: &str, files: &[(&str, &str)], depth_left: usize) -> Result<OwnSchema, Fault> {
    let file = files.iter().find(|(known, _)| *known == name);
    let (_, text) = file.ok_or_else(|| Fault::fatal(format!("the imported file {name} is not given")))?;
    let depth_left =
        depth_left.checked_sub(1).ok_or_else(|| Fault::fatal(format!("{name} imports itself")))?;
    let own = parse(name, text)?
        .dependency
        .into_iter()
        .filter(|import| !WELL_KNOWN.iter().any(|prefix| import.starts_with(prefix)));
    let imports = own.map(|import| with_imports(&import, files, depth_left).map(|schema| (import, schema)));
    Ok(OwnSchema {
        kind: Kind::Protobuf,
        text: (*text).to_owned(),
        imports: imports.collect::<Result<_, _>>()?,
    })
}

/// Registries and their clients pass a file as its text, or as its descriptor in base64.
pub(crate) fn parse(name: &str, schema: &str) -> Result<FileDescriptorProto, Fault> {
    match BASE64_STANDARD.decode(schema) {
        Ok(descriptor) => FileDescriptorProto::decode(&*descriptor).map_err(Fault::fatal),
        Err(_) => protox_parse::parse(name, schema).map_err(Fault::fatal),
    }
    .map_err(|fault| fault.at(format!("invalid protobuf schema {name}")))
}

/// The full name and the index path of each message, nested ones too.
fn messages(file: &FileDescriptorProto) -> Vec<(String, Vec<u32>)> {
    fn collect(types: &[DescriptorProto], scope: &str, path: &[u32], all: &mut Vec<(String, Vec<u32>)>) {
        // The entries that maps are made of are not counted, as they are not in the file's text.
        let declared = types
            .iter()
            .filter(|message| !message.options.as_ref().is_some_and(|options| options.map_entry()));
        for (index, message) in (0..).zip(declared) {
            let name = format!("{scope}.{}", message.name()).trim_start_matches('.').to_owned();
            let path = [path, &[index]].concat();
            collect(&message.nested_type, &name, &path, all);
            all.push((name, path));
        }
    }
    let mut all = Vec::new();
    collect(&file.message_type, file.package(), &[], &mut all);
    all
}

fn last_name(full_name: &str) -> &str {
    full_name.rsplit_once('.').map_or(full_name, |(_, last)| last)
}
