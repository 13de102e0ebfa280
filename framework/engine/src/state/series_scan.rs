//! Reads a [`Series`] across its keys.

use std::ops::{Bound, RangeInclusive};

use tidemill_api::{Fault, Role};

use super::arena::Key;
use super::replica::Direction;
use super::slot::{read_delimited, split_delimited};
use super::typed::decode_stored;
use super::{Series, Slot};
use crate::log::{Record, RecordTime};
use crate::task::Scope;

impl<K: 'static, V: Clone + 'static> Series<K, V> {
    /// All entries at these times, by slot and then by key. Values from the table stay out of the cache.
    pub(crate) fn across_keys(
        self,
        scope: &mut Scope<'_>,
        times: RangeInclusive<RecordTime>,
    ) -> Result<Vec<(K, Slot, V)>, Fault> {
        let store = self.0.open(scope);
        let times = store.horizon().max(*times.start())..=*times.end();
        let place_of = |entry: &[u8]| {
            let (key, slot) = split_delimited(entry).filter(|(_, slot)| times.contains(&slot.time))?;
            Some((slot, Key::from_slice(read_delimited(key)?.0)))
        };
        let cached = (0..store.cache.len()).filter_map(|index| {
            let value = store.cache.at(index).value()?;
            Some((place_of(store.cache.key(index))?, value.clone()))
        });
        let mut found: Vec<_> = cached.collect();
        for row in store.replica.rows((Bound::Unbounded, Bound::Unbounded), Direction::Ascending) {
            let row = row.map_err(|error| Fault::passing(store.replica.fail(error)))?;
            if let Some(place) = place_of(row.key()).filter(|_| store.cache.peek(row.key()).is_none()) {
                let value =
                    decode_stored(&*store.codecs.value, &store.changelog, Role::Value, &row.record())?;
                found.push((place, value));
            }
        }
        found.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let decode = |((slot, key), value): ((Slot, Key), V)| {
            let record = Record { key: Some(&key), ..Record::default() };
            Ok((decode_stored(&*store.codecs.key, &store.changelog, Role::Key, &record)?, slot, value))
        };
        found.into_iter().map(decode).collect()
    }
}
