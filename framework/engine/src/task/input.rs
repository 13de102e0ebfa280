use std::ops::Range;
use std::sync::Arc;

use super::Agenda;
use super::intake::Intake;
use super::lanes::Lanes;
use super::pack;
use super::vouch::{Head, Vouch, Vouches};
use crate::Error;
use crate::feed::Feed;
use crate::job::format_check::Proof;
use crate::job::{Job, Note, Round, Sounding};
use crate::log::{Batch, Checkpoint, LogError, Offset, Reader, RecordTime, TopicPartition};
use crate::operators::Source;
use crate::topology::{SourceId, SourceKind};

/// One partition that a task reads, and how far that is committed.
pub(super) struct Input {
    pub(super) id: SourceId,
    pub(super) at: TopicPartition,
    pub(super) source: Arc<dyn Source>,
    /// The source whose records it brings, if it does so unchanged.
    pub(super) forwards: Option<SourceId>,
    /// See [`Inflow`](crate::job::Inflow).
    pub(super) is_ordered: bool,
    pub(super) is_loop: bool,
    pub(super) intake: Intake,
    /// For each queue.
    committed: Vec<Offset>,
    pub(super) committed_detour: Option<Offset>,
    /// For each queue, the offset of a head and its time, so that no head is decoded again for it.
    times: Vec<(Offset, RecordTime)>,
    /// For each lane, or for the partition if it has none.
    vouches: Vec<Vouches>,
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
        let offset = checkpoint.map_or(held.start, |checkpoint| checkpoint.offset);
        if !(held.start..=held.end).contains(&offset) {
            return Err(out_of_range(job, &at, offset, held));
        }
        let (node, inflow) = (&job.graph.sources[id.0], &job.inflows[id.0]);
        let Note { lanes: mut ahead, detour, .. } = checkpoint.and_then(Note::read).unwrap_or_default();
        let queues = if inflow.is_ordered { inflow.lanes.len() } else { 1 };
        ahead.resize(ahead.len().max(queues).max(1), 0);

