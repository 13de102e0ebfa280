use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer as _;
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{LogError, Offset, TopicPartition};

use crate::consumer::{Consumer, kafka_offset, partition_list};
use crate::context::Context;
use crate::error::Failure;
use crate::ffi::PartitionQueue;

/// librdkafka looks for the leaders of a new topic when a timer fires, once in this time.
const LEADER_SCAN: Duration = Duration::from_secs(1);
const LEADER_PATIENCE: Duration = Duration::from_millis(100);

/// A consumer in no group.
pub(crate) struct Fetcher {
    pub(crate) consumer: Rc<Consumer>,
    /// When it last asked for each topic's leaders.
    asked: RefCell<HashMap<Arc<str>, Instant>>,
}

/// One partition's assignment to a fetcher.
pub(crate) struct Fetch {
    pub(crate) consumer: Rc<Consumer>,
    pub(crate) queue: PartitionQueue,
    assignment: TopicPartitionList,
}

impl Fetcher {
    pub(crate) fn new(config: &ClientConfig) -> Result<Self, LogError> {
        let consumer = Rc::new(Consumer::new(config, Context::warning_of_outages())?);
        Ok(Self { consumer, asked: RefCell::default() })
    }

    pub(crate) fn fetch(&self, at: &TopicPartition, from: Offset) -> Result<Fetch, LogError> {
        let start = || {
            // The queue is split off first, or the first records would land on the main queue.
            let queue = PartitionQueue::split(self.consumer.clone(), at)?;
            self.find_leaders(&at.topic);
            let assignment = partition_list([(at, kafka_offset(from))])?;
            self.consumer.incremental_assign(&assignment)?;
            Ok(Fetch { consumer: self.consumer.clone(), queue, assignment })
        };
        start().map_err(|failure: Failure| failure.during(&format!("read {at}")))
    }

    /// If this fails, the timer makes up for it.
    fn find_leaders(&self, topic: &Arc<str>) {
        let mut asked = self.asked.borrow_mut();
        if asked.get(topic).is_none_or(|time| time.elapsed() >= LEADER_SCAN) {
            drop(self.consumer.fetch_metadata(Some(topic), LEADER_PATIENCE));
            asked.insert(topic.clone(), Instant::now());
        }
    }
}

impl Drop for Fetch {
    /// Unassigning outdates what is still queued, so a later fetch of this partition does not see it.
    fn drop(&mut self) {
        if let Err(error) = self.consumer.incremental_unassign(&self.assignment) {
            tracing::debug!("cannot stop reading: {error}");
        }
    }
}
