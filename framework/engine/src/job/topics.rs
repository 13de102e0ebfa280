//! Finds the job's topics, works out what its internal ones must be like, and creates or checks them.

use crate::Error;
use crate::log::{Log, Retention, TopicInfo};
use crate::topology::{Graph, SourceId, SourceKind, TopicId, TopicKind};

/// Internal topics take records this large, and at least what the inputs take with room for our headers.
/// It is the most that some managed clusters allow.
const INTERNAL_RECORD_BYTES: usize = 8 << 20;
const ROOM_FOR_HEADERS: usize = 64 << 10;

const MAX_NAME_BYTES: usize = 249;

/// The job's topics as they were found, by [`TopicId`].
pub(super) struct Survey {
    pub(super) names: Vec<String>,
    pub(super) found: Vec<Option<TopicInfo>>,
}

impl Survey {
    pub(super) fn take(graph: &Graph, application_id: &str, log: &dyn Log) -> Result<Self, Error> {
        let names: Vec<_> = graph.topics.iter().map(|topic| topic.full_name(application_id)).collect();
        for (index, name) in names.iter().enumerate() {
            check_name("topic name", name)?;
            if names[..index].contains(name) {
                return Err(Error::Topology(format!(
                    "it reads or writes {name}, which is one of its internal topics"
                )));
            }
        }
        let found = log.describe(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        let missing =
            |&index: &usize| graph.topics[index].kind == TopicKind::External && found[index].is_none();
        match (0..names.len()).find(missing) {
            Some(index) => Err(Error::MissingTopic(names[index].clone())),
            None => Ok(Self { names, found }),
        }
    }

    /// Creates the internal topics that are missing, and returns all topics.
    pub(super) fn complete(mut self, graph: &Graph, log: &dyn Log) -> Result<Vec<TopicInfo>, Error> {
        let wanted = self.wanted(graph)?;
        self.check(graph, &wanted)?;
        let missing: Vec<_> = wanted.iter().filter(|(id, _)| self.found[id.0].is_none()).cloned().collect();
        if !missing.is_empty() {
            let (ids, topics): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
            log.create(&topics)?;
            // Another instance may have been first, with settings of its own.
            let created = log.describe(&topics.iter().map(|topic| &*topic.name).collect::<Vec<_>>())?;
            ids.into_iter().zip(created).for_each(|(id, info)| self.found[id.0] = info);
            self.check(graph, &wanted)?;
        }
        self.found
            .into_iter()
            .zip(self.names)
            .map(|(info, name)| info.ok_or(Error::MissingTopic(name)))
            .collect()
    }

    fn check(&self, graph: &Graph, wanted: &[(TopicId, TopicInfo)]) -> Result<(), Error> {
        wanted.iter().try_for_each(|(id, wanted)| match &self.found[id.0] {
            Some(found) => check_internal(graph.topics[id.0].kind, wanted, found),
            None => Ok(()),
        })
    }

    /// What each internal topic should be like.
    fn wanted(&self, graph: &Graph) -> Result<Vec<(TopicId, TopicInfo)>, Error> {
        let counts = self.partition_counts(graph)?;
        let count = |source: SourceId| counts[graph.sources[source.0].group.0];
        let inputs = (0..graph.sources.len()).filter_map(|index| self.external(graph, index));
        let max_record_bytes = inputs
            .map(|info| info.max_record_bytes + ROOM_FOR_HEADERS)
            .fold(INTERNAL_RECORD_BYTES, usize::max);

        let internal = graph.topics.iter().enumerate().filter(|(_, topic)| topic.kind != TopicKind::External);
        let wanted = internal.map(|(index, topic)| {
            let id = TopicId(index);
            let reader = graph.sources.iter().position(|node| node.topic == id).map(SourceId);
            let writer = graph.stores.iter().find(|store| store.changelog == id).and_then(|store| store.user);
            let partitions = reader.or(writer).map_or(1, count);
            let compacted = matches!(topic.kind, TopicKind::Changelog | TopicKind::Manifest);
            (id, TopicInfo { max_record_bytes, compacted, ..TopicInfo::new(&self.names[index], partitions) })
        });
        Ok(wanted.collect())
    }

    /// The partition count of each sub-topology, by its label: that of its inputs, or the one that a repartition asks
    /// for, or else the largest among those that write to it.
    fn partition_counts(&self, graph: &Graph) -> Result<Vec<u32>, Error> {
        let fixed = self.fixed_counts(graph)?;
        let mut counts: Vec<_> = fixed.iter().map(|count| count.unwrap_or(1)).collect();
        // A join can put a repartition topic beside one that is further upstream, so one pass may not do.
        loop {
            let before = counts.clone();
            for node in graph.sources.iter().filter(|node| fixed[node.group.0].is_none()) {
                if let SourceKind::Repartitioned(upstream) = &node.kind {
                    let writers = upstream.iter().map(|id| counts[graph.sources[id.0].group.0]);
                    counts[node.group.0] = writers.fold(counts[node.group.0], u32::max);
                }
            }
            if counts == before {
                return Ok(counts);
            }
        }
    }

    /// The counts that are not the job's to choose, by label.
    fn fixed_counts(&self, graph: &Graph) -> Result<Vec<Option<u32>>, Error> {
        let mut setters = vec![None; graph.sources.len()];
        for (index, node) in graph.sources.iter().enumerate() {
            let count = self.external(graph, index).map(|topic| topic.partitions).or(node.partitions);
            let Some(count) = count else { continue };
            let (first, first_count) = *setters[node.group.0].get_or_insert((node, count));
            if first_count != count {
                let [first, second] = [(first, first_count), (node, count)].map(|(node, count)| {
                    let verb = if node.partitions.is_some() { "is set to" } else { "has" };
                    format!("{} {verb} {count}", self.names[node.topic.0])
                });
                return Err(Error::mismatch(
                    format!(
                        "topics that share a store need equal partition counts, but {first} and {second}"
                    ),
                    "repartition one of the streams, with no count of its own",
                ));
            }
        }
        Ok(setters.into_iter().map(|setter| setter.map(|(_, count)| count)).collect())
    }

    fn external(&self, graph: &Graph, source: usize) -> Option<&TopicInfo> {
        let node = &graph.sources[source];
        self.found[node.topic.0].as_ref().filter(|_| matches!(node.kind, SourceKind::External))
    }
}

pub(crate) fn check_name(what: &str, name: &str) -> Result<(), Error> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(legal) && name != "." && name != ".." {
        return Ok(());
    }
    Err(Error::mismatch(
        format!("{name:?} is not a valid {what}"),
        format!("use 1 to {MAX_NAME_BYTES} ASCII letters, digits, '.', '_' and '-'"),
    ))
}

