//! The kinds of window, as a topology asks for them. Spans count in whole milliseconds.

use std::time::Duration;

use crate::aggregate::NullValues;
use crate::log::millis;

/// Windows of one size, back to back from 1970. Each includes its start and not its end.
///
/// One closes when the clock reaches its end plus the grace. Null values are aggregated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tumbling(Hopping);

impl Tumbling {
    /// With no grace. The size must be at least 1 ms.
    pub fn of(size: Duration) -> Self {
        Self(Hopping::of(size, size))
    }

    /// Keeps each window open for this much longer, for records that come out of order.
    #[must_use]
    pub fn grace(self, grace: Duration) -> Self {
        Self(self.0.grace(grace))
    }
}

/// Like [`Tumbling`] windows, but one starts every `advance`, so that they overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hopping {
    pub(super) size: i64,
    pub(super) advance: i64,
    pub(super) grace: i64,
}

impl Hopping {
    /// With no grace. The advance must be at least 1 ms and at most the size.
    pub fn of(size: Duration, advance: Duration) -> Self {
        Self { size: millis(size), advance: millis(advance), grace: 0 }
    }

    /// Keeps each window open for this much longer, for records that come out of order.
    #[must_use]
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace: millis(grace), ..self }
    }
}

/// One window for each set of a key's records that lie within `difference` of each other: one ends at each record, and
/// one starts just after it if a later record falls into that. Each includes both its ends.
///
/// One closes when the clock passes its end plus the grace. Null values are set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sliding {
    pub(super) difference: i64,
    pub(super) grace: i64,
}

impl Sliding {
    /// With no grace. The difference must be at least 1 ms.
    pub fn of(difference: Duration) -> Self {
        Self { difference: millis(difference), grace: 0 }
    }

    /// Keeps each window open for this much longer, for records that come out of order.
    #[must_use]
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace: millis(grace), ..self }
    }
}

/// Runs of a key's records that are at most `gap` apart. A session lasts from its first record to its last.
///
/// One closes when the clock passes its end plus the gap and the grace. Null values are aggregated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sessions {
    pub(super) gap: i64,
    pub(super) grace: i64,
}

impl Sessions {
    /// With no grace.
    pub fn with_gap(gap: Duration) -> Self {
        Self { gap: millis(gap), grace: 0 }
    }

    /// Keeps each session open for this much longer, for records that come out of order.
    #[must_use]
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace: millis(grace), ..self }
    }
}

/// Windows of a fixed size: [`Tumbling`], [`Hopping`] or [`Sliding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Windows {
    /// Tumbling windows are among these.
    Hopping(Hopping),
    /// See [`Sliding`].
    Sliding(Sliding),
}

impl Windows {
    pub(super) fn null_values(self) -> NullValues {
        match self {
            Self::Hopping(_) => NullValues::Folded,
            Self::Sliding(_) => NullValues::SetAside,
        }
    }

    /// Why there can be no such windows.
    pub(super) fn flaw(self) -> Option<String> {
        match self {
            Self::Hopping(Hopping { size: 0, .. }) | Self::Sliding(Sliding { difference: 0, .. }) => {
                Some("are shorter than 1 ms".into())
            }
            Self::Hopping(Hopping { size, advance, .. }) if !(1..=size).contains(&advance) => {
                Some(format!("advance by {advance} ms; that must be from 1 ms to their size, {size} ms"))
            }
            _ => None,
        }
    }
}

impl From<Tumbling> for Windows {
    fn from(Tumbling(windows): Tumbling) -> Self {
        Self::Hopping(windows)
    }
}

impl From<Hopping> for Windows {
    fn from(windows: Hopping) -> Self {
        Self::Hopping(windows)
    }
}

impl From<Sliding> for Windows {
    fn from(windows: Sliding) -> Self {
        Self::Sliding(windows)
    }
}
