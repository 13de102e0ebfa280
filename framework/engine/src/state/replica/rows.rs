use std::collections::VecDeque;
use std::iter::Peekable;
use std::ops::RangeBounds;

use super::layout::{self, Row};
use crate::state::table::{Bounds, Table, TableError, are_in_order};

/// Which way a scan goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Ascending,
    Descending,
}

/// A table's rows within some bounds, in the order of their whole keys.
pub(crate) struct Rows {
    stored: Peekable<Box<dyn Iterator<Item = Result<Row, TableError>>>>,
    /// Long keys that begin alike, sorted.
    alike: VecDeque<Row>,
    bounds: Bounds,
    direction: Direction,
}

impl Rows {
    pub(super) fn new(table: &dyn Table, bounds: Bounds, direction: Direction) -> Self {
        let pairs = are_in_order(&bounds).then(|| table.range(layout::table_bounds(&bounds)));
        let rows =
            pairs.into_iter().flatten().map(|pair| pair.and_then(|(key, stored)| Row::new(key, stored)));
        let stored: Box<dyn Iterator<Item = _>> = match direction {
            Direction::Ascending => Box::new(rows),
            Direction::Descending => Box::new(rows.rev()),
        };
        Self { stored: stored.peekable(), alike: VecDeque::new(), bounds, direction }
    }

    fn next_in_order(&mut self) -> Result<Option<Row>, TableError> {
        if self.alike.is_empty() {
            let Some(first) = self.stored.next().transpose()? else { return Ok(None) };
            let Some(cut) = first.cut_key() else { return Ok(Some(first)) };
            let belongs =
                |next: &Result<Row, _>| next.as_ref().map_or(true, |next| next.cut_key() == Some(cut));
            while let Some(row) = self.stored.next_if(belongs) {
                self.alike.push_back(row?);
            }
            self.alike.push_back(first);
            self.alike.make_contiguous().sort_by(|a, b| a.key().cmp(b.key()));
        }
        Ok(match self.direction {
            Direction::Ascending => self.alike.pop_front(),
            Direction::Descending => self.alike.pop_back(),
        })
    }
}

impl Iterator for Rows {
    type Item = Result<Row, TableError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_in_order() {
                Ok(Some(row)) if !contains(&self.bounds, row.key()) => {}
                other => return other.transpose(),
            }
        }
    }
}

pub(crate) fn contains(bounds: &Bounds, key: &[u8]) -> bool {
    RangeBounds::<[u8]>::contains(&borrowed(bounds), key)
}

pub(crate) fn borrowed((start, end): &Bounds) -> (std::ops::Bound<&[u8]>, std::ops::Bound<&[u8]>) {
    (start.as_ref().map(Vec::as_slice), end.as_ref().map(Vec::as_slice))
}
