//! An instance's copy of one changelog partition: a table of committed state, and how far that goes.

mod layout;
mod rows;
mod run;
mod saving;
mod shelf;
mod trust;
mod whole;

use std::sync::Arc;

pub(crate) use self::layout::{Row, Stamp};
pub(crate) use self::rows::{Direction, Rows, borrowed, contains};
use self::run::Run;
pub(crate) use self::run::sort_prefix;
pub(crate) use self::shelf::{Lease, Shelf};
use self::trust::Condition;
pub(crate) use self::whole::TableReader;
use super::table::{Bounds, Table, TableError};
use crate::Error;
use crate::background::{Background, Errand};
use crate::log::{Offset, Record, TopicPartition};

/// Counts the writes to a table. What goes with one is there once that write is done.
pub(crate) type Generation = u32;

pub(crate) struct Replica {
    pub(crate) changelog: TopicPartition,
    /// Names the topic's incarnation and the formats.
    source: String,
    table: Arc<dyn Table>,
    background: Background,
    /// Of the table, once the write under way is done. There is none while it is empty.
    saved: Option<Stamp>,
    /// Of the table with `pending`.
    staged: Option<Stamp>,
    /// Of those two with the committed values that only the owner's cache has.
    committed: Stamp,
    /// Those of `staged`, if it is a copy of a whole topic.
    positions: Vec<Offset>,
    /// What a crash would now have to replay, in bytes.
    unsaved: usize,
    pending: Run,
    /// The write under way, and the memory that it holds.
    write: Option<(Errand<Result<(), TableError>>, usize)>,
    writes_begun: Generation,
    writes_done: Generation,
    condition: Condition,
    /// How often damage may still be answered with a rebuild.
    rebuilds_left: u32,
    key: Vec<u8>,
}

impl Replica {
    fn new(
        changelog: TopicPartition,
        source: String,
        table: Arc<dyn Table>,
        background: Background,
        rebuilds: u32,
    ) -> Self {
        Self {
            changelog,
            source,
            table,
            background,
            saved: None,
            staged: None,
            committed: Stamp::default(),
            positions: Vec::new(),
            unsaved: 0,
            pending: Run::default(),
            write: None,
            writes_begun: 0,
            writes_done: 0,
            condition: Condition::Unopened,
            rebuilds_left: rebuilds,
            key: Vec::new(),
        }
    }

    /// Whether anything has been written.
    pub(crate) fn has_table(&self) -> bool {
        self.saved.is_some()
    }

    /// Calls `read` with the key's record in the table.
    pub(crate) fn get<T>(
        &mut self,
        key: &[u8],
        read: impl FnOnce(&Record<'_>) -> T,
    ) -> Result<Option<T>, Error> {
        if !self.has_table() {
            return Ok(None);
        }
        layout::look_up(&*self.table, key, &mut self.key, read).map_err(|error| self.fail(error))
    }

    /// The table's rows. An error among them must be passed to [`Replica::fail`].
    pub(crate) fn rows(&self, bounds: Bounds, direction: Direction) -> Rows {
        Rows::new(&*self.table, bounds, direction)
    }
}
