//! What is in memory for some of a global table's keys.

use std::collections::HashMap;
use std::mem;

use tidemill_api::HeadersBuf;

use crate::log::Record;
use crate::state::{Generation, Key, TableReader};

type Map<T> = HashMap<Key, T, foldhash::fast::RandomState>;

pub(super) struct Shard<V> {
    pub(super) table: TableReader,
    /// Changes that the table may not have yet.
    fresh: Map<Fresh>,
    fresh_bytes: usize,
    /// Answers that have been given. The young ones turn old together, and one that is asked for again is young again.
    young: Answers<V>,
    old: Answers<V>,
}

struct Fresh {
    value: Option<Box<[u8]>>,
    headers: HeadersBuf,
    write: Generation,
}

struct Answers<V> {
    /// With the memory that each is taken to own.
    by_key: Map<(Option<V>, usize)>,
    bytes: usize,
}

/// A map is between half full and full.
fn footprint<T>(key: &[u8], value_bytes: usize) -> usize {
    2 * size_of::<(Key, T)>() + key.len() + value_bytes
}

impl Fresh {
    fn footprint(&self, key: &[u8]) -> usize {
        footprint::<Self>(
            key,
            self.value.as_ref().map_or(0, |value| value.len()) + self.headers.view().packed().len(),
        )
    }
}

impl<V> Answers<V> {
    fn new() -> Self {
        Self { by_key: Map::default(), bytes: 0 }
    }

    fn take(&mut self, key: &[u8]) -> Option<(Option<V>, usize)> {
        self.by_key.remove(key).inspect(|(_, size)| self.bytes -= footprint::<(Option<V>, usize)>(key, *size))
    }
}

impl<V> Shard<V> {
    pub(super) fn new(table: TableReader) -> Self {
        Self { table, fresh: Map::default(), fresh_bytes: 0, young: Answers::new(), old: Answers::new() }
    }

    #[inline]
    pub(super) fn recent_answer(&self, key: &[u8]) -> Option<&Option<V>> {
        self.young.by_key.get(key).map(|(answer, _)| answer)
    }

    /// Removes a key's answer, and gives it with the size of its record.
    pub(super) fn take_answer(&mut self, key: &[u8]) -> Option<(Option<V>, usize)> {
        self.young.take(key).or_else(|| self.old.take(key))
    }

    /// Keeps an answer that it does not have. All together take about `room` bytes at most.
    pub(super) fn remember(&mut self, key: &[u8], answer: (Option<V>, usize), room: usize) {
        if self.young.bytes > room / 2 {
            self.age();
        }
        self.young.bytes += footprint::<(Option<V>, usize)>(key, answer.1);
        self.young.by_key.insert(key.into(), answer);
    }

    pub(super) fn age(&mut self) {
        self.old = mem::replace(&mut self.young, Answers::new());
    }

    /// The key's last change, if the table may lack it.
    pub(super) fn fresh(&self, key: &[u8]) -> Option<Record<'_>> {
        let Fresh { value, headers, .. } = self.fresh.get(key)?;
        Some(Record { value: value.as_deref(), headers: headers.view(), ..Record::default() })
    }

    pub(super) fn change(&mut self, key: &[u8], record: &Record<'_>, write: Generation) {
        self.take_answer(key);
        let fresh = Fresh { value: record.value.map(Box::from), headers: record.headers.into(), write };
        self.fresh_bytes += fresh.footprint(key);
        self.fresh_bytes -=
            self.fresh.insert(key.into(), fresh).map_or(0, |replaced| replaced.footprint(key));
    }

    pub(super) fn forget_written(&mut self, writes_done: Generation) {
        self.fresh.retain(|_, fresh| fresh.write > writes_done);
        self.fresh.shrink_to_fit();
        self.fresh_bytes = self.fresh.iter().map(|(key, fresh)| fresh.footprint(key)).sum();
    }

    pub(super) fn memory(&self) -> usize {
        self.fresh_bytes + self.young.bytes + self.old.bytes
    }
}
