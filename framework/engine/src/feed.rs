use std::mem;

use crate::log::{Batch, Cursor, LogError, Offset, Reader, Record, TopicPartition};

/// One partition's records, one at a time, up to an end.
pub(crate) struct Feed {
    pub(crate) at: TopicPartition,
    /// The first offset that is not finished.
    position: Offset,
    end: Offset,
    /// Opened when first needed, so that a task fetches no input while it restores.
    cursor: Option<Box<dyn Cursor>>,
    batch: Batch,
    next: usize,
    /// What has been read behind the batch.
    ahead: Batch,
}

impl Feed {
    pub(crate) fn new(at: TopicPartition, position: Offset, end: Offset) -> Self {
        Self { at, position, end, cursor: None, batch: Batch::default(), next: 0, ahead: Batch::default() }
    }

    pub(crate) fn position(&self) -> Offset {
        self.position
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.position >= self.end
    }

    pub(crate) fn lag(&self) -> u64 {
        let unread = self.cursor.as_ref().map_or(0, |cursor| cursor.lag());
        (unread + (self.ahead.len() + self.batch.len() - self.next) as u64)
            .min(self.end.0.saturating_sub(self.position.0))
    }

    /// Takes more records from the log, if those at hand are used up, and returns the new ones.
    /// Meanwhile it collects what arrives for the next batch, up to about `gather` bytes.
    pub(crate) fn fill(&mut self, reader: &dyn Reader, gather: usize) -> Result<Option<&Batch>, LogError> {
        let is_used_up = self.next == self.batch.len();
        if self.is_finished() {
            self.cursor = None;
        }
        if self.is_finished() || !is_used_up && self.ahead.memory() >= gather {
            return Ok(None);
        }
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            closed => closed.insert(reader.open(&self.at, self.position)?),
        };
        loop {
            let before = self.ahead.len();
            cursor.read(&mut self.ahead)?;
            self.ahead.truncate_at(self.end);
            if self.ahead.len() == before || self.ahead.memory() >= gather {
                break;
            }
        }
        if !is_used_up {
            return Ok(None);
        }
        mem::swap(&mut self.batch, &mut self.ahead);
        self.ahead.clear();
        self.next = 0;
        if self.batch.is_empty() {
            // Transaction markers and aborted records take up offsets too.
            self.position = cursor.position().min(self.end);
            return Ok(None);
        }
        Ok(Some(&self.batch))
    }

    #[inline]
    pub(crate) fn head(&self) -> Option<Record<'_>> {
        self.batch.get(self.next)
    }

    #[inline]
    pub(crate) fn head_offset(&self) -> Option<Offset> {
        self.batch.offset(self.next)
    }

    /// Finishes the head, which is at this offset.
    #[inline]
    pub(crate) fn advance(&mut self, head: Offset) {
        self.position = head.next();
        self.next += 1;
    }

    pub(crate) fn rewind(&mut self, to: Offset) {
        *self = Self::new(self.at.clone(), to, self.end);
    }
}
