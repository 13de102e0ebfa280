//! A worker's place in the consumer group.

use std::ffi::CString;
use std::time::{Duration, Instant};

use rdkafka::consumer::{Consumer as _, ConsumerGroupMetadata};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{LogError, Rebalance, TopicPartition};

use crate::census::Census;
use crate::consumer::Consumer;
use crate::context::Context;
use crate::error::Failure;
use crate::ffi;

const CONNECT_PATIENCE: Duration = Duration::from_secs(1);
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Seat {
    group: Consumer,
    config: ClientConfig,
    anchors: Vec<String>,
    census: Census,
    owned: Vec<TopicPartition>,
    /// The member id under which those were assigned.
    owner: CString,
    /// The consumer has another id by now, so others may have had those partitions meanwhile.
    superseded: bool,
    /// The worker has been told of a revoke that the group has not been told is done.
    releasing: bool,
    /// The group has given no assignment since the seat was taken or its session ended.
    rejoining: bool,
}

impl Seat {
    pub(crate) fn take(config: ClientConfig, anchors: Vec<String>, census: Census) -> Result<Self, LogError> {
        let mut group = Consumer::new(&config, Context::default())?;
        group.unpark_this_thread_on_events();
        ffi::connect(group.client(), CONNECT_PATIENCE);
        let subscribed = group.subscribe(&anchors.iter().map(String::as_str).collect::<Vec<_>>());
        subscribed.map_err(|error| Failure::from(error).during("join the group"))?;
        Ok(Self {
            group,
            config,
            anchors,
            census,
            owned: Vec::new(),
            owner: CString::default(),
            superseded: false,
            releasing: false,
            rejoining: true,
        })
    }

    fn start_over(&mut self, lost: Vec<TopicPartition>) -> Result<Option<Rebalance>, LogError> {
        *self = Self::take(self.config.clone(), self.anchors.clone(), self.census.anew())?;
        Ok((!lost.is_empty()).then_some(Rebalance::Lost(lost)))
    }

    pub(crate) fn poll(&mut self) -> Result<Option<Rebalance>, LogError> {
        match self.next_rebalance() {
            // Across an outage a static member's old and new requests can cross, or a new coordinator may know
            // only its earlier id. A true twin is still found out: it fences the new seat once that has its assignment.
            Err(failure) if failure.code == Code::FencedInstanceId && self.saw_outage() => {
                tracing::info!("joining the group again after an outage");
                self.start_over(self.owned.clone())
            }
            // Expelled during a rebalance, librdkafka joins again under a new id and reports no loss.
            Ok(None) if self.superseded && !self.owned.is_empty() => self.start_over(self.owned.clone()),
            // librdkafka has no call that asks for a rebalance, but leaving starts one.
            Ok(None) if self.census.finds_orphans(&self.group) => {
                tracing::warn!("joining the group again, because it has left partitions without an owner");
                let lost = self.owned.clone();
                self.leave();
                self.start_over(lost)
            }
            polled => polled.map_err(|failure| failure.during("take part in the group")),
        }
    }

    /// The member's standing, by which the broker refuses the commit of one that has been replaced.
    pub(crate) fn standing(&mut self) -> Result<ConsumerGroupMetadata, LogError> {
        let metadata = self.group.group_metadata();
        // The broker checks neither which partitions a member owns, nor a commit that has no generation.
        // Looking after the copy is taken is enough, because an id that is gone does not come back.
        self.superseded |= self.owner.is_empty() || ffi::member_id(self.group.client()) != self.owner;
        let is_member =
            !self.superseded && !self.group.assignment_lost() && ffi::generation(&self.group) >= 0;
        let metadata = metadata.filter(|_| is_member);
        metadata.ok_or_else(|| LogError::Unavailable("this worker has lost its place in the group".into()))
    }

    /// A static member that merely closes stays in the group until its session ends. One that unsubscribes leaves.
    pub(crate) fn leave(&mut self) {
        self.group.unsubscribe();
        let deadline = Instant::now() + LEAVE_PATIENCE;
        while self.next_rebalance().is_ok()
            && (!self.owned.is_empty() || self.releasing)
            && Instant::now() < deadline
        {
            std::thread::park_timeout(Duration::from_millis(5));
        }
    }

    fn saw_outage(&self) -> bool {
        // The fencing itself is one error.
        self.rejoining || self.group.context().reports().errors > 1
    }

    fn next_rebalance(&mut self) -> Result<Option<Rebalance>, Failure> {
        loop {
            self.release()?;
            self.group.serve_events()?;
            let Some(rebalance) = self.group.context().reports().rebalance.take() else { return Ok(None) };
            let (Rebalance::Assign(anchors) | Rebalance::Revoke(anchors) | Rebalance::Lost(anchors)) =
                &rebalance;
            self.releasing = !matches!(rebalance, Rebalance::Assign(_));
            self.rejoining = matches!(rebalance, Rebalance::Lost(_));
            if self.releasing {
                self.owned.retain(|anchor| !anchors.contains(anchor));
            } else {
                if self.owned.is_empty() {
                    (self.owner, self.superseded) = (self.group.context().reports().member_id.clone(), false);
                }
                self.owned.extend_from_slice(anchors);
                self.owned.sort();
            }
            if !anchors.is_empty() {
                return Ok(Some(rebalance));
            }
        }
    }

    fn release(&mut self) -> Result<(), Failure> {
        if std::mem::take(&mut self.releasing) {
            self.group.incremental_unassign(&TopicPartitionList::new())?;
        }
        Ok(())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        // Closing waits for an open revoke.
        if let Err(failure) = self.release() {
            tracing::debug!("cannot release partitions: {}", failure.reason);
        }
    }
}
