use tidemill_api::{Fault, FaultKind};

use crate::log::{LogError, Origin, TopicPartition};

/// Why a job could not start or had to stop. Whatever it had committed stands.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The topology contradicts itself.
    #[error("the topology is invalid: {0}")]
    Topology(String),
    /// A topic that the job does not own is not there.
    #[error("the topic {0} does not exist")]
    MissingTopic(String),
    /// The settings, topics or stored state do not suit this job.
    #[error("{problem}")]
    Mismatch {
        /// What is wrong.
        problem: String,
        /// The way forward.
        help: String,
    },
    /// No record of an input decodes, so its format is taken to be set wrongly.
    #[error("none of the first {failures} records of {} decodes, so they are left unread; {first}: {fault}", first.topic)]
    WrongFormat {
        /// How many records were tried.
        failures: usize,
        /// The record that `fault` is about.
        first: Origin<String>,
        /// A typical failure.
        fault: Fault,
    },
    /// A record raised a fatal fault. The job stopped in front of it.
    #[error("{origin}: {fault}")]
    Record {
        /// The record.
        origin: Origin<String>,
        /// What it raised.
        fault: Fault,
    },
    /// A timer, a closing window or an answered call raised a fatal fault. The job stopped in front of it.
    #[error("{task}, between records: {fault}")]
    Wake {
        /// The task, by one of its inputs.
        task: TopicPartition,
        /// What it raised.
        fault: Fault,
    },
    /// A store could not be read or written.
    #[error("the store {store}: {fault}")]
    State {
        /// The name of the store.
        store: String,
        /// What its codec raised.
        fault: Fault,
    },
    /// The state directory cannot be used.
    #[error("{0}")]
    Disk(String),
    /// The copy of a changelog on disk is damaged, out of date or wrong. A running job rebuilds such a one.
    #[error("the local copy of {0}")]
    LocalCopy(String),
    /// A [`TopicWriter`](crate::TopicWriter) was given something that its topic cannot hold.
    #[error("{0}")]
    Unwritable(Fault),
    /// The log failed.
    #[error(transparent)]
    Log(#[from] LogError),
    /// A worker thread could not start, panicked, or did not stop in time.
    #[error("a worker {0}")]
    Worker(String),
}

impl Error {
    pub(crate) fn mismatch(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Mismatch { problem: problem.into(), help: help.into() }
    }

    /// A store's codec has failed outside any record. If that passes, it is waited out like an outage.
    pub(crate) fn of_store(name: &str, fault: Fault) -> Self {
        match fault.kind() {
            FaultKind::Passing => LogError::Unavailable(fault.to_string()).into(),
            _ => Self::State { store: name.to_owned(), fault },
        }
    }

    /// Whether going back to the last commit and trying again may help.
    pub(crate) fn passes(&self) -> bool {
        matches!(self, Self::Log(LogError::Unavailable(_) | LogError::Uncertain(_)) | Self::LocalCopy(_))
    }

    pub(crate) fn unless_passing(self) -> Result<(), Self> {
        if self.passes() { Ok(()) } else { Err(self) }
    }

    /// What the operator can do about it.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::MissingTopic(_) => {
                Some("check its name, or create it; a job creates only its internal topics")
            }
            Self::Disk(_) => {
                Some("make room, or choose another state directory; the changelogs hold all state")
            }
            Self::Mismatch { help, .. } => Some(help),
            Self::WrongFormat { fault, .. }
            | Self::Record { fault, .. }
            | Self::Wake { fault, .. }
            | Self::State { fault, .. }
            | Self::Unwritable(fault) => fault.help(),
            Self::Log(LogError::Fatal { help, .. }) => help.as_deref(),
            Self::Topology(_) | Self::LocalCopy(_) | Self::Log(_) | Self::Worker(_) => None,
        }
    }
}
