//! What a job has stored and in which formats, kept in the log so that no later run misreads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::topics::Survey;
use crate::log::{Batch, Log, Record, RecordTime, TopicInfo};
use crate::topology::{Graph, TopicId};
use crate::{Error, Extent, TopicReader};

/// Covers the manifest itself and the layout of changelog and repartition topics.
const VERSION: u32 = 1;
const KEY: &[u8] = b"manifest";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    stores: BTreeMap<String, Formats>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Formats {
    key: String,
    value: String,
}

/// Refuses a job that would misread or miss stored state. Returns the manifest to write, if it is new.
pub(super) fn check(
    graph: &Graph,
    survey: &Survey,
    topic: TopicId,
    log: &dyn Log,
) -> Result<Option<Manifest>, Error> {
    let stored = survey.found[topic.0].as_ref().map(|topic| read(topic, log)).transpose()?.flatten();
    // A store that this build lacks stays listed: its changelog is still there for one that has it.
    let mut current = stored.clone().unwrap_or(Manifest { version: VERSION, stores: BTreeMap::new() });
    for store in &graph.stores {
        let (name, changelog) = (&store.name, &survey.names[store.changelog.0]);
        let now = Formats { key: store.key_format.clone(), value: store.value_format.clone() };
        let Some(before) = current.stores.insert(name.clone(), now.clone()) else { continue };
        let Some(info) = &survey.found[store.changelog.0] else {
            return Err(Error::mismatch(
                format!("the state of the store {name} is gone: its changelog {changelog} no longer exists"),
                format!("to go on with empty state, delete the topic {} too", survey.names[topic.0]),
            ));
        };
        let (what, was, is) = match before.key == now.key {
            true => ("values", before.value, now.value),
            false => ("keys", before.key, now.key),
        };
        if was != is
            && log.offsets(&info.all_partitions().collect::<Vec<_>>())?.iter().any(|held| !held.is_empty())
        {
            return Err(Error::mismatch(
                format!("the store {name} holds its {what} as {was}, but is now set to {is}"),
                format!("go back to {was}, or rebuild the state from the input under another application id"),
            ));
        }
    }
    Ok((stored.as_ref() != Some(&current)).then_some(current))
}

fn read(topic: &TopicInfo, log: &dyn Log) -> Result<Option<Manifest>, Error> {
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

impl Manifest {
    pub(super) fn write(&self, topic: &TopicInfo, log: &dyn Log, time: RecordTime) -> Result<(), Error> {
        let json = serde_json::json!(self).to_string();
        let mut batch = Batch::default();
        batch.push(&Record { time, key: Some(KEY), value: Some(json.as_bytes()), ..Record::default() });
        let mut writer = log.writer(std::slice::from_ref(topic))?;
        writer.send(&topic.name, &batch)?;
        Ok(writer.flush()?)
    }
}
