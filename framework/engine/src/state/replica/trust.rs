//! Whether a replica can be used, and starting afresh when it cannot.

use std::ops::Range;
use std::time::Duration;

use super::{Replica, Stamp, layout};
use crate::Error;
use crate::log::{Offset, RecordTime};
use crate::state::table::TableError;

/// A restore may take this long whatever the topic says, or a short retention would keep it from ever ending.
const LEAST_PATIENCE: Duration = Duration::from_secs(3600);

pub(super) enum Condition {
    Unopened,
    Sound,
    /// Of no use for this reason, which is nobody's fault.
    Outdated(String),
    Failed(TableError),
}

impl Replica {
    /// Makes sure that replaying the changelog from [`Replica::stamp`] gives the right state, if need be by
    /// starting afresh. The changelog held these offsets at `now`, and keeps tombstones for `retention`.
    pub(crate) fn reconcile(
        &mut self,
        held: &Range<Offset>,
        now: RecordTime,
        retention: Duration,
    ) -> Result<(), Error> {
        self.inspect(held, now, retention);
        let reason = match &self.condition {
            Condition::Unopened | Condition::Sound => None,
            Condition::Outdated(reason) => Some(reason),
            Condition::Failed(TableError::Damaged(reason)) if self.rebuilds_left > 0 => {
                self.rebuilds_left -= 1;
                Some(reason)
            }
            Condition::Failed(TableError::Damaged(reason)) => {
                return Err(Error::Disk(format!("the state is damaged, and is not rebuilt again: {reason}")));
            }
            Condition::Failed(TableError::Unusable(_)) => return self.check(),
        };
        if let Some(reason) = reason {
            tracing::warn!("rebuilding the local copy of {}: {reason}", self.changelog);
            self.wipe()?;
        }
        self.committed = self.staged.unwrap_or(Stamp { offset: held.start, time: now });
        Ok(())
    }

    /// Frees the disk of a copy that [`Replica::reconcile`] would not use.
    pub(crate) fn discard_if_outdated(
        &mut self,
        held: &Range<Offset>,
        now: RecordTime,
        retention: Duration,
    ) -> Result<(), Error> {
        self.inspect(held, now, retention);
        if matches!(self.condition, Condition::Outdated(_)) { self.wipe() } else { Ok(()) }
    }

    fn inspect(&mut self, held: &Range<Offset>, now: RecordTime, retention: Duration) {
        self.open_once();
        if self.finish_write().is_err() {
            return;
        }
        let Some(stamp) = self.staged else { return };
        if !(held.start..=held.end).contains(&stamp.offset) {
            let (offset, start, end) = (stamp.offset.0, held.start.0, held.end.0);
            self.outdate(format!("it is at offset {offset}, and the topic holds {start} to {end}"));
        } else if stamp.offset == held.end {
            // It has missed nothing, however old it is.
            self.staged = Some(Stamp { time: now, ..stamp });
        } else if stamp.age(now) > retention / 2 {
            // The other half is left for catching up.
            self.outdate("it is so old that tombstones which it needs may be gone".into());
        }
    }

    /// Gives up a replica that catches up too slowly. Call it after a read, because a pause may have come before that.
    pub(crate) fn check_pace(&mut self, now: RecordTime, retention: Duration) -> Result<(), Error> {
        if self.stamp().age(now) > retention.max(LEAST_PATIENCE) {
            self.outdate("it has been behind for so long that tombstones which it needs may be gone".into());
        }
        self.check()
    }

    pub(super) fn open_once(&mut self) {
        if let Condition::Unopened = self.condition {
            self.condition = self.open().unwrap_or_else(Condition::Failed);
        }
    }

    fn open(&mut self) -> Result<Condition, TableError> {
        self.table.open()?;
        // Without a stamp, a table is empty: each write has one.
        let Some(stored) = self.table.get(layout::STAMP_KEY)? else { return Ok(Condition::Sound) };
        Ok(Stamp::decode(&stored, &self.source).map_or_else(
            |reason| Condition::Outdated(reason.into()),
            |(stamp, positions)| {
                (self.saved, self.staged, self.positions) = (Some(stamp), Some(stamp), positions);
                Condition::Sound
            },
        ))
    }

    fn wipe(&mut self) -> Result<(), Error> {
        let (changelog, source) = (self.changelog.clone(), self.source.clone());
        *self = Self::new(changelog, source, self.table.clone(), self.background.clone(), self.rebuilds_left);
        self.condition = Condition::Sound;
        self.table.wipe().map_err(|error| self.fail(error))
    }

    pub(crate) fn outdate(&mut self, reason: String) {
        self.condition = Condition::Outdated(reason);
    }

    /// Whether all that has been read from it can be trusted.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match &self.condition {
            Condition::Unopened | Condition::Sound => Ok(()),
            Condition::Outdated(reason) => Err(self.error(&TableError::Damaged(reason.clone()))),
            Condition::Failed(error) => Err(self.error(error)),
        }
    }

    /// Remembers the failure, because user code may swallow the error and go on without the value.
    pub(crate) fn fail(&mut self, failure: TableError) -> Error {
        let error = self.error(&failure);
        self.condition = Condition::Failed(failure);
        error
    }

    fn error(&self, failure: &TableError) -> Error {
        match failure {
            TableError::Damaged(reason) => Error::LocalCopy(format!("{}: {reason}", self.changelog)),
            TableError::Unusable(reason) => Error::Disk(reason.clone()),
        }
    }
}