fn check_internal(kind: TopicKind, wanted: &TopicInfo, found: &TopicInfo) -> Result<(), Error> {
    let name = &found.name;
    if found.partitions != wanted.partitions && matches!(kind, TopicKind::Changelog | TopicKind::Repartition)
    {
        return Err(Error::mismatch(
            format!(
                "{name} has {} partitions, but the job's input has {}",
                found.partitions, wanted.partitions
            ),
            "with another count, keys belong to other partitions than their state; \
             start afresh under another application id",
        ));
    }
    let (problem, remedy) = match wanted.compacted {
        true => ("must be compacted and must not expire", "cleanup.policy=compact"),
        false => ("must keep every record", "cleanup.policy=delete,retention.ms=-1,retention.bytes=-1"),
    };
    if found.compacted != wanted.compacted || found.retention != Retention::Forever {
        return Err(Error::mismatch(
            format!("the internal topic {name} {problem}"),
            format!("run kafka-configs.sh --alter --topic {name} --add-config {remedy}"),
        ));
    }
    Ok(())
}

pub(super) fn changed_while_running(topic: &str) -> Error {
    Error::mismatch(
        format!(
            "the topic {topic} was deleted or replaced, or its partition count changed, while the job was running"
        ),
        "start the job again; it checks whether its state still fits",
    )
}
