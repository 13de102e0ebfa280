//! The records of one partition, in one queue or in one for each lane.

use super::envelope;
use super::lanes::Lanes;
use super::pack::{self, Unpacking};
use crate::feed::Feed;
use crate::log::{Batch, LogError, Offset, Reader, Record};

/// On a repartition topic, its positions and the offsets of its records are [places](pack).
pub(super) enum Intake {
    External(Feed),
    /// A repartition topic that is read in the order of its offsets. Every lane shows the same queue.
    Mixed(Feed),
    Laned(Lanes),
}

impl Intake {
    /// The offset in the log of one of its positions.
    #[inline]
    pub(super) fn offset_of(&self, position: Offset) -> Offset {
        if let Self::External(_) = self { position } else { pack::offset_of(position) }
    }

    /// Its first position at an offset in the log.
    pub(super) fn position_of(&self, offset: Offset) -> Offset {
        if let Self::External(_) = self { offset } else { pack::place_of(offset) }
    }

    /// How many queues there are.
    #[inline]
    pub(super) fn queues(&self) -> usize {
        if let Self::Laned(lanes) = self { lanes.len() } else { 1 }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.head_offset().is_none(),
            Self::Laned(lanes) => lanes.is_empty(),
        }
    }

    #[inline]
    pub(super) fn head(&self, lane: usize) -> Option<Record<'_>> {
        match self {
            Self::External(feed) => feed.head(),
            Self::Mixed(feed) => feed.head().map(|record| envelope::open(record).1),
            Self::Laned(lanes) => lanes.head(lane),
        }
    }

    #[inline]
    pub(super) fn offset_of_head(&self, lane: usize) -> Option<Offset> {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.head_offset(),
            Self::Laned(lanes) => lanes.head_offset(lane),
        }
    }

    /// Finishes a head, which is at this offset.
    #[inline]
    pub(super) fn advance(&mut self, lane: usize, offset: Offset) {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.advance(offset),
            Self::Laned(lanes) => lanes.advance(lane),
        }
    }

    /// The first offset that is not finished as far as a lane goes.
    #[inline]
    pub(super) fn position(&self, lane: usize) -> Offset {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.position(),
            Self::Laned(lanes) => lanes.position(lane),
        }
    }

    /// One for each queue.
    pub(super) fn positions(&self) -> impl Iterator<Item = Offset> {
        (0..self.queues()).map(|lane| self.position(lane))
    }

    pub(super) fn lag(&self) -> u64 {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.lag(),
            Self::Laned(lanes) => lanes.lag(),
        }
    }

    /// Takes more records from the log, and returns them. See [`Feed::fill`] and [`Lanes::fill`].
    pub(super) fn fill(
        &mut self,
        reader: &dyn Reader,
        (gather, room): (usize, usize),
        is_awaited: impl Fn(usize, Offset) -> bool,
    ) -> Result<Option<&Batch>, LogError> {
        match self {
            Self::External(feed) => feed.fill(reader, gather),
            Self::Mixed(feed) => feed.fill(&Unpacking(reader), gather),
            Self::Laned(lanes) => lanes.fill(&Unpacking(reader), room, is_awaited),
        }
    }

    pub(super) fn rewind(&mut self, positions: &[Offset]) {
        match self {
            Self::External(feed) | Self::Mixed(feed) => feed.rewind(positions[0]),
            Self::Laned(lanes) => lanes.rewind(positions),
        }
    }
}