        let is_external = matches!(node.kind, SourceKind::External);
        let first = if is_external { offset } else { pack::place_of(offset) };
        let committed: Vec<_> = ahead.iter().map(|&ahead| Offset(first.0.saturating_add(ahead))).collect();
        let feed = || Feed::new(at.clone(), committed[0], job.stop_offset(id, at.partition));
        let intake = match committed.len() {
            _ if is_external => Intake::External(feed()),
            1 => Intake::Mixed(feed()),
            _ => Intake::Laned(Lanes::new(at.clone(), &committed)),
        };
        let proof = Proof::of(checkpoint, node.source.format());
        Ok(Self {
            id,
            at,
            source: node.source.clone(),
            forwards: if let SourceKind::Forwarded(external) = node.kind { Some(external) } else { None },
            committed_detour: detour,
            is_ordered: inflow.is_ordered,
            is_loop: inflow.is_loop,
            intake,
            committed,
            times: Vec::new(),
            vouches: vec![Vouches::default(); inflow.lanes.len().max(1)],
            format_trusted: !is_external || proof.is_for(node.source.format()),
            proof,
        })
    }

    /// Reads on, with an eye to the lanes that a head is `waiting` for.
    pub(super) fn fill(
        &mut self,
        reader: &dyn Reader,
        sizes: (usize, usize),
        waiting: Option<Head>,
    ) -> Result<Option<&Batch>, LogError> {
        self.intake.fill(reader, sizes, |lane, read_to| {
            waiting
                .zip(self.vouches.get(lane))
                .is_some_and(|(head, vouches)| !vouches.let_pass(&head, read_to))
        })
    }

    /// A worker that has been replaced, and does not know yet, may ask for records that its successor has finished and
    /// deleted. That is no loss, and passes when it hears from the group.
    #[cold]
    pub(super) fn explain(&self, job: &Job, error: LogError) -> Result<LogError, LogError> {
        if !matches!(error, LogError::Fatal { .. }) {
            return Ok(error);
        }
        let own = self.intake.offset_of(self.committed.iter().copied().min().unwrap_or_default());
        Ok(match job.log.checkpoints(std::slice::from_ref(&self.at))?.pop().flatten() {
            Some(last) if last.offset > own => {
                LogError::Unavailable(format!("another worker has gone on with {}", self.at))
            }
            _ => error,
        })
    }

    /// The earliest head, if this is the task's input number `index`. One whose time is of no use comes first.
    pub(super) fn earliest(&mut self, index: usize, agenda: &Agenda) -> Option<Head> {
        self.times.resize(self.intake.queues(), (Offset(u64::MAX), RecordTime::MIN));
        let mut earliest: Option<(usize, Offset, RecordTime)> = None;
        for (lane, (offset, time)) in self.times.iter_mut().enumerate() {
            let Some(head) = self.intake.offset_of_head(lane) else { continue };
            if *offset != head {
                let own =
                    self.intake.head(lane).and_then(|record| self.source.order_time(&self.at.topic, &record));
                (*offset, *time) =
                    (head, own.filter(|&time| time <= agenda.limit).unwrap_or(RecordTime::MIN));
            }
            if earliest.is_none_or(|(_, known_offset, known_time)| (*time, head) < (known_time, known_offset))
            {
                earliest = Some((lane, head, *time));
            }
        }
        let (source, partition) = (self.id, self.at.partition);
        let (lane, position, time) = earliest?;
        Some(Head { input: index, lane, source, partition, offset: self.intake.offset_of(position), time })
    }

    /// Whether a head has to wait for this input, which is number `index`, if that is silent.
    #[inline]
    pub(super) fn holds_up(&self, index: usize, head: &Head) -> bool {
        self.is_ordered && (index == head.input || !self.is_loop)
    }

    #[inline]
    pub(super) fn lets_pass(&self, head: &Head) -> bool {
        self.silent().all(|(vouches, read_to)| vouches.let_pass(head, read_to))
    }

    pub(super) fn wants_news(&self, head: &Head) -> bool {
        self.silent().any(|(vouches, read_to)| !vouches.let_pass(head, read_to) && vouches.are_spent(read_to))
    }

    pub(super) fn complete_at(&self) -> RecordTime {
        let times = self.silent().map(|(vouches, read_to)| vouches.complete_at(read_to));
        times.min().filter(|_| self.intake.is_empty()).unwrap_or(RecordTime::MIN)
    }

    /// The lanes that have no record at hand, and how far each has been read.
    #[inline]
    fn silent(&self) -> impl Iterator<Item = (&Vouches, Offset)> {
        let lanes =
            self.vouches.iter().enumerate().filter(|(lane, _)| self.intake.offset_of_head(*lane).is_none());
        lanes.map(|(lane, vouches)| (vouches, self.intake.position(lane)))
    }

    /// Takes note of a sounding, and of the rounds that it has moved on.
    pub(super) fn hear(&mut self, job: &Job, sounding: &Sounding, rounds: &[Round]) {
        let partition = self.at.partition;
        let reach = sounding.later_ends.at(self.id, partition).min(job.stop_offset(self.id, partition));
        let reach = self.intake.position_of(reach);
        for (number, vouches) in self.vouches.iter_mut().enumerate() {
            let lane = job.inflows[self.id.0].lanes.get(number);
            let round =
                rounds.iter().rfind(|round| lane.is_none_or(|lane| round.has_left(job, lane, sounding)));
            let watermark = lane.map_or(RecordTime::MIN, |lane| lane.watermark(sounding.times(lane)));
            let complete = round.map(|round| (round.time, round.ends.clone()));
            vouches.add(Vouch { reach, watermark, complete }, self.intake.position(number));
        }
    }

    pub(super) fn has_moved(&self) -> bool {
        !self.intake.positions().eq(self.committed.iter().copied())
    }

    pub(super) fn checkpoint(&self, agenda: &Agenda) -> (TopicPartition, Checkpoint) {
        let offset = self.intake.offset_of(self.intake.positions().min().unwrap_or_default());
        let first = self.intake.position_of(offset);
        let lanes = self.intake.positions().map(|position| position.0 - first.0).collect();
        let (times, detour) = (agenda.settled_times(), agenda.detours[self.id.0].pending());
        (self.at.clone(), Note { decoded: self.proof.format().to_owned(), times, lanes, detour }.at(offset))
    }

    pub(super) fn mark_committed(&mut self, agenda: &Agenda) {
        self.committed_detour = agenda.detours[self.id.0].pending();
        self.committed = self.intake.positions().collect();
    }

    pub(super) fn roll_back(&mut self) {
        if self.has_moved() {
            self.intake.rewind(&self.committed);
        }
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
