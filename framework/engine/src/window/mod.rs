//! Aggregates in windows of time.
//!
//! [`operator`] has the clock, decides what is late and closes windows, for every kind of window. A kind only says
//! which windows a record belongs to and where they are kept.

mod cogroup;
mod grouped;
mod hopping;
mod key;
mod kinds;
mod operator;
mod sessions;
mod site;
mod sliding;
mod table;

use std::fmt;

pub use cogroup::WindowedCogroup;
pub use grouped::WindowedGroup;
pub use key::WindowedKey;
pub use kinds::{Hopping, Sessions, Sliding, Tumbling, Windows};
pub(crate) use operator::Late;
pub use table::WindowedTable;

use crate::log::RecordTime;

/// A span of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    /// Its first millisecond.
    pub start: RecordTime,
    /// For a tumbling or hopping window, the first millisecond after it. For a sliding window or a session, its last.
    pub end: RecordTime,
}

impl Window {
    #[inline]
    pub(crate) fn starting(start: RecordTime, size: i64) -> Self {
        Self { start, end: start.plus(size) }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {} to {}", self.start.0, self.end.0)
    }
}

/// The key of an aggregate in a window. [`WindowedKey`] is its codec.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Windowed<K> {
    /// The key of the records.
    pub key: K,
    /// The window that they fell into.
    pub window: Window,
}
