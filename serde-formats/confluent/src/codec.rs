use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use tidemill_api::{Codec, Decoding, Encoding, Fault, FaultKind, Role, SharedCodec};

use crate::Registry;
use crate::framing::{self, Framed, SchemaId};
use crate::registry::{Kind, OwnSchema, Schema};

/// Garbage can name any number of schemas, so the cache starts afresh at this size.
const MAX_CACHED_SCHEMAS: usize = 1000;

/// How long an id counts as unknown or unusable. It keeps a flood of such records away from the registry.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(1);

/// A codec whose records name their schema in a registry. See the [crate's docs](crate).
pub struct Confluent<T> {
    registry: Registry,
    flavour: Flavour<T>,
    // Both are read for each record and written for each new schema or topic, so they are swapped whole.
    readers: ArcSwap<BTreeMap<SchemaId, Arc<Cached<T>>>>,
    frames: ArcSwap<Vec<(String, Role, Vec<u8>)>>,
}

/// What differs between JSON, Avro and protobuf.
pub(crate) struct Flavour<T> {
    pub(crate) format: &'static str,
    pub(crate) schema: OwnSchema,
    pub(crate) record_name: String,
    /// Where a protobuf message is in its file.
    pub(crate) message_path: Option<Vec<u32>>,
    pub(crate) payload: SharedCodec<T>,
    pub(crate) reader_for: Box<ReaderFor<T>>,
}

type ReaderFor<T> = dyn Fn(&Schema) -> Result<Reader<T>, Fault> + Send + Sync;

/// Reads what was written with one schema.
pub(crate) struct Reader<T> {
    pub(crate) payload: SharedCodec<T>,
    /// The messages of a protobuf file that are our type, if the file is understood.
    pub(crate) message_paths: Option<Vec<Vec<u32>>>,
}

enum Cached<T> {
    Reader(Reader<T>),
    Refusal { cause: String, until: Instant },
}

impl<T: 'static> Confluent<T> {
    pub(crate) fn new(registry: &Registry, flavour: Flavour<T>) -> Self {
        Self { registry: registry.clone(), flavour, readers: ArcSwap::default(), frames: ArcSwap::default() }
    }

    #[cold]
    fn fetch_reader(&self, id: SchemaId) -> Result<Arc<Cached<T>>, Fault> {
        let reader = match self.registry.schema(id)? {
            Some(schema) if schema.kind == self.flavour.schema.kind => (self.flavour.reader_for)(&schema),
            Some(schema) => Err(Fault::bad_record(format!("it is of the type {:?}", schema.kind))),
            None => Err(Fault::bad_record("the registry does not have it")),
        };
        let cached = Arc::new(match reader.map_err(|fault| fault.at(format!("its schema {id}"))) {
            Ok(reader) => Cached::Reader(reader),
            Err(fault) if fault.kind() == FaultKind::BadRecord => {
                Cached::Refusal { cause: fault.to_string(), until: Instant::now() + REFUSAL_LIFETIME }
            }
            Err(fault) => return Err(fault),
        });
        self.readers.rcu(|known| {
            let mut readers =
                if known.len() < MAX_CACHED_SCHEMAS { BTreeMap::clone(known) } else { BTreeMap::new() };
            readers.insert(id, cached.clone());
            readers
        });
        Ok(cached)
    }

    #[inline]
    fn read(&self, cached: &Cached<T>, framed: &Framed<'_>, at: &Decoding<'_>) -> Result<T, Fault> {
        let reader = match cached {
            Cached::Reader(reader) => reader,
            Cached::Refusal { cause, .. } => return Err(Fault::bad_record(cause.clone())),
        };
        // Protobuf would take any message whose fields happen to fit.
        let is_named =
            |path: &Vec<u32>| path.iter().copied().eq(framing::message_path(framed.message_indexes));
        if reader.message_paths.as_ref().is_some_and(|paths| !paths.iter().any(is_named)) {
            let (id, name) = (framed.id, &self.flavour.record_name);
            return Err(Fault::bad_record(format!("by its schema {id} it is another message than {name}")));
        }
        reader.payload.decode(framed.payload, at)
    }

    #[cold]
    fn fetch_frame(&self, topic: &str, role: Role) -> Result<Vec<u8>, Fault> {
        let settings = self.registry.settings();
        let subject = settings.subjects.subject(topic, role, &self.flavour.record_name);
        let registration = self.registry.register(&subject, &self.flavour.schema)?;
        let id = match (settings.id_in_header, registration.guid) {
            (false, _) => SchemaId::Number(registration.id),
            (true, Some(guid)) => SchemaId::Guid(guid),
            (true, None) => {
                return Err(Fault::fatal("the registry gives no GUIDs, which schema ids in headers need"));
            }
        };
        let frame = framing::frame(id, self.flavour.message_path.as_deref());
        self.frames.rcu(|known| [&known[..], &[(topic.to_owned(), role, frame.clone())]].concat());
        Ok(frame)
    }

    #[inline]
    fn write_frame(&self, frame: &[u8], out: &mut Vec<u8>, at: &mut Encoding<'_>) {
        match self.registry.settings().id_in_header {
            true => at.headers.add(framing::header_name(at.role), frame),
            false => out.extend_from_slice(frame),
        }
    }
}

impl<T: 'static> Codec for Confluent<T> {
    type Item = T;

    fn format(&self) -> &str {
        self.flavour.format
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<T, Fault> {
        let framed = Framed::split(bytes, at, self.flavour.schema.kind == Kind::Protobuf)?;
        let is_fresh = |cached: &&Arc<Cached<T>>| !matches!(***cached, Cached::Refusal { until, .. } if Instant::now() >= until);
        match self.readers.load().get(&framed.id).filter(is_fresh) {
            Some(cached) => self.read(cached, &framed, at),
            None => self.read(&*self.fetch_reader(framed.id)?, &framed, at),
        }
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        match self.frames.load().iter().find(|(topic, role, _)| topic == at.topic && *role == at.role) {
            Some((.., frame)) => self.write_frame(frame, out, at),
            None => self.write_frame(&self.fetch_frame(at.topic, at.role)?, out, at),
        }
        self.flavour.payload.encode(item, out, at)
    }
}
