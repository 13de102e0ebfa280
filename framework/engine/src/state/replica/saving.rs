//! The way of committed changes into the table: staged, then written in the background.

use std::mem;
use std::time::Duration;

use super::{Generation, Replica, Stamp, layout};
use crate::Error;
use crate::log::Record;
use crate::state::table::TableError;

/// What restoring a record costs besides its bytes, in bytes.
const RECORD_COST: usize = 64;

/// Longer runs need fewer merges, but the last one is waited for.
const RUN_BYTES: usize = 32 << 20;

impl Replica {
    /// How far the committed state goes.
    pub(crate) fn stamp(&self) -> Stamp {
        self.committed
    }

    /// Notes that the committed state has come further, by changelog records of this number and size.
    pub(crate) fn advance(&mut self, to: Stamp, records: usize, bytes: usize) {
        self.committed = to;
        self.unsaved += bytes + records * RECORD_COST;
    }

    /// Adds a committed change to the next write.
    #[inline]
    pub(crate) fn stage_change(&mut self, key: &[u8], record: &Record<'_>) {
        self.pending.push(key, record);
    }

    /// Notes that every change up to [`Replica::stamp`] has been staged.
    pub(crate) fn mark_staged(&mut self) {
        self.staged = Some(self.committed);
    }

    /// Begins to write what is staged, in one piece with its stamp, after waiting for the write before.
    pub(crate) fn save(&mut self) -> Result<(), Error> {
        self.finish_write()?;
        let Some(stamp) = self.staged.filter(|_| self.staged != self.saved || self.has_staged()) else {
            return Ok(());
        };
        if self.saved.is_none() && !self.has_staged() {
            return Ok(());
        }
        let (table, mut run, stored) =
            (self.table.clone(), mem::take(&mut self.pending), stamp.encode(&self.source, &self.positions));
        let memory = run.memory();
        let write = move || table.write(&mut run.sorted().chain([(layout::STAMP_KEY, Some(&*stored))]));
        self.write = Some((self.background.start(write), memory));
        (self.saved, self.unsaved) = (Some(stamp), 0);
        self.writes_begun += 1;
        Ok(())
    }

    /// Saves what is staged if that is enough for a run. Says whether more may be staged, or the disk is behind.
    pub(crate) fn make_room(&mut self) -> Result<bool, Error> {
        if self.pending.memory() >= RUN_BYTES {
            if self.is_writing()? {
                return Ok(false);
            }
            self.save()?;
        }
        Ok(true)
    }

    /// Whether a write is still under way.
    pub(crate) fn is_writing(&mut self) -> Result<bool, Error> {
        let result = self.write.as_ref().and_then(|(write, _)| write.take());
        self.conclude(result).map(|()| self.write.is_some())
    }

    pub(crate) fn finish_write(&mut self) -> Result<(), Error> {
        let result = self.write.take().and_then(|(write, _)| write.wait());
        self.conclude(result)
    }

    fn conclude(&mut self, result: Option<Result<(), TableError>>) -> Result<(), Error> {
        if let Some(result) = result {
            self.write = None;
            result.map_err(|error| self.fail(error))?;
            self.writes_done = self.writes_begun;
        }
        self.check()
    }

    /// The write that a change committed now will go with.
    pub(crate) fn next_write(&self) -> Generation {
        self.writes_begun + 1
    }

    pub(crate) fn writes_done(&self) -> Generation {
        self.writes_done
    }

    pub(crate) fn has_staged(&self) -> bool {
        !self.pending.is_empty()
    }

    /// What a crash would now have to replay, in bytes.
    pub(crate) fn unsaved_bytes(&self) -> usize {
        self.unsaved
    }

    /// How much older the table's stamp is than it could be.
    pub(crate) fn stamp_lag(&self) -> Duration {
        self.saved.map_or(Duration::ZERO, |saved| saved.age(self.committed.time))
    }

    pub(crate) fn memory(&self) -> usize {
        self.pending.memory() + self.write.as_ref().map_or(0, |(_, memory)| *memory)
    }
}

impl Drop for Replica {
    /// A write would keep the directory locked after its job is gone.
    fn drop(&mut self) {
        self.write.iter().for_each(|(write, _)| write.finish());
    }
}
