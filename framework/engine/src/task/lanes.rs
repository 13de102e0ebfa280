//! One partition of a repartition topic, read as if each task that writes to it had a partition of its own.
//!
//! One cursor deals the records out to a queue for each lane. A lane that is far ahead in time fills its queue, and is
//! then left behind: the cursor comes back for it later. So memory is bounded however far apart the writers are.

use std::mem;

use super::envelope;
use crate::job::MAX_LANES;
use crate::log::{Batch, Cursor, LogError, Offset, Reader, Record, TopicPartition};

/// To pass over fewer records than this, reading them is quicker than opening a cursor.
const LEAST_JUMP: u64 = 50_000;

/// A queue that has been long gives its memory back, because the next to be may be another.
const KEPT_BYTES: usize = 256 << 10;

pub(super) struct Lanes {
    at: TopicPartition,
    lanes: Vec<Queue>,
    cursor: Option<Box<dyn Cursor>>,
    fetched: Batch,
    /// The lane for which the cursor was opened. It stays until that is full, or it would go to and fro for each batch.
    visited: Option<usize>,
    queued: usize,
}

#[derive(Default)]
struct Queue {
    front: Batch,
    next: usize,
    back: Batch,
    /// Each record of the lane in front of this is queued or finished.
    read_to: Offset,
    /// Whether the cursor has not passed a record of the lane that is neither.
    is_followed: bool,
}

impl Queue {
    #[inline]
    fn head_offset(&self) -> Option<Offset> {
        self.front.offset(self.next)
    }

    #[inline]
    fn position(&self) -> Offset {
        self.head_offset().unwrap_or(self.read_to)
    }

    fn memory(&self) -> usize {
        self.front.memory() + self.back.memory()
    }

    /// Keeps the front empty only if the back is too.
    #[inline]
    fn turn_over(&mut self) {
        if self.next == self.front.len() {
            mem::swap(&mut self.front, &mut self.back);
            if self.back.memory() > KEPT_BYTES {
                self.back = Batch::default()
            } else {
                self.back.clear()
            }
            self.next = 0;
        }
    }
}

impl Lanes {
    /// Goes on from these positions, one for each lane.
    pub(super) fn new(at: TopicPartition, positions: &[Offset]) -> Self {
        let lanes = positions.iter().map(|&read_to| Queue { read_to, ..Queue::default() }).collect();
        Self { at, lanes, cursor: None, fetched: Batch::default(), visited: None, queued: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.lanes.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queued == 0
    }

    #[inline]
    pub(super) fn head(&self, lane: usize) -> Option<Record<'_>> {
        self.lanes[lane].front.get(self.lanes[lane].next)
    }

    #[inline]
    pub(super) fn head_offset(&self, lane: usize) -> Option<Offset> {
        self.lanes[lane].head_offset()
    }

    #[inline]
    pub(super) fn advance(&mut self, lane: usize) {
        self.queued -= 1;
        self.lanes[lane].next += 1;
        self.lanes[lane].turn_over();
    }

    /// The first offset that is not finished as far as this lane goes.
    #[inline]
    pub(super) fn position(&self, lane: usize) -> Offset {
        self.lanes[lane].position()
    }

    pub(super) fn lag(&self) -> u64 {
        self.queued as u64 + self.cursor.as_ref().map_or(0, |cursor| cursor.lag())
    }

    /// Reads a batch and returns it, if no record is at hand or a lane without one `is_awaited` where it has been read to.
    /// The queues take about `room` bytes.
    pub(super) fn fill(
        &mut self,
        reader: &dyn Reader,
        room: usize,
        is_awaited: impl Fn(usize, Offset) -> bool,
    ) -> Result<Option<&Batch>, LogError> {
        if self.visited.is_none() {
            let is_hungry = |(lane, queue): &(usize, &Queue)| {
                queue.head_offset().is_none() && (self.is_empty() || is_awaited(*lane, queue.read_to))
            };
            let hungry = self.lanes.iter().enumerate().filter(is_hungry);
            let Some((lane, queue)) = hungry.min_by_key(|(_, queue)| queue.read_to) else { return Ok(None) };
            let is_near = |cursor: &dyn Cursor| queue.read_to.0 < cursor.position().0 + LEAST_JUMP;
            if !queue.is_followed || !self.cursor.as_deref().is_some_and(is_near) {
                self.visit(reader, lane)?;
            }
        }
        let Some(cursor) = &mut self.cursor else { return Ok(None) };
        self.fetched.clear();
        cursor.read(&mut self.fetched)?;
        let position = cursor.position();
        self.deal(position, room);
        let furthest = self.lanes.iter().map(|queue| queue.read_to).max();
        self.visited.take_if(|&mut lane| !self.lanes[lane].is_followed || Some(position) >= furthest);
        Ok(Some(&self.fetched).filter(|fetched| !fetched.is_empty()))
    }

    pub(super) fn rewind(&mut self, positions: &[Offset]) {
        *self = Self::new(self.at.clone(), positions);
    }

    fn visit(&mut self, reader: &dyn Reader, lane: usize) -> Result<(), LogError> {
        let from = self.lanes[lane].read_to;
        self.cursor = None;
        self.cursor = Some(reader.open(&self.at, from)?);
        self.lanes.iter_mut().for_each(|queue| queue.is_followed = queue.read_to >= from);
        self.visited = Some(lane);
        Ok(())
    }

    /// Queues what has been fetched. The cursor has come to `position`.
    fn deal(&mut self, position: Offset, room: usize) {
        let (mut used, due) = (self.lanes.iter().map(Queue::memory).sum::<usize>(), room / self.lanes.len());
        for (lane, record) in self.fetched.iter().map(envelope::open) {
            let lane = lane.min(MAX_LANES as usize - 1);
            if lane >= self.lanes.len() {
                // Another release of the job has more tasks upstream.
                let read_to = self.lanes.iter().map(Queue::position).min().unwrap_or_default();
                self.lanes.resize_with(lane + 1, || Queue { read_to, ..Queue::default() });
            }
            let queue = &mut self.lanes[lane];
            if !queue.is_followed || record.offset < queue.read_to {
                continue;
            }
            let before = queue.memory();
            if used >= room && before > due {
                (queue.is_followed, queue.read_to) = (false, record.offset);
                continue;
            }
            if queue.next == 0 && queue.back.is_empty() { &mut queue.front } else { &mut queue.back }
                .push(&record);
            (used, self.queued) = (used + queue.memory() - before, self.queued + 1);
        }
        for queue in self.lanes.iter_mut().filter(|queue| queue.is_followed) {
            queue.read_to = queue.read_to.max(position);
        }
    }
}
