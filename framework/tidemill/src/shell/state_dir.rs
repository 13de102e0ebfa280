use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Fault;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Identity {
    version: u32,
    instance: Uuid,
}

/// An application's directory on this machine, locked for as long as this lives.
///
/// The group and transactional ids derive from the instance id in it. With the same ids, a restart takes
/// over from a crashed process at once, and does not wait for its session and transaction to time out.
pub(super) struct StateDir {
    path: PathBuf,
    instance: String,
    _lock: File,
}

impl StateDir {
    pub(super) fn open(root: &Path, application_id: &str) -> Result<Self, Fault> {
        let dir = root.join(application_id);
        let unusable = |error: io::Error| {
            Fault::fatal(error)
                .at(format!("cannot use the state directory {}", dir.display()))
                .with_help("choose another with --state-dir")
        };
        fs::create_dir_all(&dir).map_err(unusable)?;
        let lock = File::create(dir.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => unusable(error),
            TryLockError::WouldBlock => {
                Fault::fatal(format!("another process is using the state directory {}", dir.display()))
                    .with_help("give each instance its own --state-dir")
            }
        })?;

        let path = dir.join("instance.json");
        let identity = match fs::read(&path) {
            Ok(json) => parse(&json).map_err(|fault| fault.at(path.display().to_string()))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => create(&path).map_err(unusable)?,
            Err(error) => return Err(unusable(error)),
        };
        Ok(Self { path: dir, instance: identity.instance.to_string(), _lock: lock })
    }

    pub(super) fn stores(&self) -> PathBuf {
        self.path.join("stores")
    }

    pub(super) fn instance(&self) -> &str {
        &self.instance
    }
}

fn parse(json: &[u8]) -> Result<Identity, Fault> {
    let damaged =
        |error| Fault::fatal(error).with_help("delete the file; the instance then joins as a new one");
    match serde_json::from_slice(json).map_err(damaged)? {
        identity @ Identity { version: VERSION, .. } => Ok(identity),
        Identity { version, .. } => {
            Err(Fault::fatal(format!("it has version {version}, and this build reads {VERSION}"))
                .with_help("run the release that wrote it, or a later one"))
        }
    }
}

fn create(path: &Path) -> io::Result<Identity> {
    let (identity, draft) =
        (Identity { version: VERSION, instance: Uuid::new_v4() }, path.with_extension("tmp"));
    let mut file = File::create(&draft)?;
    file.write_all(&serde_json::to_vec(&identity)?)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    Ok(identity)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_keeps_its_id_and_excludes_others_while_it_runs() {
        let root = tempfile::tempdir().unwrap();
        let first = StateDir::open(root.path(), "app").unwrap();
        let id = first.instance().to_owned();
        assert!(StateDir::open(root.path(), "app").err().unwrap().to_string().contains("another process"));
        assert_ne!(StateDir::open(root.path(), "other").unwrap().instance(), id);
        drop(first);
        assert_eq!(StateDir::open(root.path(), "app").unwrap().instance(), id);
    }

    #[test]
    fn version_1_is_read_and_a_later_one_is_refused() {
        let json =
            |version| format!(r#"{{"version":{version},"instance":"67e55044-10b1-426f-9247-bb680e5fe0c8"}}"#);
        assert_eq!(
            parse(json(1).as_bytes()).unwrap().instance.to_string(),
            "67e55044-10b1-426f-9247-bb680e5fe0c8"
        );
        assert!(parse(json(2).as_bytes()).err().unwrap().to_string().contains("version 2"));
    }
}
