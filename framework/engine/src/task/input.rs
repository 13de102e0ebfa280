use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::feed::Feed;
use crate::job::Job;
use crate::job::format_check::Proof;
use crate::log::{Checkpoint, Offset, TopicPartition};
use crate::operators::Source;
use crate::topology::{SourceId, SourceKind};

/// One partition that a task reads, and how far that is committed.
pub(super) struct Input {
    pub(super) id: SourceId,
    pub(super) source: Arc<dyn Source>,
    pub(super) forwarded: bool,
    pub(super) feed: Feed,
    pub(super) committed: Offset,
    pub(super) proof: Proof,
    /// Whether a record that does not decode can be blamed for it, and not the choice of format.
    pub(super) format_trusted: bool,
}

impl Input {
    pub(super) fn new(
        job: &Job,
        id: SourceId,
        at: TopicPartition,
        checkpoint: Option<&Checkpoint>,
        held: Range<Offset>,
    ) -> Result<Self, Error> {
        let committed = checkpoint.map_or(held.start, |checkpoint| checkpoint.offset);
        if !(held.start..=held.end).contains(&committed) {
            return Err(out_of_range(job, &at, committed, held));
        }
        let node = &job.graph.sources[id.0];
        let proof = Proof::of(checkpoint, node.source.format());
        let end = job.stop_offset(id, at.partition).unwrap_or(Offset(u64::MAX));
        Ok(Self {
            id,
            source: node.source.clone(),
            forwarded: matches!(node.kind, SourceKind::Forwarded),
            feed: Feed::new(at, committed, end),
            committed,
            format_trusted: proof.is_for(node.source.format()),
            proof,
        })
    }

    pub(super) fn has_moved(&self) -> bool {
        self.feed.position() != self.committed
    }

    pub(super) fn checkpoint(&self) -> (TopicPartition, Checkpoint) {
        (self.feed.at.clone(), Checkpoint { offset: self.feed.position(), note: self.proof.note() })
    }
}

fn out_of_range(job: &Job, at: &TopicPartition, committed: Offset, held: Range<Offset>) -> Error {
    let (Offset(committed), Offset(start), Offset(end)) = (committed, held.start, held.end);
    let cause =
        if committed < start { "unread records were deleted" } else { "the topic was truncated or replaced" };
    Error::mismatch(
        format!("the job left off at offset {committed} of {at}, which holds {start} to {end}: {cause}"),
        format!(
            "to go on with what is there, run kafka-consumer-groups.sh --group {} --topic {}:{} \
             --reset-offsets --to-earliest --execute",
            job.settings.application_id, at.topic, at.partition.0
        ),
    )
}
