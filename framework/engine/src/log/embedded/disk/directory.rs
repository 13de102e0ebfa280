//! A log's directory: locked, versioned, and changed only through a working copy.
//!
//! fjall repairs what it opens: it cuts its journal off at the first damage, and deletes files that it cannot
//! place. So it gets a copy, made mostly of hard links, which takes the original's place once it has proved sound.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::Problem;

/// Covers the directory, and the keys and values in its database.
pub(super) const VERSION: u32 = 1;

const MARKER: &str = "log.json";
const NEXT_MARKER: &str = "log.json.new";

#[derive(Serialize, Deserialize)]
struct Marker {
    version: u32,
    /// Names the subdirectory with the database. That of a new log is 0, and empty.
    generation: u64,
}

pub(super) struct Directory {
    path: PathBuf,
    /// The directory itself, which bears the lock.
    handle: File,
    /// The generation that was found.
    original: u64,
    is_adopted: bool,
}

impl Directory {
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        let path = path::absolute(path)?;
        fs::create_dir_all(&path)?;
        let handle = File::open(&path)?;
        handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Problem::Locked,
            TryLockError::Error(error) => Problem::Io(error),
        })?;
        let original = match fs::read(path.join(MARKER)) {
            Err(error) if error.kind() == ErrorKind::NotFound => claim(&path, &handle).map(|()| 0)?,
            marker => generation_in(&marker?, &path)?,
        };

        let directory = Self { path, handle, original, is_adopted: false };
        // A crash may have left a working copy.
        remove_tree(&directory.working_copy())?;
        if !directory.is_new() {
            copy_tree(&directory.generation(original), &directory.working_copy())?;
        }
        Ok(directory)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_new(&self) -> bool {
        self.original == 0
    }

    pub(super) fn working_copy(&self) -> PathBuf {
        self.generation(self.original + 1)
    }

    pub(super) fn adopt_working_copy(&mut self) -> io::Result<()> {
        sync_tree(&self.working_copy())?;
        // From here on the marker may name the copy, even if there is an error.
        self.is_adopted = true;
        write_marker(&self.path, &self.handle, self.original + 1)?;
        // A crash at this point last time has left the older of the two.
        (self.original.saturating_sub(1)..=self.original)
            .try_for_each(|old| remove_tree(&self.generation(old)))
    }

    fn generation(&self, number: u64) -> PathBuf {
        self.path.join(number.to_string())
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        if !self.is_adopted {
            // If this fails, the next opening tries again.
            let _ = remove_tree(&self.working_copy());
        }
        // A child process that is being started shares the handle for a moment, and would keep the lock.
        let _ = self.handle.unlock();
    }
}

fn claim(path: &Path, handle: &File) -> Result<(), Problem> {
    // A crash may have cut an earlier claim short.
    let first = path.join("0");
    let is_harmless = |name: &OsString| {
        name == NEXT_MARKER
            || name == "lost+found"
            || (name == "0" && names_in(&first).is_ok_and(|names| names.is_empty()))
    };
    if !names_in(path)?.iter().all(is_harmless) {
        return Err(Problem::Foreign);
    }
    fs::create_dir_all(first)?;
    write_marker(path, handle, 0)?;
    // It may be new, and so may its parent.
    for parent in path.ancestors().skip(1).take(2).flat_map(File::open) {
        parent.sync_all()?;
    }
    Ok(())
}

fn generation_in(marker: &[u8], path: &Path) -> Result<u64, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let damaged = |error| Problem::damaged(format!("{MARKER}: {error}"));
    let Marker { generation, .. } = match serde_json::from_slice(marker).map_err(damaged)? {
        Versioned { version: VERSION } => serde_json::from_slice(marker).map_err(damaged)?,
        Versioned { version } => return Err(Problem::Version(version)),
    };
    // Were the number too low, the data would pass for a working copy and be deleted.
    match path.join(generation.to_string()).is_dir() {
        true => Ok(generation),
        false => Err(Problem::damaged(format!("the data that {MARKER} names is missing"))),
    }
}

fn write_marker(path: &Path, handle: &File, generation: u64) -> io::Result<()> {
    let mut file = File::create(path.join(NEXT_MARKER))?;
    file.write_all(&serde_json::to_vec(&Marker { version: VERSION, generation })?)?;
    file.sync_all()?;
    handle.sync_all()?;
    fs::rename(path.join(NEXT_MARKER), path.join(MARKER))?;
    handle.sync_all()
}

fn names_in(path: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    let is_immutable = from.ends_with("tables") || from.ends_with("blobs");
    for name in names_in(from)? {
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_tree(&from, &to)?;
        } else if !is_immutable || fs::hard_link(&from, &to).is_err() {
            fs::copy(&from, &to)?;
        }
    }
    Ok(())
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        names_in(path)?.iter().try_for_each(|name| sync_tree(&path.join(name)))?;
    }
    // The database is open, and may have just deleted the file.
    unless_missing(File::open(path).and_then(|file| file.sync_all()))
}

fn remove_tree(path: &Path) -> io::Result<()> {
    unless_missing(fs::remove_dir_all(path))
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
