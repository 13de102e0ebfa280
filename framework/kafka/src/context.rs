//! Receives what librdkafka reports on the side: logs, errors, failed deliveries and rebalances.

use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Message, TopicPartitionList};
use tidemill_engine::log::{Partition, Rebalance, TopicPartition};

use crate::error::Failure;
use crate::ffi;

const WARNING_GAP: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Context {
    /// Whether outages are logged. One client per worker does that; the others would only repeat it.
    warns: bool,
    reports: Mutex<Reports>,
}

#[derive(Default)]
pub(crate) struct Reports {
    /// How many callbacks there have been. The wrapper's `poll` does not say whether it served one.
    pub(crate) events: u64,
    /// How many of them were errors.
    pub(crate) errors: u64,
    pub(crate) last_error: Option<Failure>,
    pub(crate) failed_delivery: Option<Failure>,
    pub(crate) rebalance: Option<Rebalance>,
    /// The member id at that rebalance.
    pub(crate) member_id: CString,
    /// Nobody is left to commit before a revoke, so it is acknowledged at once.
    pub(crate) closing: bool,
    last_warning: Option<Instant>,
}

impl Context {
    pub(crate) fn warning_of_outages() -> Self {
        Self { warns: true, ..Self::default() }
    }

    pub(crate) fn reports(&self) -> MutexGuard<'_, Reports> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.reports().events += 1;
        // What matters in a warning also arrives as an error. Debug lines come only if they were asked for,
        // but for a client's greeting, which is logged before its level is set.
        match level {
            RDKafkaLogLevel::Debug if facility != "INIT" => {
                tracing::info!(target: "librdkafka", "{facility}: {message}")
            }
            _ => tracing::debug!(target: "librdkafka", "{facility}: {message}"),
        }
    }

    fn stats_raw(&self, _: &[u8]) {
        self.reports().events += 1;
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let failure = Failure { reason: reason.to_owned(), ..error.into() };
        let mut reports = self.reports();
        reports.events += 1;
        reports.errors += 1;
        // It follows the errors that say why they are down.
        if failure.code == Code::AllBrokersDown && reports.last_error.is_some() {
            return;
        }
        if self.warns
            && failure.passes()
            && reports.last_warning.is_none_or(|time| time.elapsed() >= WARNING_GAP)
        {
            tracing::warn!("waiting for Kafka: {reason}");
            reports.last_warning = Some(Instant::now());
        }
        reports.last_error = Some(failure);
    }
}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let Err((error, message)) = result else { return };
        let mut reports = self.reports();
        let mut failure = Failure::from(error.clone());
        // One refused batch gets all others purged, and their reports may come first.
        if reports.failed_delivery.as_ref().is_none_or(|known| known.passes() && !failure.passes()) {
            failure.reason =
                format!("{} partition {}: {}", message.topic(), message.partition(), failure.reason);
            reports.failed_delivery = Some(failure);
        }
    }
}

impl ConsumerContext for Context {
    /// The group's consumer fetches nothing, so each change is acknowledged with an empty list. For a revoke
    /// that waits until the worker has committed, and until then the group gives the partitions to nobody.
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        changed: &mut TopicPartitionList,
    ) {
        let convert = |element: &rdkafka::topic_partition_list::TopicPartitionListElem<'_>| TopicPartition {
            topic: element.topic().into(),
            partition: Partition(element.partition().unsigned_abs()),
        };
        let mut anchors: Vec<_> = changed.elements().iter().map(convert).collect();
        anchors.sort();
        let rebalance = match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => Rebalance::Assign(anchors),
            _ if consumer.assignment_lost() => Rebalance::Lost(anchors),
            _ => Rebalance::Revoke(anchors),
        };
        let closing = self.reports().closing;
        // Read before the acknowledgement, after which the consumer may join again.
        let member_id = if closing { CString::default() } else { ffi::member_id(consumer.client()) };
        let acknowledged = match rebalance {
            Rebalance::Assign(_) => consumer.incremental_assign(&TopicPartitionList::new()),
            _ if closing => consumer.incremental_unassign(&TopicPartitionList::new()),
            _ => Ok(()),
        };
        let mut reports = self.reports();
        reports.events += 1;
        (reports.rebalance, reports.member_id) = (Some(rebalance), member_id);
        if let Err(error) = acknowledged {
            // Only a consumer that has failed for good refuses this, and it says so in an event of its own.
            tracing::debug!("cannot acknowledge a rebalance: {error}");
        }
    }
}
