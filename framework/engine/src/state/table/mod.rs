//! Ordered bytes that outlive the process.

mod directory;
mod disk;

use std::ops::Bound;
use std::sync::Arc;

pub(crate) use lsm_tree::Slice;

pub(crate) use self::directory::Directory;
use crate::log::TopicPartition;

/// From where to where, in the order of the bytes.
pub(crate) type Bounds = (Bound<Vec<u8>>, Bound<Vec<u8>>);

/// Keys and their values.
pub(crate) type Pairs = Box<dyn DoubleEndedIterator<Item = Result<(Slice, Slice), TableError>>>;

/// An instance's tables, one for each changelog partition.
pub(crate) trait Tables: Send + Sync {
    /// Called once for each. It reads nothing yet.
    fn table(&self, changelog: &TopicPartition) -> Arc<dyn Table>;
}

/// An ordered map. Keys are not empty and have at most 65,535 bytes.
pub(crate) trait Table: Send + Sync {
    /// Finds what an earlier process has left. It comes before all else but [`Table::wipe`].
    fn open(&self) -> Result<(), TableError>;

    fn get(&self, key: &[u8]) -> Result<Option<Slice>, TableError>;

    /// The pairs within bounds that are in order, as they are now.
    fn range(&self, bounds: Bounds) -> Pairs;

    /// Sets or deletes ascending keys, all or none.
    fn write(&self, changes: &mut dyn Iterator<Item = (&[u8], Option<&[u8]>)>) -> Result<(), TableError>;

    /// Deletes everything, also if it is damaged.
    fn wipe(&self) -> Result<(), TableError>;
}

#[derive(Clone, Debug)]
pub(crate) enum TableError {
    /// What it holds cannot be trusted, but an empty one would work.
    Damaged(String),
    /// The disk is full, read-only or the like.
    Unusable(String),
}

/// Whether any key lies within these bounds. Ordered maps panic on some that hold none.
pub(crate) fn are_in_order(bounds: &Bounds) -> bool {
    match bounds {
        (Bound::Included(start), Bound::Included(end)) => start <= end,
        (Bound::Included(start) | Bound::Excluded(start), Bound::Included(end) | Bound::Excluded(end)) => {
            start < end
        }
        _ => true,
    }
}
