//! What a job has stored, how and where, kept in the log so that no other version orphans or misreads it.

mod change;
mod content;
mod review;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(super) use self::review::Review;
pub(crate) use self::watch::ManifestWatch;
use super::plan::Plan;
use crate::coding::Formats;
use crate::log::{Batch, Log, Record, RecordTime, TopicInfo};
use crate::topology::{Graph, SourceId, TopicKind, TopicNode};
use crate::{Error, Extent, TopicReader};

/// Covers the manifest itself and the layout of changelog and repartition topics.
const VERSION: u32 = 1;
const KEY: &[u8] = b"manifest";

/// Describes either what a log holds or what a topology wants.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    version: u32,
    stores: BTreeMap<String, Entry>,
    repartitions: BTreeMap<String, Entry>,
    /// For each topic that is read, the one by which the group shares out its tasks.
    anchors: BTreeMap<String, String>,
}

/// A store or a repartition topic.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    key: String,
    value: String,
    /// The other formats of values, oldest first: those that it may hold, or those that a topology reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    /// The topics that the tasks which hold a store read.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    inputs: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    retired: bool,
}

impl Entry {
    fn new(Formats { key, value, earlier }: Formats) -> Self {
        Self { key, value, earlier, kind: None, inputs: BTreeSet::new(), retired: false }
    }

    fn value_formats(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.earlier.iter().chain([&self.value])
    }
}

impl Manifest {
    fn wanted_by(graph: &Graph, plans: &[Plan], application_id: &str) -> Self {
        let topic = |id: &SourceId| &graph.topics[graph.sources[id.0].topic.0];
        let name = |id: &SourceId| topic(id).full_name(application_id);
        let mut manifest = Self { version: VERSION, ..Self::default() };
        for plan in plans {
            manifest.anchors.extend(plan.sources.iter().map(|id| (name(id), name(&plan.anchor))));
            for id in plan.sources.iter().filter(|id| topic(id).kind == TopicKind::Repartition) {
                let formats = graph.sources[id.0].source.formats();
                manifest.repartitions.insert(topic(id).name.clone(), Entry::new(formats));
            }
            for store in plan.stores.iter().map(|&index| &graph.stores[index]) {
                let (kind, inputs) = (Some(store.kind.clone()), plan.sources.iter().map(name).collect());
                let entry = Entry { kind, inputs, ..Entry::new(store.formats.clone()) };
                manifest.stores.insert(store.name.clone(), entry);
            }
        }
        manifest
    }

    fn entries(&self) -> impl Iterator<Item = (TopicNode, &Entry)> {
        let both = [(TopicKind::Changelog, &self.stores), (TopicKind::Repartition, &self.repartitions)];
        both.into_iter().flat_map(|(kind, entries)| {
            entries.iter().map(move |(name, entry)| (TopicNode { name: name.clone(), kind }, entry))
        })
    }

    fn get(&self, topic: &TopicNode) -> Option<&Entry> {
        if topic.kind == TopicKind::Changelog { &self.stores } else { &self.repartitions }.get(&topic.name)
    }

    fn insert(&mut self, topic: TopicNode, entry: Entry) {
        if topic.kind == TopicKind::Changelog { &mut self.stores } else { &mut self.repartitions }
            .insert(topic.name, entry);
    }

    fn read(topic: &TopicInfo, log: &dyn Log) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let mut latest = None;
        TopicReader::open_at(log, topic, Extent::Existing, |_| None)?.for_each(|record| {
            if record.key == Some(KEY) {
                latest = record.value.map(<[u8]>::to_vec);
            }
            Ok::<_, Error>(())
        })?;
        let Some(json) = latest else { return Ok(None) };

        let damaged = |error| {
            let help = "if the job's formats are unchanged, delete the topic; it is written again";
            Error::mismatch(format!("{} does not hold a manifest: {error}", topic.name), help)
        };
        match serde_json::from_slice(&json).map_err(damaged)? {
            Versioned { version: VERSION } => serde_json::from_slice(&json).map(Some).map_err(damaged),
            Versioned { version } => Err(Error::mismatch(
                format!(
                    "the job's topics are in format version {version}, and this build reads version {VERSION}"
                ),
                "run the release that wrote them, or a later one",
            )),
        }
    }

    fn write(&self, topic: &TopicInfo, log: &dyn Log, time: RecordTime) -> Result<(), Error> {
        let json = serde_json::json!(self).to_string();
        let mut batch = Batch::default();
        batch.push(&Record { time, key: Some(KEY), value: Some(json.as_bytes()), ..Record::default() });
        let mut writer = log.writer(std::slice::from_ref(topic))?;
        writer.send(&topic.name, &batch)?;
        Ok(writer.flush()?)
    }
}
