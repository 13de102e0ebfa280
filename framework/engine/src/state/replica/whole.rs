//! A replica of all partitions of a topic, which other threads read. The offset in its stamp is the sum of theirs.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Replica, Stamp, layout};
use crate::Error;
use crate::log::{Offset, Record, RecordTime};
use crate::state::table::{Table, TableError};

/// Reads a replica's table without its lease.
#[derive(Clone)]
pub(crate) struct TableReader(Arc<dyn Table>);

impl TableReader {
    /// Calls `read` with the key's record. An error must be passed to [`Replica::fail`].
    pub(crate) fn get<T>(
        &self,
        key: &[u8],
        read: impl FnOnce(&Record<'_>) -> T,
    ) -> Result<Option<T>, TableError> {
        layout::look_up(&*self.0, key, &mut Vec::new(), read)
    }
}

impl Replica {
    pub(crate) fn reader(&self) -> TableReader {
        TableReader(self.table.clone())
    }

    /// How far each partition has been staged.
    pub(crate) fn positions(&self) -> &[Offset] {
        &self.positions
    }

    /// [`Replica::reconcile`] with what each partition held.
    pub(crate) fn reconcile_all(
        &mut self,
        held: &[Range<Offset>],
        now: RecordTime,
        retention: Duration,
    ) -> Result<(), Error> {
        self.open_once();
        let is_held = |(number, position)| {
            held.get(number).is_some_and(|held: &Range<_>| (held.start..=held.end).contains(position))
        };
        if self.check().is_ok() && !self.positions.iter().enumerate().all(is_held) {
            self.outdate("the topic no longer holds the offsets at which it is".into());
        }
        self.reconcile(&(Offset(0)..sum(held.iter().map(|held| held.end))), now, retention)?;
        self.positions.extend(held[self.positions.len()..].iter().map(|held| held.start));
        Ok(())
    }

    /// Notes that all in front of these positions is staged, and perhaps that this is all there was at some time.
    pub(crate) fn advance_all(
        &mut self,
        positions: impl Iterator<Item = Offset>,
        complete_at: Option<RecordTime>,
        (records, bytes): (usize, usize),
    ) {
        self.positions.clear();
        self.positions.extend(positions);
        let time = complete_at.unwrap_or(self.stamp().time);
        self.advance(Stamp { offset: sum(self.positions.iter().copied()), time }, records, bytes);
        self.mark_staged();
    }
}

fn sum(offsets: impl Iterator<Item = Offset>) -> Offset {
    Offset(offsets.map(|offset| offset.0).fold(0, u64::saturating_add))
}
