//! One task's part of a store: a cache of decoded values over a replica.

use std::time::Duration;

use tidemill_api::{Codec, Fault, FaultKind, KeyValueStore, Role};

use super::TaskStore;
use super::budget::Keeper;
use super::cache::{Cache, Content, Entry};
use super::expiry::Expiry;
use super::prefetch::Prefetch;
use super::replica::{Lease, Replica, Stamp};
use crate::Error;
use crate::log::{Batch, Offset, Record, RecordTime, TopicInfo};
use crate::topic::{Codecs, Encoder, decode};

pub(crate) struct TypedStore<K, V> {
    name: String,
    pub(super) codecs: Codecs<K, V>,
    pub(super) changelog: TopicInfo,
    pub(super) encoder: Encoder,
    pub(super) cache: Cache<V>,
    pub(super) replica: Lease,
    pub(super) expiry: Option<Expiry>,
    pub(super) prefetch: Prefetch,
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    pub(super) fn new(
        name: &str,
        codecs: Codecs<K, V>,
        ttl: Option<Duration>,
        changelog: TopicInfo,
        replica: Lease,
    ) -> Self {
        let (name, encoder, expiry) = (name.to_owned(), Encoder::default(), ttl.map(Expiry::new));
        Self {
            name,
            codecs,
            changelog,
            encoder,
            cache: Cache::new(),
            replica,
            expiry,
            prefetch: Prefetch::default(),
        }
    }

    /// The index of the key's entry, and the length of the key's bytes.
    #[inline]
    fn locate(&mut self, key: &K, load: bool) -> Result<(usize, usize), Fault> {
        let key = self.encoder.key(&*self.codecs.key, &self.changelog.name, key)?.ok_or_else(null_key)?;
        let index = self.cache.locate(key);
        let key_len = key.len();
        if load && !self.cache.at(index).is_known() {
            self.load(index)?;
        }
        Ok((index, key_len))
    }

    /// Fills an entry from the table.
    pub(super) fn load(&mut self, index: usize) -> Result<(), Fault> {
        let read = |record: &Record<'_>| {
            let value = decode_stored(&*self.codecs.value, &self.changelog, Role::Value, record)?;
            Ok::<_, Fault>((Content::Present(value), record.time, record.size()))
        };
        self.prefetch.reads += usize::from(self.replica.has_table());
        let found = self.replica.get(self.cache.key(index), read).map_err(Fault::passing)?;
        let (content, time, size) = found.unwrap_or(Ok((Content::Absent, RecordTime::default(), 0)))?;
        self.cache.fill(index, content, time, size);
        Ok(())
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

    /// The entry's value, unless that has expired.
    #[inline]
    pub(super) fn live<'a>(&self, entry: &'a Entry<V>) -> Option<&'a V> {
        entry.value().filter(|_| entry.is_changed || !self.has_expired(entry.time))
    }

    #[inline]
    pub(super) fn has_expired(&self, committed: RecordTime) -> bool {
        self.expiry.as_ref().is_some_and(|expiry| expiry.covers(committed))
    }
}

pub(super) fn null_key() -> Fault {
    Fault::bad_record("the key of a store cannot be null")
}

/// State that cannot be read is no fault of the record that asks for it, so it stops the job.
pub(super) fn decode_stored<T: 'static>(
    codec: &dyn Codec<Item = T>,
    changelog: &TopicInfo,
    role: Role,
    record: &Record<'_>,
) -> Result<T, Fault> {
    decode(codec, &changelog.name, role, record).map_err(|fault| {
        let key = record.key.unwrap_or_default();
        let key = String::from_utf8_lossy(&key[..key.len().min(100)]);
        let fault = fault.at(format!("the state of {key:?} in {}", changelog.name));
        if fault.kind() == FaultKind::Passing { fault } else { Fault::fatal(fault.to_string()) }
    })
}

