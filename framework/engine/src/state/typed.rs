//! One task's part of a store: a cache of decoded values over a replica.

use tidemill_api::{Codec, Fault, FaultKind, KeyValueStore, Role};

use super::TaskStore;
use super::budget::Keeper;
use super::cache::{Cache, Progress};
use super::dial::{DIAL_KEY, Dial};
use super::entry::{Content, Entry};
use super::expiry::{Expiry, Lifetime};
use super::order::Order;
use super::prefetch::Prefetch;
use super::replica::{Direction, Lease, Replica, Row, Stamp};
use super::slot::Slot;
use super::stores::Mark;
use super::table::Bounds;
use crate::Error;
use crate::coding::{Codecs, Encoder, decode};
use crate::log::{Batch, Offset, Record, RecordTime, TopicInfo};

/// How a store's keys are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// As their codec writes them.
    Keyed,
    /// The delimited key, then a slot.
    Series,
    /// A slot, then the key.
    Schedule,
}

pub(crate) struct TypedStore<K, V> {
    pub(super) name: String,
    pub(super) shape: Shape,
    pub(super) codecs: Codecs<K, V>,
    pub(super) changelog: TopicInfo,
    pub(super) encoder: Encoder,
    /// The last key that was put together from a user's key and a slot.
    pub(super) composed: Vec<u8>,
    pub(super) cache: Cache<V>,
    pub(super) dial: Dial,
    pub(super) replica: Lease,
    pub(super) expiry: Option<Expiry>,
    pub(super) prefetch: Prefetch,
    /// The slot in which a schedule has last found what it was asked for.
    pub(super) busy_slot: Option<Slot>,
    before_record: Mark,
}

impl<K: 'static, V: 'static> TypedStore<K, V> {
    pub(super) fn new(
        name: &str,
        codecs: Codecs<K, V>,
        (shape, lifetime): (Shape, Option<Lifetime>),
        changelog: TopicInfo,
        replica: Lease,
    ) -> Self {
        let dial = Dial::new(shape != Shape::Keyed);
        Self {
            name: name.to_owned(),
            shape,
            codecs,
            changelog,
            encoder: Encoder::default(),
            composed: Vec::new(),
            cache: Cache::new(match shape {
                Shape::Keyed => Order::Unneeded,
                Shape::Series => Order::timelines(),
                Shape::Schedule => Order::queue(),
            }),
            before_record: Mark { progress: Progress::default(), reading: dial.now },
            dial,
            replica,
            expiry: lifetime.map(Expiry::new),
            prefetch: Prefetch::default(),
            busy_slot: None,
        }
    }

    /// Sets `composed` to what `write` makes of a key's bytes.
    #[inline]
    pub(super) fn compose(&mut self, key: &K, write: impl FnOnce(&[u8], &mut Vec<u8>)) -> Result<(), Fault> {
        let key = self.encoder.key(&*self.codecs.key, &self.changelog.name, key)?.ok_or_else(null_key)?;
        self.composed.clear();
        write(key, &mut self.composed);
        Ok(())
    }

    /// The index of the key's entry.
    #[inline]
    pub(super) fn locate(&mut self, key: &K, load: bool) -> Result<usize, Fault> {
        let key = self.encoder.key(&*self.codecs.key, &self.changelog.name, key)?.ok_or_else(null_key)?;
        let index = self.cache.locate(key);
        if !self.cache.at(index).is_known() && (load || !self.replica.has_table()) {
            self.load(index)?;
        }
        Ok(index)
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

    /// Fills the entries of the table's rows within these bounds. If it stops at the `limit`, it gives the last row.
    pub(super) fn load_rows(&mut self, bounds: Bounds, limit: usize) -> Result<Option<Row>, Fault> {
        for (row, count) in self.replica.rows(bounds, Direction::Ascending).zip(1..) {
            let row = row.map_err(|error| Fault::passing(self.replica.fail(error)))?;
            let (index, record) = (self.cache.expect(row.key()), row.record());
            if !self.cache.at(index).is_known() {
                let value = decode_stored(&*self.codecs.value, &self.changelog, Role::Value, &record)?;
                self.cache.fill(index, Content::Present(value), record.time, record.size());
            }
            if count == limit {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn put_at(&mut self, index: usize, value: V) -> Result<(), Fault> {
        let size = self.admit(self.cache.key(index).len(), &value)?;
        self.cache.set(index, Content::Present(value), size);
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

    fn changes(&self) -> usize {
        self.cache.uncommitted().0 + usize::from(self.dial.has_moved())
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
        let index = self.locate(key, true)?;
        Ok(self.live(self.cache.at(index)))
    }

    #[inline]
    fn put(&mut self, key: &K, value: V) -> Result<(), Fault> {
        let index = self.locate(key, false)?;
        self.put_at(index, value)
    }

    fn delete(&mut self, key: &K) -> Result<(), Fault> {
        let index = self.locate(key, true)?;
        if self.cache.at(index).value().is_some() {
            self.cache.set(index, Content::Absent, self.cache.key(index).len());
        }
        Ok(())
    }
}

impl<K: 'static, V: 'static> TaskStore for TypedStore<K, V> {
    fn begin_turn(&mut self, now: RecordTime) -> Result<bool, Error> {
        self.read_dial()?;
        self.sweep(now)
    }

    fn expect(&mut self, records: &Batch) {
        match self.shape {
            Shape::Keyed => self.plan_prefetch(records),
            Shape::Series | Shape::Schedule => self.warm(records),
        }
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
        self.before_record = self.mark();
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark { progress: self.cache.progress(), reading: self.dial.now }
    }

    fn undo_to(&mut self, mark: Option<Mark>) {
        let Mark { progress, reading } = mark.unwrap_or(self.before_record);
        self.cache.undo_to(progress);
        self.dial.now = reading;
    }

    fn prepare_commit(&mut self) -> usize {
        self.cache.cancel_fleeting();
        self.changes()
    }

    fn change(&mut self, number: usize) -> Result<Record<'_>, Fault> {
        match self.cache.change(number) {
            Some((key, entry)) => {
                encode(&mut self.encoder, &*self.codecs.value, &self.changelog, (key, entry))
            }
            None => Ok(self.dial.record().expect("the last change is that of the dial")),
        }
    }

    fn commit(&mut self, time: RecordTime, earlier_end: Offset) {
        // Markers and aborted records make the true offset higher, which is safe.
        let (records, bytes) = (self.changes(), self.cache.uncommitted().1);
        let offset = Offset(self.replica.stamp().offset.max(earlier_end).0 + records as u64);
        self.replica.advance(Stamp { offset, time }, records, bytes);
        self.cache.commit(time, self.replica.next_write(), self.replica.writes_done());
        self.dial.committed = self.dial.now;
    }

    fn roll_back(&mut self) {
        self.undo_to(Some(Mark { progress: Progress::default(), reading: self.dial.committed }));
    }

    fn uncommitted_bytes(&self) -> usize {
        self.cache.uncommitted().1 + self.changes() * size_of::<(usize, Content<V>)>()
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
        debug_assert_eq!(self.changes(), 0, "only committed state may reach the disk");
        for (key, entry) in self.cache.hand_to_write(self.replica.next_write()) {
            let record = encode(&mut self.encoder, &*self.codecs.value, &self.changelog, (key, entry));
            self.replica.stage_change(key, &record.map_err(|fault| Error::of_store(&self.name, fault))?);
        }
        if let Some(record) = self.dial.record() {
            self.replica.stage_change(DIAL_KEY, &record);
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
