//! Output to topics that are named by the records, and what a worker knows of those topics.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tidemill_api::Fault;

use crate::job::{Job, check_name};
use crate::log::{Batch, LogError, Member, Record, RecordTime, TopicInfo};
use crate::topology::TopicKind;

/// The names come from the input, so there may be any number of them.
const MAX_NAMES: usize = 10_000;

/// After this a topic is described again, for it may have gained partitions.
const REFRESH: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Routes {
    /// With the time at which each was described.
    known: HashMap<Arc<str>, (Rc<TopicInfo>, RecordTime)>,
    /// Until the end of the transaction.
    missing: HashSet<Box<str>>,
    /// One batch for all, so that memory does not grow with the number of topics.
    records: Batch,
    destinations: Vec<Rc<TopicInfo>>,
}

impl Routes {
    /// What a topic is like. One that does not exist, or that no record may go to, is a bad record.
    pub(crate) fn find(&mut self, job: &Job, name: &str, now: RecordTime) -> Result<Rc<TopicInfo>, Fault> {
        if let Some((topic, _)) =
            self.known.get(name).filter(|(_, described)| now.since(*described) < REFRESH)
        {
            return Ok(topic.clone());
        }
        admit_name(name, &job.settings.application_id)?;
        let found = match self.missing.contains(name) {
            true => None,
            false => job.log.describe(&[name]).map_err(fault_of)?.pop().flatten(),
        };
        let Some(mut topic) = found else {
            if self.missing.len() < MAX_NAMES {
                self.missing.insert(name.into());
            }
            return Err(Fault::bad_record(format!("the topic {name} does not exist"))
                .with_help("create it; a job does not"));
        };
        // The log's writer has been set up for the job's own topics.
        let largest = job.topics.iter().map(|topic| topic.max_record_bytes).max();
        topic.max_record_bytes = topic.max_record_bytes.min(largest.unwrap_or(usize::MAX));
        if self.known.len() >= MAX_NAMES {
            self.known.retain(|_, _| fastrand::u8(..8) > 0);
        }
        let topic = Rc::new(topic);
        self.known.insert(topic.name.clone(), (topic.clone(), now));
        Ok(topic)
    }

    pub(super) fn push(&mut self, topic: Rc<TopicInfo>, record: &Record<'_>) {
        self.records.push(record);
        self.destinations.push(topic);
    }

    pub(super) fn pop(&mut self) {
        self.records.pop();
        self.destinations.pop();
    }

    pub(super) fn send(&mut self, member: &mut dyn Member) -> Result<(), LogError> {
        let mut sorted: Vec<_> = self.destinations.iter().zip(self.records.iter()).collect();
        sorted.sort_by_key(|&(topic, _)| &topic.name);
        let mut batch = Batch::default();
        for together in sorted.chunk_by(|(a, _), (b, _)| a.name == b.name) {
            batch.clear();
            together.iter().for_each(|(_, record)| batch.push(record));
            let (topic, _) = together[0];
            member.add_output(topic)?;
            member.send(&topic.name, &batch)?;
        }
        self.records.clear();
        self.destinations.clear();
        Ok(())
    }

    pub(super) fn end_transaction(&mut self) {
        self.missing.clear();
    }
}

fn admit_name(name: &str, application_id: &str) -> Result<(), Fault> {
    check_name("topic name", name)
        .map_err(|error| Fault::bad_record(error.to_string()).with_help(error.help().unwrap_or_default()))?;
    match name.starts_with("__") || TopicKind::is_internal_name(name, application_id) {
        true => Err(Fault::bad_record(format!("{name} is the name of an internal topic"))),
        false => Ok(()),
    }
}

fn fault_of(error: LogError) -> Fault {
    match error {
        LogError::Fatal { problem, help } => help.into_iter().fold(Fault::fatal(problem), Fault::with_help),
        passing => Fault::passing(passing),
    }
}
