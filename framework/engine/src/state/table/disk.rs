//! A table as an LSM tree with neither a journal nor a memtable: each write is a sorted run, added whole.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::{iter, panic};

use lsm_tree::compaction::Leveled;
use lsm_tree::config::{BlockSizePolicy, CompressionPolicy, PartitioningPolicy, PinningPolicy};
use lsm_tree::{AbstractTree, AnyTree, Config, Guard, SeqNo, SequenceNumberCounter};

use super::{Bounds, Directory, Pairs, Slice, Table, TableError, directory};
use crate::background::{Background, Errand};

/// Nothing reads old versions.
const LATEST: SeqNo = SeqNo::MAX;

/// Runs are merged once there are this many, and a write waits for the merge at twice as many.
const RUNS: u8 = 10;
const FILE_BYTES: u64 = 32 << 20;
const BLOCK_BYTES: u32 = 4096;

pub(super) struct DiskTable {
    path: PathBuf,
    /// Made by the first write.
    tree: RwLock<Option<AnyTree>>,
    merge: Mutex<Option<Errand<lsm_tree::Result<()>>>>,
    directory: Arc<Directory>,
}

impl DiskTable {
    pub(super) fn new(path: PathBuf, directory: Arc<Directory>) -> Self {
        Self { path, tree: RwLock::default(), merge: Mutex::default(), directory }
    }

    fn with_tree<T>(&self, read: impl FnOnce(&AnyTree) -> T) -> Option<T> {
        self.tree.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(read)
    }

    fn open_tree(&self) -> lsm_tree::Result<AnyTree> {
        directory::create(&self.path)?;
        let sequence = SequenceNumberCounter::default();
        // Filters and indexes go through the cache, so that memory does not grow with the state. A whole one would
        // be quicker to search, but if it did not fit, each look-up would read all of it.
        let config = Config::new(&self.path, sequence.clone(), SequenceNumberCounter::default())
            .use_cache(self.directory.blocks.clone())
            .use_descriptor_table(Some(self.directory.files.clone()))
            .filter_block_partitioning_policy(PartitioningPolicy::all(true))
            .index_block_partitioning_policy(PartitioningPolicy::all(true))
            .filter_block_pinning_policy(PinningPolicy::all(false))
            .index_block_pinning_policy(PinningPolicy::all(false))
            .data_block_size_policy(BlockSizePolicy::all(BLOCK_BYTES))
            .data_block_compression_policy(CompressionPolicy::disabled());
        // Some damage makes the library panic.
        let tree = panic::catch_unwind(panic::AssertUnwindSafe(|| config.open()))
            .unwrap_or(Err(lsm_tree::Error::Unrecoverable))?;
        sequence.fetch_max(tree.get_highest_seqno().map_or(0, |highest| highest + 1));
        *self.tree.write().unwrap_or_else(PoisonError::into_inner) = Some(tree.clone());
        Ok(tree)
    }

    fn add_run(&self, changes: &mut dyn Iterator<Item = (&[u8], Option<&[u8]>)>) -> lsm_tree::Result<()> {
        let tree = self.with_tree(AnyTree::clone).map_or_else(|| self.open_tree(), Ok)?;
        let mut run = tree.ingestion()?;
        for (key, value) in changes {
            match value {
                Some(value) => run.write(key, value)?,
                None => run.write_tombstone(key)?,
            }
        }
        run.finish()?;

        if tree.l0_run_count() >= 2 * usize::from(RUNS) {
            self.end_merge()?;
        }
        let mut merge = self.merge.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = merge.as_ref().map_or(Some(Ok(())), Errand::take) {
            *merge = Some(Background::Threads.start(move || merge_runs(&tree)));
            result?;
        }
        Ok(())
    }

    fn end_merge(&self) -> lsm_tree::Result<()> {
        let merge = self.merge.lock().unwrap_or_else(PoisonError::into_inner).take();
        merge.and_then(Errand::wait).unwrap_or(Ok(()))
    }
}

fn classify(path: &Path, action: &str, error: lsm_tree::Error) -> TableError {
    use ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
    let path = path.display();
    match error {
        lsm_tree::Error::Io(error) => match error.kind() {
            NotFound | UnexpectedEof | InvalidData | InvalidInput => {
                TableError::Damaged(format!("{path}: {error}"))
            }
            _ => TableError::Unusable(format!("cannot {action} the state in {path}: {error}")),
        },
        other => TableError::Damaged(format!("{path}: {other:?}")),
    }
}

/// Each call does one step at most, and does not say whether it did.
fn merge_runs(tree: &AnyTree) -> lsm_tree::Result<()> {
    let strategy = Arc::new(Leveled::default().with_l0_threshold(RUNS).with_table_target_size(FILE_BYTES));
    let files_by_level = || (0..).map_while(|level| tree.level_table_count(level)).collect::<Vec<_>>();
    loop {
        let before = files_by_level();
        tree.compact(strategy.clone(), LATEST)?;
        if files_by_level() == before {
            return Ok(());
        }
    }
}

impl Table for DiskTable {
    fn open(&self) -> Result<(), TableError> {
        // Without this file the library would start an empty tree among the old files.
        if self.path.exists() && !self.path.join("current").exists() {
            return self.wipe();
        }
        if self.path.exists() {
            self.open_tree().map(drop).map_err(|error| classify(&self.path, "read", error))
        } else {
            Ok(())
        }
    }

    fn get(&self, key: &[u8]) -> Result<Option<Slice>, TableError> {
        self.with_tree(|tree| tree.get(key, LATEST))
            .unwrap_or(Ok(None))
            .map_err(|error| classify(&self.path, "read", error))
    }

    fn range(&self, bounds: Bounds) -> Pairs {
        let Some(pairs) = self.with_tree(|tree| tree.range(bounds, LATEST, None)) else {
            return Box::new(iter::empty());
        };
        let path = self.path.clone();
        Box::new(pairs.map(move |pair| pair.into_inner().map_err(|error| classify(&path, "read", error))))
    }

    fn write(&self, changes: &mut dyn Iterator<Item = (&[u8], Option<&[u8]>)>) -> Result<(), TableError> {
        self.add_run(changes).map_err(|error| classify(&self.path, "write", error))
    }

    fn wipe(&self) -> Result<(), TableError> {
        drop(self.end_merge());
        *self.tree.write().unwrap_or_else(PoisonError::into_inner) = None;
        directory::remove(&self.path).map_err(|error| classify(&self.path, "delete", error.into()))
    }
}

impl Drop for DiskTable {
    /// A merge must not outlive the directory's lock.
    fn drop(&mut self) {
        drop(self.end_merge());
    }
}
