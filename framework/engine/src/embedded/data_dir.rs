use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::log::DiskLog;

const LOG: &str = "log";
const STORES: &str = "stores";

/// While this file exists, the stores may hold what a draft has written and the log has not kept.
const UNFINISHED: &str = "unfinished";

/// The directory of an [`Embedded`](crate::Embedded) job, with its log and its stores. Clones share it.
#[derive(Clone, Debug)]
pub struct DataDir {
    path: PathBuf,
    log: DiskLog,
    /// What the log leaves for the job.
    pub(super) job_memory: usize,
}

impl DataDir {
    /// Opens and locks the directory, which may be missing or empty. The log and the job share `memory` bytes.
    pub fn open(path: impl AsRef<Path>, memory: usize) -> Result<Self, Error> {
        let directory = Self::draft(path, memory)?;
        directory.keep().map(|()| directory)
    }

    /// Like [`open`](Self::open), but nothing that happens lasts unless [`keep`](Self::keep) is called.
    pub fn draft(path: impl AsRef<Path>, memory: usize) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        if is_foreign(&path).map_err(|error| unusable(&path, &error))? {
            let problem = format!("{} holds other files, and no log", path.display());
            return Err(Error::mismatch(problem, "choose a directory that is empty or does not exist"));
        }
        let log = DiskLog::draft(path.join(LOG), memory / 4)?;
        let directory = Self { path, log, job_memory: memory - memory / 4 };
        directory.begin().map_err(|error| unusable(&directory.path, &error))?;
        Ok(directory)
    }

    /// Makes all that a draft has committed last, in one step, and likewise each commit from now on.
    pub fn keep(&self) -> Result<(), Error> {
        self.log.keep()?;
        // If it stays, the stores are only rebuilt without need.
        let _ = fs::remove_file(self.path.join(UNFINISHED));
        Ok(())
    }

    /// The log, in which to create topics with more partitions or a retention before the job starts.
    pub fn log(&self) -> &DiskLog {
        &self.log
    }

    pub(super) fn stores(&self) -> PathBuf {
        self.path.join(STORES)
    }

    fn begin(&self) -> io::Result<()> {
        let unfinished = self.path.join(UNFINISHED);
        if unfinished.try_exists()? && self.stores().try_exists()? {
            fs::remove_dir_all(self.stores())?;
        }
        File::create(unfinished)?;
        File::open(&self.path)?.sync_all()
    }
}

/// Whether there are files, but no log. Stores that have lost their log count as foreign too.
fn is_foreign(path: &Path) -> io::Result<bool> {
    let has_other_than = |path: &Path, names: &[&str]| match fs::read_dir(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        entries => entries?.try_fold(false, |any, entry| {
            entry.map(|entry| any || names.iter().all(|name| entry.file_name() != *name))
        }),
    };
    Ok(has_other_than(path, &[LOG, "lost+found"])? && !has_other_than(&path.join(LOG), &[])?)
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::mismatch(
        format!("cannot use {}: {error}", path.display()),
        "choose a directory that can be written to",
    )
}
