//! Aggregates of streams. A [`Grouped`] stream and a [`Fold`] make a [`Feed`], which a cogroup has several of.
//! What is fed is an [`Aggregator`]: [`Rows`] by key, or windows.

mod cogroup;
mod feed;
pub(crate) mod fold;
mod grouped;
mod rows;
mod suppress;
mod updates;

pub use cogroup::Cogrouped;
pub(crate) use feed::{Aggregator, Feed, NullValues, OnLate};
pub(crate) use fold::{Fold, Step};
pub use grouped::Grouped;
pub(crate) use rows::Rows;
pub(crate) use updates::{Update, Updates};
