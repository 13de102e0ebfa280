//! Ranges of a store: the table's rows, overlaid with what only the cache has.

use std::iter::Peekable;
use std::mem;
use std::ops::{Bound, RangeBounds};

use tidemill_api::{Fault, OrderedStore, Role};

use super::arena::Key;
use super::replica::{Direction, Row, Rows, borrowed, contains};
use super::table::{Bounds, are_in_order};
use super::typed::{TypedStore, decode_stored, null_key};
use crate::log::Record;

impl<K: 'static, V: 'static> OrderedStore<K, V> for TypedStore<K, V> {
    fn range(
        &mut self,
        keys: impl RangeBounds<K>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone,
    {
        let mut encode = |key| {
            let bytes = self.encoder.key(&*self.codecs.key, &self.changelog.name, key)?;
            bytes.map(<[u8]>::to_vec).ok_or_else(null_key)
        };
        let mut bound = |bound| {
            Ok::<_, Fault>(match bound {
                Bound::Included(key) => Bound::Included(encode(key)?),
                Bound::Excluded(key) => Bound::Excluded(encode(key)?),
                Bound::Unbounded => Bound::Unbounded,
            })
        };
        let left = (bound(keys.start_bound())?, bound(keys.end_bound())?);
        Ok(Scan { store: self, left, rows: [None, None] })
    }

    fn prefix(
        &mut self,
        prefix: &[u8],
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone,
    {
        Ok(Scan {
            store: self,
            left: (Bound::Included(prefix.to_vec()), prefix_end(prefix)),
            rows: [None, None],
        })
    }
}

/// The first key past those with a prefix has the last byte raised that can be.
pub(crate) fn prefix_end(prefix: &[u8]) -> Bound<Vec<u8>> {
    let raised = prefix.iter().rposition(|&byte| byte < u8::MAX);
    raised.map_or(Bound::Unbounded, |last| Bound::Excluded([&prefix[..last], &[prefix[last] + 1]].concat()))
}

/// Moves a bound past a key, in the memory that it has.
fn exclude(bound: &mut Bound<Vec<u8>>, key: &[u8]) {
    let mut bytes = match mem::replace(bound, Bound::Unbounded) {
        Bound::Included(bytes) | Bound::Excluded(bytes) => bytes,
        Bound::Unbounded => Vec::new(),
    };
    key.clone_into(&mut bytes);
    *bound = Bound::Excluded(bytes);
}

struct Scan<'a, K, V> {
    store: &'a mut TypedStore<K, V>,
    /// What neither end has passed.
    left: Bounds,
    /// For each direction, once it is taken.
    rows: [Option<Peekable<Rows>>; 2],
}

impl<K: 'static, V: Clone + 'static> Scan<'_, K, V> {
    fn step(&mut self, direction: Direction) -> Result<Option<(K, V)>, Fault> {
        while let Some(row) = self.pass_key(direction)? {
            let passed = match direction {
                Direction::Ascending => &self.left.0,
                Direction::Descending => &self.left.1,
            };
            if let Bound::Excluded(key) = passed
                && let Some(pair) = self.read(key, row.as_ref())?
            {
                return Ok(Some(pair));
            }
        }
        Ok(None)
    }

    /// Moves one end past the nearest key in the table or the cache, if there is one, and gives its row in the table.
    fn pass_key(&mut self, direction: Direction) -> Result<Option<Option<Row>>, Fault> {
        let (TypedStore { replica, cache, .. }, left) = (&mut *self.store, &mut self.left);
        if !are_in_order(left) {
            return Ok(None);
        }
        // Given both bounds, the tree would be searched for both.
        let (unwritten, (start, end)) = (cache.unwritten(replica.writes_done()), borrowed(left));
        let cached = match direction {
            Direction::Ascending => unwritten.range::<[u8], _>((start, Bound::Unbounded)).next(),
            Direction::Descending => unwritten.range::<[u8], _>((Bound::Unbounded, end)).next_back(),
        };
        let cached = cached.map(Key::as_slice).filter(|key| contains(left, key));
        let comes_first = |row: &Row| match (cached, direction) {
            (None, _) => contains(left, row.key()),
            (Some(cached), Direction::Ascending) => row.key() <= cached,
            (Some(cached), Direction::Descending) => row.key() >= cached,
        };
        let mut row = None;
        if replica.has_table() {
            let rows = self.rows[direction as usize]
                .get_or_insert_with(|| replica.rows(left.clone(), direction).peekable());
            let next = rows.next_if(|row| row.as_ref().map_or(true, comes_first)).transpose();
            row = next.map_err(|error| Fault::passing(replica.fail(error)))?;
        }
        let Some(key) = row.as_ref().map(Row::key).or(cached) else { return Ok(None) };
        match direction {
            Direction::Ascending => exclude(&mut left.0, key),
            Direction::Descending => exclude(&mut left.1, key),
        }
        Ok(Some(row))
    }

    /// Values from the table stay out of the cache, which one long scan would otherwise flush.
    fn read(&self, key: &[u8], row: Option<&Row>) -> Result<Option<(K, V)>, Fault> {
        let TypedStore { codecs, changelog, cache, .. } = &*self.store;
        let value = match cache.peek(key) {
            Some(entry) => self.store.live(entry).cloned(),
            None => {
                let record = row.map(Row::record).filter(|record| !self.store.has_expired(record.time));
                record
                    .map(|record| decode_stored(&*codecs.value, changelog, Role::Value, &record))
                    .transpose()?
            }
        };
        let record = Record { key: Some(key), ..Record::default() };
        value
            .map(|value| Ok((decode_stored(&*codecs.key, changelog, Role::Key, &record)?, value)))
            .transpose()
    }

    fn advance(&mut self, direction: Direction) -> Option<Result<(K, V), Fault>> {
        // An error ends the scan, or a caller that skips errors could meet the same one for ever.
        let nothing = || (Bound::Excluded(Vec::new()), Bound::Excluded(Vec::new()));
        self.step(direction).inspect_err(|_| self.left = nothing()).transpose()
    }
}

impl<K: 'static, V: Clone + 'static> Iterator for Scan<'_, K, V> {
    type Item = Result<(K, V), Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance(Direction::Ascending)
    }
}

impl<K: 'static, V: Clone + 'static> DoubleEndedIterator for Scan<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.advance(Direction::Descending)
    }
}
