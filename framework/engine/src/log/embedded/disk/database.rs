//! The fjall database, with one keyspace: an idle second one would keep old journals alive.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use fjall::{Keyspace, KeyspaceCreateOptions, KvSeparationOptions, PersistMode};

use super::error::Problem;
use super::format::{self, Entry};
use crate::log::embedded::storage::{Change, Segment, Slot, Topic};
use crate::log::{Batch, Offset};

const KEYSPACE: &str = "log";

/// Counts the commits a second time. fjall takes a damaged journal for one that a crash cut short,
/// and only this shows that acknowledged commits are missing. It is written without a sync, as it may lag.
const WITNESS: &str = "commits";

/// Less garbage than this is not worth collecting.
const MIN_GARBAGE_BYTES: u64 = 1 << 20;

/// A larger one would only make the journal longer, and with it the opening.
const MAX_MEMTABLE_BYTES: usize = 16 << 20;

/// About what an entry takes in a memtable besides its value.
const ENTRY_OVERHEAD: u64 = 128;

pub(super) struct Database {
    keyspace: Keyspace,
    database: fjall::Database,
    witness: File,
    commits: u64,
    memtable_bytes: u64,
    /// The bytes added and removed since the memtable was new.
    churn: u64,
    /// The bytes of each partition are in its ledger. This is their sum.
    live_bytes: u64,
}

impl Database {
    pub(super) fn open(path: &Path, is_new: bool, memory: usize) -> Result<(Self, Vec<Topic>), Problem> {
        let builder = fjall::Database::builder(path).cache_size(memory as u64 / 16).worker_threads(1);
        let database = builder.max_cached_files(Some(128)).open()?;
        if !is_new && !database.keyspace_exists(KEYSPACE) {
            return Err(Problem::damaged("its records are missing"));
        }
        let keyspace = database.keyspace(KEYSPACE, || {
            // Segments go to files of their own, so that merging the tree does not copy them.
            let apart = KvSeparationOptions::default().age_cutoff(1.0);
            KeyspaceCreateOptions::default().with_kv_separation(Some(apart))
        })?;
        let commits = keyspace.get(format::COMMITS_KEY)?.map_or(Ok(0), |count| format::count(&count))?;

        let mut witness =
            File::options().read(true).write(true).create(true).truncate(false).open(path.join(WITNESS))?;
        let mut count = Vec::new();
        witness.read_to_end(&mut count)?;
        if !is_new && format::count(&count)? > commits {
            return Err(Problem::damaged("its last commits are missing"));
        }

        let mut topics = Vec::new();
        for entry in keyspace.range(format::CATALOG_KEYS) {
            let (key, value) = entry.into_inner()?;
            format::read_catalog_entry(&key, &value, &mut topics)?;
        }
        let live_bytes = topics.iter().flat_map(|topic| &topic.ledgers).map(|ledger| ledger.bytes).sum();
        let memtable_bytes = MAX_MEMTABLE_BYTES.min(memory / 8) as u64;
        let churn = database.write_buffer_size();
        Ok((Self { keyspace, database, witness, commits, memtable_bytes, churn, live_bytes }, topics))
    }

    pub(super) fn segments(
        &self,
        slot: Slot,
        from: Offset,
    ) -> impl Iterator<Item = Result<Segment, Problem>> {
        let (first, last) = Segment::reaching(slot, from).into_inner();
        let entries = self.keyspace.range(format::segment_key(&first)..=format::segment_key(&last));
        entries.map(|entry| {
            format::segment_of(&entry.key()?).ok_or_else(|| Problem::damaged("a key does not decode"))
        })
    }

    pub(super) fn load(&self, segment: &Segment) -> Result<Batch, Problem> {
        let value = self.keyspace.get(format::segment_key(segment))?;
        let records = value.and_then(|value| format::records_of(segment, &value));
        records.ok_or_else(|| Problem::damaged("a segment does not decode"))
    }

    /// Returns once the change is on the disk.
    pub(super) fn commit(&mut self, change: &Change) -> Result<(), Problem> {
        let mut batch = self.database.batch().durability(Some(PersistMode::SyncData));
        let added =
            change.added.iter().map(|(segment, records)| format::segment_entry(segment, Some(records)));
        let removed = change.removed.iter().map(|segment| format::segment_entry(segment, None));
        for (key, value) in format::catalog_entries(change).chain(added).chain(removed) {
            self.account_for(&key, value.as_deref());
            match value {
                Some(value) => batch.insert(&self.keyspace, key, value),
                None => batch.remove(&self.keyspace, key),
            }
        }
        batch.insert(&self.keyspace, format::COMMITS_KEY, (self.commits + 1).to_le_bytes());
        batch.commit()?;
        self.commits += 1;

        // The change stands. If the disk has filled up, the next one is refused.
        if let Err(problem) = self.bear_witness().map_err(Problem::from).and_then(|()| self.tidy()) {
            tracing::warn!("cannot tidy the log: {problem}");
        }
        Ok(())
    }

    /// Writes entries, in the order of their keys, straight to tables and past the journal.
    pub(super) fn ingest(&mut self, entries: impl Iterator<Item = Entry>) -> Result<(), Problem> {
        let keyspace = self.keyspace.clone();
        let mut ingestion = keyspace.start_ingestion()?;
        for (key, value) in entries {
            self.account_for(&key, value.as_deref());
            match value {
                Some(value) => ingestion.write(key, value)?,
                None => ingestion.write_tombstone(key)?,
            }
        }
        ingestion.finish()?;
        self.churn = 0;
        Ok(())
    }

    pub(super) fn sync(&mut self) -> Result<(), Problem> {
        self.bear_witness()?;
        Ok(self.database.persist(PersistMode::SyncAll)?)
    }

    fn bear_witness(&mut self) -> io::Result<()> {
        self.witness.rewind()?;
        self.witness.write_all(&self.commits.to_le_bytes())
    }

    fn account_for(&mut self, key: &[u8], value: Option<&[u8]>) {
        let bytes = format::segment_of(key).map_or(0, |segment| segment.bytes);
        self.churn += bytes.max(value.map_or(0, <[u8]>::len) as u64) + ENTRY_OVERHEAD;
        self.live_bytes = match value {
            Some(_) => self.live_bytes + bytes,
            None => self.live_bytes.saturating_sub(bytes),
        };
    }

    /// Bounds the memtables here, because fjall stores its own limit when the database is created.
    fn tidy(&mut self) -> Result<(), Problem> {
        if self.churn < self.memtable_bytes {
            return Ok(());
        }
        self.churn = 0;
        self.await_flush()?;
        self.keyspace.rotate_memtable()?;
        self.collect_garbage()
    }

    /// fjall has no deletion by range, and by itself may leave trimmed segments on the disk for long.
    pub(super) fn collect_garbage(&self) -> Result<(), Problem> {
        // One round finds the garbage and drops files that hold nothing else. A second rewrites the others.
        for _ in 0..2 {
            if self.keyspace.disk_space() > 2 * self.live_bytes + MIN_GARBAGE_BYTES {
                self.await_flush()?;
                self.keyspace.major_compact()?;
                // The old files go at the next rotation, which takes a memtable with something in it.
                self.keyspace.insert(format::COMMITS_KEY, self.commits.to_le_bytes())?;
                self.keyspace.rotate_memtable()?;
                self.await_flush()?;
            }
        }
        Ok(())
    }

    fn await_flush(&self) -> Result<(), Problem> {
        while self.keyspace.sealed_memtable_count() > 0 {
            // Fails if the flush has, where fjall's own wait would never end.
            self.database.persist(PersistMode::Buffer)?;
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
