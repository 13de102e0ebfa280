//! Keeps a wrongly set format from turning a whole topic into dead letters.

use tidemill_api::{Fault, FaultKind};

use super::{Job, Note};
use crate::log::{Checkpoint, Origin};
use crate::topology::SourceId;
use crate::{Error, Extent, TopicReader};

/// So many failures without a success are no accident.
const FAILURE_LIMIT: usize = 100;

/// The format in which an input last had a record that decoded, if any. It is committed with the offset.
pub(crate) struct Proof(String);

impl Proof {
    pub(crate) fn new(format: &str) -> Self {
        Self(format.to_owned())
    }

    /// An offset that somebody else has set counts as their word for the `current` format.
    pub(crate) fn of(checkpoint: Option<&Checkpoint>, current: &str) -> Self {
        let decoded =
            |checkpoint| Note::read(checkpoint).map_or_else(|| current.to_owned(), |note| note.decoded);
        Self(checkpoint.map(decoded).unwrap_or_default())
    }

    pub(crate) fn is_for(&self, format: &str) -> bool {
        !self.0.is_empty() && self.0 == format
    }

    pub(crate) fn format(&self) -> &str {
        &self.0
    }
}

/// Looks ahead in every partition of a source, whoever owns it, for a record that decodes.
///
/// Returns nothing if there is one, and the reason to wait if it is too early to tell.
pub(crate) fn survey(job: &Job, id: SourceId) -> Result<Option<String>, Error> {
    let (source, topic) = (&job.graph.sources[id.0].source, job.source_topic(id));
    let checkpoints = job.log.checkpoints(&topic.all_partitions().collect::<Vec<_>>())?;
    if checkpoints
        .iter()
        .any(|checkpoint| Proof::of(checkpoint.as_ref(), source.format()).is_for(source.format()))
    {
        return Ok(None);
    }

    let committed =
        |partition: crate::log::Partition| Some(checkpoints[partition.0 as usize].as_ref()?.offset);
    let mut reader = TopicReader::open_at(&*job.log, topic, Extent::Existing, committed)?;
    let mut failures_by_partition = vec![0; topic.partitions as usize];
    let (mut example, mut in_backlog) = (None::<(Origin<String>, Fault)>, false);
    while let Some(batch) = reader.read()? {
        let mut seen_enough = false;
        for record in batch.iter() {
            let origin = Origin { topic: &*topic.name, partition: record.partition, offset: record.offset };
            let fault = match source.check(&topic.name, &record) {
                Ok(()) if record.value.is_none_or(<[u8]>::is_empty) => continue,
                Ok(()) => return Ok(None),
                Err(fault) if fault.kind() == FaultKind::Passing => {
                    return Ok(Some(format!("{origin}: {fault}")));
                }
                Err(fault) => fault,
            };
            in_backlog |= record.offset < job.ends_at_start.at(id, record.partition);
            if example.as_ref().is_none_or(|(_, known)| known.help().is_none() && fault.help().is_some()) {
                example = Some((origin.into_owned(), fault));
            }
            let failures = &mut failures_by_partition[record.partition.0 as usize];
            *failures += 1;
            seen_enough = *failures >= FAILURE_LIMIT;
            if seen_enough {
                break;
            }
        }
        if seen_enough {
            reader.skip_rest_of_partition();
        }
    }

    let failures = failures_by_partition.iter().sum();
    match example {
        Some((first, fault)) if in_backlog || failures >= FAILURE_LIMIT => {
            Err(Error::WrongFormat { failures, first, fault })
        }
        // A few bad records have come in live, and a good one may be next.
        Some((first, fault)) => {
            let help = fault.help().map(|help| format!(" ({help})")).unwrap_or_default();
            Ok(Some(format!("no record of {} has decoded yet; {first}: {fault}{help}", topic.name)))
        }
        None => Ok(Some(format!("the records of {} changed while their format was checked", topic.name))),
    }
}
