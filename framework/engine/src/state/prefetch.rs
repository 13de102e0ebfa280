//! Reads the keys of a whole batch of records from the table before they are processed.
//!
//! In most jobs a record's key is the one that is looked up. Read in order, the keys share filters, indexes and
//! blocks, and the disk is read in one direction.

use std::cmp::Reverse;

use super::arena::Key;
use super::replica::sort_prefix;
use super::typed::TypedStore;
use crate::Error;
use crate::log::Batch;

/// Few enough that even a slow disk leaves the worker time to commit.
const KEYS_PER_TURN: usize = 512;

/// For this many batches it is not tried again if the keys were the wrong ones.
const RESPITE: u32 = 1000;

#[derive(Default)]
pub(super) struct Prefetch {
    /// The last comes first.
    keys: Vec<([u64; 2], Key)>,
    /// How often the table has been read since the last batch came, and how often that was ahead of time.
    pub(super) reads: usize,
    prefetched: usize,
    is_worthwhile: bool,
    respite: u32,
}

impl Prefetch {
    pub(super) fn is_worthwhile(&self) -> bool {
        self.is_worthwhile
    }

    pub(super) fn memory(&self) -> usize {
        self.keys.capacity() * size_of::<([u64; 2], Key)>()
    }
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    pub(super) fn plan_prefetch(&mut self, records: &Batch) {
        let (prefetch, keys) = (&mut self.prefetch, records.iter().filter_map(|record| record.key));
        if self.cache.take_prefetch_hits() < prefetch.prefetched / 4 {
            prefetch.respite = RESPITE;
        }
        prefetch.respite = prefetch.respite.saturating_sub(1);
        prefetch.is_worthwhile = prefetch.respite == 0 && prefetch.reads > records.len() / 16;
        (prefetch.reads, prefetch.prefetched) = (0, 0);
        if prefetch.is_worthwhile {
            prefetch.keys.reserve_exact(records.len());
            prefetch.keys.extend(keys.map(|key| (sort_prefix(key), key.into())));
            prefetch.keys.sort_unstable_by_key(|(prefix, _)| Reverse(*prefix));
        } else {
            self.warm(records);
        }
    }

    /// Reads some of the planned keys, and says whether any are left.
    pub(super) fn prefetch_some(&mut self) -> Result<bool, Error> {
        for _ in 0..KEYS_PER_TURN {
            let Some((_, key)) = self.prefetch.keys.pop() else {
                self.prefetch.keys = Vec::new();
                return Ok(false);
            };
            let index = self.cache.expect(&key);
            // A value that does not decode is left for its record to find.
            if !self.cache.at(index).is_known() && self.load(index).is_ok() {
                self.prefetch.prefetched += 1;
            }
            self.replica.check()?;
        }
        Ok(true)
    }
}
