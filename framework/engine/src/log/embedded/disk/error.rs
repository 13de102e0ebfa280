use std::error::Error;
use std::path::Path;
use std::{io, iter};

use super::directory::VERSION;
use crate::log::LogError;

/// What is wrong with a log's directory.
#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("it is in use by another process")]
    Locked,
    #[error("the directory holds other files")]
    Foreign,
    #[error("it is in format version {0}, and this build reads version {VERSION}")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("an earlier write has failed; is the disk full?")]
    Poisoned,
    #[error("{0}")]
    Io(#[from] io::Error),
}

impl Problem {
    pub(super) fn damaged(what: impl Into<String>) -> Self {
        Self::Damaged(what.into())
    }

    pub(super) fn at(self, action: &str, path: &Path) -> LogError {
        let help = match self {
            Self::Locked => "wait for that process to end, or choose another directory",
            Self::Foreign => "choose a directory that is empty or does not exist",
            Self::Version(_) => "run the release that wrote it, or a later one",
            Self::Damaged(_) => "nothing was deleted; restore a backup, or start afresh in another directory",
            Self::Poisoned | Self::Io(_) => "check the free space and the permissions, and start again",
        };
        let problem = format!("cannot {action} the log in {}: {self}", path.display());
        LogError::Fatal { problem, help: Some(help.to_owned()) }
    }
}

impl From<fjall::Error> for Problem {
    fn from(error: fjall::Error) -> Self {
        use io::ErrorKind::{InvalidData, NotFound, UnexpectedEof};

        let mut causes = iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        match (&error, causes.find_map(|cause| cause.downcast_ref::<io::Error>())) {
            (fjall::Error::Poisoned, _) => Self::Poisoned,
            (_, Some(cause)) if matches!(cause.kind(), InvalidData | NotFound | UnexpectedEof) => {
                Self::Damaged(cause.to_string())
            }
            (_, Some(cause)) => Self::Io(io::Error::new(cause.kind(), cause.to_string())),
            (_, None) => Self::Damaged(format!("{error:?}")),
        }
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
