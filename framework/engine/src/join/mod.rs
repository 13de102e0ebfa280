//! Joins: inherent methods of `Stream` and `Table`.

mod placement;