#[inline]
fn encode<'a, V: 'static>(
    encoder: &'a mut Encoder,
    codec: &dyn Codec<Item = V>,
    changelog: &TopicInfo,
    (key, entry): (&'a [u8], &Entry<V>),
) -> Result<Record<'a>, Fault> {
    let record =
        entry.value().map_or(Ok(Record::default()), |value| encoder.value(codec, &changelog.name, value))?;
    Ok(Record { key: Some(key), time: entry.time, ..record })
}

impl<K: 'static, V: 'static> KeyValueStore<K, V> for TypedStore<K, V> {
    #[inline]
    fn get(&mut self, key: &K) -> Result<Option<&V>, Fault> {
        let (index, _) = self.locate(key, true)?;
        Ok(self.live(self.cache.at(index)))
    }

    #[inline]
    fn put(&mut self, key: &K, value: V) -> Result<(), Fault> {
        let (index, key_len) = self.locate(key, false)?;
        let size = self.admit(key_len, &value)?;
        self.cache.set(index, Content::Present(value), size);
        Ok(())
    }

    fn delete(&mut self, key: &K) -> Result<(), Fault> {
        let (index, key_len) = self.locate(key, true)?;
        if self.cache.at(index).value().is_some() {
            self.cache.set(index, Content::Absent, key_len);
        }
        Ok(())
    }
}

impl<K: 'static, V: 'static> TaskStore for TypedStore<K, V> {
    fn begin_turn(&mut self, now: RecordTime) -> Result<bool, Error> {
        self.sweep(now)
    }

    fn expect(&mut self, records: &Batch) {
        self.plan_prefetch(records);
    }

    fn prefetch(&mut self) -> Result<bool, Error> {
        self.prefetch_some()
    }

    fn wants_long_batches(&self) -> bool {
        self.prefetch.is_worthwhile()
    }

    #[inline]
    fn begin_record(&mut self) {
        self.cache.begin_record();
    }

    fn undo(&mut self) {
        self.cache.undo_record();
    }

    fn change(&mut self, number: usize) -> Option<Result<Record<'_>, Fault>> {
        let (key, entry) = self.cache.change(number)?;
        Some(encode(&mut self.encoder, &*self.codecs.value, &self.changelog, (key, entry)))
    }

    fn commit(&mut self, time: RecordTime, earlier_end: Offset) {
        // Markers and aborted records make the true offset higher, which is safe.
        let (records, bytes) = self.cache.uncommitted();
        let offset = Offset(self.replica.stamp().offset.max(earlier_end).0 + records as u64);
        self.replica.advance(Stamp { offset, time }, records, bytes);
        self.cache.commit(time, self.replica.next_write());
    }

    fn roll_back(&mut self) {
        self.cache.roll_back();
    }

    fn uncommitted_bytes(&self) -> usize {
        let (records, bytes) = self.cache.uncommitted();
        bytes + records * size_of::<(usize, Content<V>)>()
    }
}

impl<K: 'static, V: 'static> Keeper for TypedStore<K, V> {
    fn replica(&mut self) -> &mut Replica {
        &mut self.replica
    }

    fn memory(&self) -> usize {
        self.cache.memory() + self.replica.memory() + self.prefetch.memory()
    }

    fn stage(&mut self) -> Result<(), Error> {
        debug_assert_eq!(self.cache.uncommitted().0, 0, "only committed state may reach the disk");
        for (key, entry) in self.cache.of_generation(self.replica.next_write()) {
            let record = encode(&mut self.encoder, &*self.codecs.value, &self.changelog, (key, entry));
            self.replica.stage_change(key, &record.map_err(|fault| Error::of_store(&self.name, fault))?);
        }
        self.replica.mark_staged();
        Ok(())
    }

    fn shed(&mut self) -> Result<(), Error> {
        if !self.cache.is_mostly_written(self.replica.writes_done()) || self.replica.memory() > 0 {
            self.save()?;
            self.replica.finish_write()?;
        }
        self.cache.evict(self.replica.writes_done());
        Ok(())
    }
}
