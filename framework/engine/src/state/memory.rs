use std::hint::black_box;
use std::mem;

use indexmap::IndexMap;
use smallvec::SmallVec;
use tidemill_api::{Fault, KeyValueStore, Role};

use super::TaskStore;
use crate::log::{Batch, Record, TopicInfo};
use crate::topic::{Codecs, Encoder, decode};

type Key = SmallVec<[u8; 24]>;

/// Decoded values by encoded key. An entry keeps its index until the transaction ends.
pub(crate) struct MemoryStore<K, V> {
    codecs: Codecs<K, V>,
    changelog: TopicInfo,
    encoder: Encoder,
    entries: IndexMap<Key, Entry<V>, foldhash::fast::RandomState>,
    /// The entry last looked up: a `put` mostly follows the `get` of its key.
    recent: usize,
    /// Each entry changed since the last commit, once, with its committed value.
    changed: Vec<(usize, Option<V>)>,
    /// How many of those had been changed before the current record.
    changed_before_record: usize,
    /// Uncommitted values that the current record has replaced.
    replaced: Vec<(usize, Option<V>)>,
    uncommitted_bytes: usize,
}

struct Entry<V> {
    /// A deleted key stays as `None` until its tombstone is committed.
    value: Option<V>,
    changed: bool,
}

impl<K: 'static, V: 'static> MemoryStore<K, V> {
    pub(super) fn new(codecs: Codecs<K, V>, changelog: TopicInfo) -> Self {
        Self {
            codecs,
            changelog,
            encoder: Encoder::default(),
            entries: IndexMap::default(),
            recent: 0,
            changed: Vec::new(),
            changed_before_record: 0,
            replaced: Vec::new(),
            uncommitted_bytes: 0,
        }
    }

    /// The index of the key's entry if it has one, and the key's bytes.
    #[inline]
    fn find(&mut self, key: &K) -> Result<(Option<usize>, &[u8]), Fault> {
        let bytes = self.encoder.key(&*self.codecs.key, &self.changelog.name, key)?;
        let bytes = bytes.ok_or_else(|| Fault::bad_record("the key of a store cannot be null"))?;
        let index = match self.entries.get_index(self.recent) {
            Some((recent, _)) if **recent == *bytes => Some(self.recent),
            _ => self.entries.get_index_of(bytes),
        };
        self.recent = index.unwrap_or(self.recent);
        Ok((index, bytes))
    }

    /// Refuses a value that would fail at the commit, when no one record could be blamed. Returns about its size.
    #[inline]
    fn admit(&mut self, key_len: usize, value: &V) -> Result<usize, Fault> {
        let codec = &*self.codecs.value;
        if codec.is_null(value) {
            return Err(Fault::bad_record("the value of a store cannot be null; delete the key instead"));
        }
        let size = match codec.size_bound(value) {
            Some(bound) if self.changelog.has_room(bound.saturating_add(key_len)) => key_len + bound,
            _ => key_len + self.encoder.value(codec, &self.changelog.name, value)?.size(),
        };
        self.changelog.admit_size(size).map(|()| size)
    }

    #[inline]
    fn set(&mut self, index: usize, value: Option<V>, size: usize) {
        let entry = &mut self.entries[index];
        let before = (index, mem::replace(&mut entry.value, value));
        if mem::replace(&mut entry.changed, true) {
            self.replaced.push(before);
        } else {
            self.changed.push(before);
            self.uncommitted_bytes += size + size_of::<(usize, Option<V>)>();
        }
    }

    /// Ends the changes from the `first` on, letting `settle` choose each entry's value.
    fn end_changes(&mut self, first: usize, settle: impl Fn(&mut Option<V>, Option<V>)) -> Vec<usize> {
        let mut vacant = Vec::new();
        for (index, committed) in self.changed.drain(first..) {
            let entry = &mut self.entries[index];
            entry.changed = false;
            settle(&mut entry.value, committed);
            vacant.extend(entry.value.is_none().then_some(index));
        }
        vacant
    }

    fn end_transaction(&mut self, settle: impl Fn(&mut Option<V>, Option<V>)) {
        let vacant = self.end_changes(0, settle);
        self.remove(vacant);
        self.begin_record();
        self.uncommitted_bytes = 0;
    }

    /// Goes from the back, so that each removal moves only an entry that stays.
    fn remove(&mut self, mut indices: Vec<usize>) {
        indices.sort_unstable();
        for index in indices.into_iter().rev() {
            self.entries.swap_remove_index(index);
        }
    }
}

impl<K: 'static, V: 'static> KeyValueStore<K, V> for MemoryStore<K, V> {
    #[inline]
    fn get(&mut self, key: &K) -> Result<Option<&V>, Fault> {
        Ok(self.find(key)?.0.and_then(|index| self.entries[index].value.as_ref()))
    }

