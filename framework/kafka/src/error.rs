//! Which of librdkafka's errors pass, and which stop the job.

use std::thread;
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use tidemill_engine::log::LogError;

/// The longest that one call waits. It is below `socket.timeout.ms`, so that no request outlives its call unnoticed.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// An error code and the fullest description at hand.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) reason: String,
}

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Self { code, reason: code.to_string() }
    }
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        match error {
            KafkaError::Transaction(error) => Self { code: error.code(), reason: error.string() },
            KafkaError::AdminOp(code) => code.into(),
            KafkaError::ClientCreation(reason) => Self { code: Code::InvalidArgument, reason },
            other => match other.rdkafka_error_code() {
                Some(code) => code.into(),
                None => Self { code: Code::Fail, reason: other.to_string() },
            },
        }
    }
}

impl Failure {
    /// The error of having failed to do `action`.
    pub(crate) fn during(self, action: &str) -> LogError {
        let problem = format!("cannot {action}: {}", self.reason);
        match self.passes() {
            true => LogError::Unavailable(problem),
            false => LogError::Fatal { problem, help: help(self.code).map(str::to_owned) },
        }
    }

    /// An error that is not listed stops the job: retrying an unknown one could hide lost data.
    pub(crate) fn passes(&self) -> bool {
        use Code::*;
        matches!(
            self.code,
            // The network.
            BrokerTransportFailure | AllBrokersDown | Resolve | NetworkException | SSL | BrokerDestroy
            | DestroyBroker | OperationTimedOut | MessageTimedOut | TimedOutQueue | RequestTimedOut
            // Brokers coming, going and catching up.
            | BrokerNotAvailable | LeaderNotAvailable | NotLeaderForPartition | ReplicaNotAvailable
            | NotEnoughReplicas | NotEnoughReplicasAfterAppend | KafkaStorageError | OffsetNotAvailable
            | FencedLeaderEpoch | UnknownLeaderEpoch | NotController | RebootstrapRequired | WaitCache
            | UnknownTopicOrPartition | UnknownTopicId | UnknownPartition | ThrottlingQuotaExceeded
            | WaitingForCoordinator | NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress
            // The group has moved on.
            | RebalanceInProgress | IllegalGeneration | UnknownMemberId | PollExceeded | AssignmentLost
            | UnstableOffsetCommit
            // The transaction or its producer is over, and a new one can take its place.
            | State | Outdated | Retry | PurgeQueue | PurgeInflight | ConcurrentTransactions | Fenced
            | ProducerFenced | InvalidProducerEpoch | InvalidTransactionalState | UnknownProducerId
            | InvalidProducerIdMapping | OutOfOrderSequenceNumber | TransactionCoordinatorFenced
            | TransactionAbortable | Inconsistent
        )
    }
}

fn help(code: Code) -> Option<&'static str> {
    use Code::*;
    Some(match code {
        Authentication | SaslAuthenticationFailed => "check the client's sasl.* settings",
        TopicAuthorizationFailed
        | GroupAuthorizationFailed
        | ClusterAuthorizationFailed
        | TransactionalIdAuthorizationFailed => "the user lacks an ACL for this",
        FencedInstanceId => "another instance runs with a copy of this state directory; give each its own",
        AutoOffsetReset | OffsetOutOfRange => {
            "records were deleted before the job had read them; the next start says how to go on"
        }
        _ => return None,
    })
}

/// Repeats `attempt`, which gets the time that is left, until it works, fails for good, or [`PATIENCE`] is spent.
pub(crate) fn patiently<T>(
    action: &str,
    mut attempt: impl FnMut(Duration) -> Result<T, Failure>,
) -> Result<T, LogError> {
    const PAUSE: Duration = Duration::from_millis(25);
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt(deadline.saturating_duration_since(Instant::now()).max(PAUSE)) {
            Err(failure) if failure.passes() && Instant::now() + 2 * PAUSE < deadline => thread::sleep(PAUSE),
            result => return result.map_err(|failure| failure.during(action)),
        }
    }
}
