//! Segments in a fjall database.

mod catalog;
mod database;
mod directory;
mod draft;
mod error;
mod format;

use std::borrow::Cow;
use std::path::Path;

use self::database::Database;
use self::directory::Directory;
use self::draft::Draft;
use self::error::Problem;
use super::EmbeddedLog;
use super::storage::{Change, Segment, Slot, Storage, Topic};
use super::topics::Topics;
use crate::log::{Batch, LogError, Offset};

/// The embedded log in a directory. What it has acknowledged outlasts a crash and a loss of power.
pub type DiskLog = EmbeddedLog<Disk>;

/// Where a [`DiskLog`] has its records.
pub struct Disk {
    // The database closes before the directory is unlocked.
    database: Database,
    directory: Directory,
    /// Present until the log is kept.
    draft: Option<Draft>,
    memory: usize,
}

impl DiskLog {
    /// Opens the log in a directory, or starts one if that is missing or empty. It takes about `memory` bytes.
    ///
    /// The directory is locked until the last clone and client is dropped.
    /// One that is damaged, of a later version or not a log is an error, and is left as it is.
    pub fn open(path: impl AsRef<Path>, memory: usize) -> Result<Self, LogError> {
        let log = Self::draft(path, memory)?;
        log.keep().map(|()| log)
    }

    /// Like [`open`](Self::open), but all changes are lost unless [`keep`](Self::keep) is called.
    /// Until then no write waits for the disk.
    pub fn draft(path: impl AsRef<Path>, memory: usize) -> Result<Self, LogError> {
        let path = path.as_ref();
        let (disk, topics) = Disk::open(path, memory).map_err(|problem| problem.at("open", path))?;
        let mut topics = Topics::new(disk, topics);
        topics.enforce_all_retention()?;
        Ok(Self::over(topics))
    }

    /// Makes all changes to a draft last, in one step. From then on it is as if opened with [`open`](Self::open).
    pub fn keep(&self) -> Result<(), LogError> {
        let disk = &mut self.lock().topics.storage;
        disk.keep().map_err(|problem| disk.failed_to("write", problem))
    }
}

impl Disk {
    fn open(path: &Path, memory: usize) -> Result<(Self, Vec<Topic>), Problem> {
        let directory = Directory::open(path)?;
        let (database, topics) = Database::open(&directory.working_copy(), directory.is_new(), memory)?;
        Ok((Self { database, directory, draft: Some(Draft::default()), memory }, topics))
    }

    fn keep(&mut self) -> Result<(), Problem> {
        if let Some(draft) = &mut self.draft {
            draft.spill(&mut self.database)?;
            self.database.sync()?;
            self.directory.adopt_working_copy()?;
            self.draft = None;
        }
        Ok(())
    }

    fn write(&mut self, change: Change) -> Result<(), Problem> {
        let Some(draft) = &mut self.draft else { return self.database.commit(&change) };
        // Before the change, so that a failure leaves no part of it.
        if draft.bytes() > self.memory / 4 {
            draft.spill(&mut self.database)?;
        }
        draft.apply(change);
        Ok(())
    }

    fn failed_to(&self, action: &str, problem: Problem) -> LogError {
        problem.at(action, self.directory.path())
    }
}

impl Storage for Disk {
    const WRITE_BEHIND_BYTES: usize = 1 << 20;

    fn find(&self, slot: Slot, from: Offset) -> Result<Option<Segment>, LogError> {
        let mut stored = self.database.segments(slot, from);
        let found = match &self.draft {
            Some(draft) => draft.find(slot, from, stored),
            None => stored.next().transpose(),
        };
        found.map_err(|problem| self.failed_to("read", problem))
    }

    fn load(&self, segment: &Segment) -> Result<Cow<'_, Batch>, LogError> {
        match self.draft.as_ref().and_then(|draft| draft.get(segment)) {
            Some(records) => Ok(Cow::Borrowed(records)),
            None => {
                self.database.load(segment).map(Cow::Owned).map_err(|problem| self.failed_to("read", problem))
            }
        }
    }

    fn apply(&mut self, change: Change) -> Result<(), LogError> {
        self.write(change).map_err(|problem| self.failed_to("write", problem))
    }

    fn compaction_memory(&self) -> usize {
        self.memory / 2
    }
}