    #[inline]
    fn put(&mut self, key: &K, value: V) -> Result<(), Fault> {
        let (found, bytes) = self.find(key)?;
        let (key_len, place) = (bytes.len(), found.ok_or_else(|| Key::from_slice(bytes)));
        let size = self.admit(key_len, &value)?;
        let index = place
            .unwrap_or_else(|key| self.entries.insert_full(key, Entry { value: None, changed: false }).0);
        self.set(index, Some(value), size);
        Ok(())
    }

    fn delete(&mut self, key: &K) -> Result<(), Fault> {
        if let (Some(index), bytes) = self.find(key)? {
            let size = bytes.len();
            self.set(index, None, size);
        }
        Ok(())
    }
}

impl<K: 'static, V: 'static> TaskStore for MemoryStore<K, V> {
    fn restore(&mut self, record: &Record<'_>) -> Result<(), Fault> {
        let key = record.key.ok_or_else(|| Fault::bad_record("the key is null"))?;
        if record.value.is_some() {
            let value = decode(&*self.codecs.value, &self.changelog.name, Role::Value, record)?;
            self.entries.insert(Key::from_slice(key), Entry { value: Some(value), changed: false });
        } else {
            self.entries.swap_remove(key);
        }
        Ok(())
    }

    /// Back to back, the cache misses of many look-ups overlap. Spread among the records, each would be waited for.
    fn warm(&self, records: &Batch) {
        for key in records.iter().filter_map(|record| record.key) {
            black_box(self.entries.get(key).map(|entry| (entry.changed, entry.value.is_some())));
        }
    }

    #[inline]
    fn begin_record(&mut self) {
        self.replaced.clear();
        self.changed_before_record = self.changed.len();
    }

    fn undo(&mut self) {
        for (index, value) in self.replaced.drain(..).rev() {
            self.entries[index].value = value;
        }
        // What is vacant now was added by this record, and so lies behind every entry that `changed` still names.
        let vacant = self.end_changes(self.changed_before_record, |value, committed| *value = committed);
        self.remove(vacant);
    }

    fn change(&mut self, index: usize) -> Option<Result<Record<'_>, Fault>> {
        let (key, entry) = self.entries.get_index(self.changed.get(index)?.0)?;
        let record = match &entry.value {
            Some(value) => self.encoder.value(&*self.codecs.value, &self.changelog.name, value),
            None => Ok(Record::default()),
        };
        Some(record.map(|record| Record { key: Some(key), ..record }))
    }

    fn commit(&mut self) {
        self.end_transaction(|_, _| {});
    }

    fn roll_back(&mut self) {
        self.end_transaction(|value, committed| *value = committed);
    }

    fn uncommitted_bytes(&self) -> usize {
        self.uncommitted_bytes
    }

    fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use tidemill_api::codecs::{Int64, Utf8};

    use super::*;

    const KEYS: [&str; 6] = ["", "a", "b", "c", "d", "a key that is too long to be held inline"];

    fn store() -> MemoryStore<String, i64> {
        MemoryStore::new(Codecs::new(Utf8, Int64), TopicInfo::new("changelog", 1))
    }

    fn contents(store: &mut MemoryStore<String, i64>) -> BTreeMap<&'static str, i64> {
        KEYS.iter().filter_map(|&key| Some((key, *store.get(&key.into()).unwrap()?))).collect()
    }

    #[test]
    fn undo_roll_back_and_the_changelog_agree_with_a_plain_model() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut store, mut replica) = (store(), store());
            let (mut committed, mut current) = (BTreeMap::new(), BTreeMap::new());
            for _ in 0..100 {
                let before_record = current.clone();
                store.begin_record();
                for _ in 0..random.u8(..5) {
                    let (key, value) = (KEYS[random.usize(..KEYS.len())], random.i64(..));
                    if random.u8(..3) == 0 {
                        store.delete(&key.into()).unwrap();
                        current.remove(key);
                    } else {
                        store.put(&key.into(), value).unwrap();
                        current.insert(key, value);
                    }
                }
                match random.u8(..8) {
                    0 | 1 => {
                        store.undo();
                        current = before_record;
                    }
                    2 => {
                        store.roll_back();
                        current = committed.clone();
                    }
                    3 => {
                        let mut written = BTreeSet::new();
                        while let Some(record) = store.change(written.len()).map(Result::unwrap) {
                            replica.restore(&record).unwrap();
                            assert!(
                                written.insert(record.key.unwrap().to_vec()),
                                "seed {seed}: a key came twice"
                            );
                        }
                        store.commit();
                        committed = current.clone();
                        assert_eq!(contents(&mut replica), committed, "seed {seed}");
                        assert_eq!(store.entries.len(), committed.len(), "seed {seed}");
                    }
                    _ => {}
                }
                assert_eq!(contents(&mut store), current, "seed {seed}");
            }
        }
    }
}
