//! A global table as an instance's workers share it: decoded answers, over fresh changes, over the disk.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock};

use tidemill_api::{Fault, FaultKind, Role};

use super::shard::Shard;
use crate::Topic;
use crate::coding::decode;
use crate::log::Record;
use crate::state::table::TableError;
use crate::state::{Generation, TableReader};

/// Enough that workers seldom wait for each other's reads from disk.
const SHARDS: usize = 64;

pub(super) struct Rows<K, V> {
    pub(super) name: String,
    pub(super) topic: Topic<K, Option<V>>,
    shards: Vec<Lock<V>>,
    /// Not seeded at random, so that a simulation reads from disk at the same moments each time.
    hasher: foldhash::fast::FixedState,
    is_open: AtomicBool,
    /// For the answers of each shard.
    room: AtomicUsize,
    memory: AtomicUsize,
    failure: Mutex<Option<TableError>>,
}

/// Empty while the table is not loaded. It has cache lines of its own, because readers write to it.
#[repr(align(128))]
struct Lock<V>(RwLock<Option<Shard<V>>>);

/// The rows as their follower sees them.
pub(super) trait SharedRows: Send + Sync {
    /// Lets look-ups read a table that has all changes so far, and keep about `room` bytes of answers.
    fn open(&self, table: &TableReader, room: usize);

    /// Returns once no look-up reads the table any more.
    fn close(&self);

    fn is_open(&self) -> bool;

    /// Shows a change, which the table has once that write is done.
    fn change(&self, key: &[u8], record: &Record<'_>, write: Generation);

    fn forget_written(&self, writes_done: Generation);

    /// Drops the answers that have not been asked for since the last time.
    fn age(&self);

    fn memory(&self) -> usize;

    /// What has gone wrong in a look-up's read from disk.
    fn take_failure(&self) -> Option<TableError>;
}

impl<K: 'static, V: Clone + 'static> Rows<K, V> {
    pub(super) fn new(name: &str, topic: Topic<K, Option<V>>) -> Self {
        Self {
            name: name.to_owned(),
            topic,
            shards: (0..SHARDS).map(|_| Lock(RwLock::new(None))).collect(),
            hasher: Default::default(),
            is_open: false.into(),
            room: 0.into(),
            memory: 0.into(),
            failure: Mutex::new(None),
        }
    }

    #[inline]
    pub(super) fn get(&self, key: &[u8]) -> Result<Option<V>, Fault> {
        let lock = self.lock_of(key);
        let shard = lock.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = shard.as_ref().and_then(|shard| shard.recent_answer(key)) {
            return Ok(answer.clone());
        }
        drop(shard);
        // The lock is held while the disk is read, so that no change can come between the read and its answer.
        let loaded = self.edit(lock, |shard| Some(self.load(shard.as_mut()?, key)));
        loaded
            .unwrap_or_else(|| Err(Fault::passing(format!("the global table {} is being loaded", self.name))))
    }

    fn load(&self, shard: &mut Shard<V>, key: &[u8]) -> Result<Option<V>, Fault> {
        let read = |record: &Record<'_>| self.decode(key, record).map(|value| (value, record.size()));
        let answer = match (shard.take_answer(key), shard.fresh(key)) {
            (Some(answer), _) => answer,
            (_, Some(record)) => read(&record)?,
            _ => shard.table.get(key, read).map_err(|error| self.fail(error))?.unwrap_or(Ok((None, 0)))?,
        };
        let value = answer.0.clone();
        shard.remember(key, answer, self.room.load(Relaxed));
        Ok(value)
    }

    /// A row that cannot be read is no fault of the record that asks for it, so it stops the job.
    fn decode(&self, key: &[u8], record: &Record<'_>) -> Result<Option<V>, Fault> {
        let topic = self.topic.name();
        let decoded = record.value.map(|_| decode(&*self.topic.codecs.value, topic, Role::Value, record));
        decoded.unwrap_or(Ok(None)).map_err(|fault| {
            let key = String::from_utf8_lossy(key);
            let fault =
                fault.at(format!("the row {:?} of the global table {}", format!("{key:.100}"), self.name));
            match fault.kind() {
                FaultKind::Passing => fault,
                _ => Fault::fatal(fault.to_string()).with_help(format!(
                    "correct the codec, or write a new value or null for that key to {topic}"
                )),
            }
        })
    }

    #[cold]
    fn fail(&self, error: TableError) -> Fault {
        *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        Fault::passing(format!("the local copy of the global table {} cannot be read", self.name))
    }

    #[inline]
    fn lock_of(&self, key: &[u8]) -> &Lock<V> {
        &self.shards[self.hasher.hash_one(key) as usize % SHARDS]
    }

    fn edit<T>(&self, lock: &Lock<V>, edit: impl FnOnce(&mut Option<Shard<V>>) -> T) -> T {
        let mut shard = lock.0.write().unwrap_or_else(PoisonError::into_inner);
        let before = shard.as_ref().map_or(0, Shard::memory);
        let result = edit(&mut shard);
        self.memory.fetch_add(shard.as_ref().map_or(0, Shard::memory).wrapping_sub(before), Relaxed);
        result
    }

    fn edit_all(&self, edit: impl Fn(&mut Option<Shard<V>>)) {
        self.shards.iter().for_each(|lock| self.edit(lock, &edit));
    }
}

impl<K: 'static, V: Clone + Send + Sync + 'static> SharedRows for Rows<K, V> {
    fn open(&self, table: &TableReader, room: usize) {
        self.room.store(room / SHARDS, Relaxed);
        self.edit_all(|shard| *shard = Some(Shard::new(table.clone())));
        self.is_open.store(true, Relaxed);
    }

    fn close(&self) {
        self.is_open.store(false, Relaxed);
        self.edit_all(|shard| *shard = None);
        self.take_failure();
    }

    fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    fn change(&self, key: &[u8], record: &Record<'_>, write: Generation) {
        self.edit(self.lock_of(key), |shard| {
            shard.iter_mut().for_each(|shard| shard.change(key, record, write))
        });
    }

    fn forget_written(&self, writes_done: Generation) {
        self.edit_all(|shard| shard.iter_mut().for_each(|shard| shard.forget_written(writes_done)));
    }

    fn age(&self) {
        self.edit_all(|shard| shard.iter_mut().for_each(Shard::age));
    }

    fn memory(&self) -> usize {
        self.memory.load(Relaxed)
    }

    fn take_failure(&self) -> Option<TableError> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
