use std::path::PathBuf;

use crate::{CommitPolicy, Error};

/// How a topology is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobSettings {
    /// Names the consumer group and prefixes the internal topics. Instances that share it share the work.
    pub application_id: String,
    /// Process what the inputs hold at the start, commit, and finish.
    pub stop_at_end: bool,
    /// Stop if no record of an input decodes, and do not turn them all into dead letters. On by default.
    pub check_formats: bool,
    /// Where the stores are kept. The job locks it. With none, they spill to a directory that is deleted afterwards.
    pub state_dir: Option<PathBuf>,
    /// The bytes that caches, uncommitted changes and the log's queues may take together.
    pub memory: usize,
    /// How many workers [`Job::run`](crate::Job::run) starts, if there are as many tasks. The default is one.
    pub workers: usize,
    /// Whether it also runs a [`Standby`](crate::Standby).
    pub standby: bool,
    /// Whether [`Table::to`](crate::Table::to) writes only the last update of each key in a commit. On by default.
    pub coalesce_updates: bool,
    /// When to commit.
    pub commit: CommitPolicy,
}

impl JobSettings {
    /// The default for [`JobSettings::memory`]. A job takes only what its state needs.
    pub const DEFAULT_MEMORY: usize = 1 << 30;

    /// The defaults.
    pub fn new(application_id: &str) -> Self {
        Self {
            application_id: application_id.to_owned(),
            stop_at_end: false,
            check_formats: true,
            state_dir: None,
            memory: Self::DEFAULT_MEMORY,
            workers: 1,
            standby: false,
            coalesce_updates: true,
            commit: CommitPolicy::default(),
        }
    }

    /// Refuses an application id that cannot be part of a topic's name.
    pub fn check(&self) -> Result<(), Error> {
        super::topics::check_name("application id", &self.application_id)
    }
}
