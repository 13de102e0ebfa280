use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsm_tree::{Cache, DescriptorTable};

use super::disk::DiskTable;
use super::{Table, Tables};
use crate::Error;
use crate::log::TopicPartition;

/// Well under the 1024 that a process may usually open.
const OPEN_FILES: usize = 400;

/// The directory of a job's stores, and what its tables share.
pub(crate) struct Directory {
    path: PathBuf,
    /// A temporary directory has none, and is made only when state outgrows memory.
    lock: Option<File>,
    pub(super) blocks: Arc<Cache>,
    pub(super) files: Arc<DescriptorTable>,
}

impl Directory {
    /// Locks the directory until the last of its tables is dropped.
    pub(crate) fn open(path: Option<&Path>, cache_bytes: usize) -> Result<Arc<Self>, Error> {
        let temporary = || std::env::temp_dir().join(format!("tidemill-{}", uuid::Uuid::new_v4()));
        Ok(Arc::new(Self {
            lock: path.map(lock).transpose()?,
            path: path.map_or_else(temporary, Path::to_owned),
            blocks: Arc::new(Cache::with_capacity_bytes(cache_bytes as u64)),
            files: Arc::new(DescriptorTable::new(OPEN_FILES)),
        }))
    }
}

impl Tables for Arc<Directory> {
    fn table(&self, changelog: &TopicPartition) -> Arc<dyn Table> {
        let path = self.path.join(&*changelog.topic).join(changelog.partition.0.to_string());
        Arc::new(DiskTable::new(path, self.clone()))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        if self.lock.is_none()
            && let Err(error) = remove(&self.path)
        {
            tracing::warn!("cannot delete {}: {error}", self.path.display());
        }
    }
}

fn lock(path: &Path) -> Result<File, Error> {
    let unusable = |error| Error::Disk(format!("cannot use {}: {error}", path.display()));
    let lock = create(path).and_then(|()| File::create(path.join("lock"))).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
        Err(TryLockError::WouldBlock) => Err(Error::mismatch(
            format!("another job is using the state directory {}", path.display()),
            "give each instance its own",
        )),
    }
}

/// State is the users' data, so nobody else on the machine may read it.
pub(super) fn create(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
