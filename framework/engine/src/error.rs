use tidemill_api::Fault;

use crate::log::{LogError, Origin};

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
    /// A store could not be read from its changelog or written to it.
    #[error("the store {store}: {fault}")]
    State {
        /// The name of the store.
        store: String,
        /// What its codec raised.
        fault: Fault,
    },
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

    /// What the operator can do about it.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::MissingTopic(_) => {
                Some("check its name, or create it; a job creates only its internal topics")
            }
            Self::Mismatch { help, .. } => Some(help),
            Self::WrongFormat { fault, .. }
            | Self::Record { fault, .. }
            | Self::State { fault, .. }
            | Self::Unwritable(fault) => fault.help(),
            Self::Log(LogError::Fatal { help, .. }) => help.as_deref(),
            Self::Topology(_) | Self::Log(_) | Self::Worker(_) => None,
        }
    }
}
