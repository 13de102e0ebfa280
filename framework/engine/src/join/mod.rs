//! Joins: inherent methods of `Stream` and `Table`.

mod foreign_key;
mod grace;
mod placement;
mod stream_table;
mod streams;
mod table_table;

pub use streams::{JoinWindow, StreamJoin};

/// Which sides of a join give a result even when they have no partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Inner,
    Left,
    Outer,
}

impl Kind {
    fn keeps_left(self) -> bool {
        self != Self::Inner
    }

    fn keeps_right(self) -> bool {
        self == Self::Outer
    }
}
