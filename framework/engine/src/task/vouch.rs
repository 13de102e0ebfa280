//! Watermarks: what a task knows about a lane or a partition that has no record at hand.

use std::sync::Arc;

use crate::job::Grid;
use crate::log::{Offset, Partition, RecordTime};
use crate::topology::SourceId;

/// The record that one lane of an input has next.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) input: usize,
    pub(super) lane: usize,
    pub(super) source: SourceId,
    pub(super) partition: Partition,
    pub(super) offset: Offset,
    /// By which it is merged.
    pub(super) time: RecordTime,
}

/// What holds once a lane has been read up to `reach`.
#[derive(Clone)]
pub(super) struct Vouch {
    pub(super) reach: Offset,
    /// Its writer has come to this time.
    pub(super) watermark: RecordTime,
    /// It has brought all that it had to bring at this time, when the partitions had these ends.
    pub(super) complete: Option<(RecordTime, Arc<Grid<Offset>>)>,
}

impl Vouch {
    /// Whatever the lane brings next is later than the head, or was not yet in any input when the head was.
    #[inline]
    fn lets_pass(&self, head: &Head) -> bool {
        head.time < self.watermark
            || self
                .complete
                .as_ref()
                .is_some_and(|(_, ends)| head.offset < ends.at(head.source, head.partition))
    }
}

/// Two, because a lane that is read while its writer goes on would never reach the newest.
#[derive(Clone, Default)]
pub(super) struct Vouches {
    older: Option<Vouch>,
    newer: Option<Vouch>,
}

impl Vouches {
    pub(super) fn add(&mut self, mut vouch: Vouch, read_to: Offset) {
        vouch.complete = vouch.complete.or_else(|| self.newer.as_ref()?.complete.clone());
        if self.newer.as_ref().is_none_or(|newer| newer.reach <= read_to) {
            self.older = self.newer.replace(vouch);
        }
    }

    #[inline]
    fn reached(&self, read_to: Offset) -> impl Iterator<Item = &Vouch> {
        self.newer.iter().chain(&self.older).filter(move |vouch| vouch.reach <= read_to)
    }

    #[inline]
    pub(super) fn let_pass(&self, head: &Head, read_to: Offset) -> bool {
        self.reached(read_to).any(|vouch| vouch.lets_pass(head))
    }

    /// Whether reading on will not do, and only another sounding can help.
    pub(super) fn are_spent(&self, read_to: Offset) -> bool {
        self.newer.as_ref().is_none_or(|newer| newer.reach <= read_to)
    }

    /// The last time at which the lane is known to have had nothing more to bring.
    pub(super) fn complete_at(&self, read_to: Offset) -> RecordTime {
        self.reached(read_to).find_map(|vouch| Some(vouch.complete.as_ref()?.0)).unwrap_or(RecordTime::MIN)
    }
}
