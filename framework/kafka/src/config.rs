//! The settings of each kind of client.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rdkafka::config::{ClientConfig, RDKafkaLogLevel};
use rdkafka::error::KafkaError;
use tidemill_engine::log::{LogError, TopicInfo};

/// Where the cluster is, and who is connecting.
#[derive(Clone)]
pub struct KafkaSettings {
    /// Brokers to start from, as `host:port`.
    pub brokers: Vec<String>,
    /// The consumer group, and the prefix of transactional ids.
    pub application_id: String,
    /// librdkafka properties for every client. They override the tuning, but not what the guarantee rests on.
    pub client: BTreeMap<String, String>,
}

/// Leaves out the properties' values, which may be secrets.
impl fmt::Debug for KafkaSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaSettings")
            .field("brokers", &self.brokers)
            .field("application_id", &self.application_id)
            .field("client", &self.client.keys())
            .finish()
    }
}

/// What exactly-once rests on, for consumers and for producers.
const CONSUMER_RULES: [(&str, &str); 8] = [
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("group.protocol", "classic"),
    ("isolation.level", "read_committed"),
    ("partition.assignment.strategy", "cooperative-sticky"),
];
const PRODUCER_RULES: [(&str, &str); 4] = [
    ("acks", "all"),
    ("allow.auto.create.topics", "false"),
    ("delivery.report.only.error", "true"),
    ("enable.idempotence", "true"),
];

/// Properties that have no right value for users to give, and what takes their place.
const DERIVED: [(&str, &str); 5] = [
    ("bootstrap.servers", "the brokers are a setting of their own"),
    ("group.id", "it is the application id"),
    ("group.instance.id", "it is kept in the state directory"),
    ("partitioner", "keys are always placed as Java's partitioner places them"),
    ("transactional.id", "it is kept in the state directory"),
];

/// librdkafka's other names for properties that are set here. Given both, it would take either.
const ALIASES: [(&str, &str); 5] = [
    ("auto.commit.enable", "enable.auto.commit"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("request.required.acks", "acks"),
];

/// The most that one reader keeps fetched ahead, over all its partitions, and that one producer queues.
/// More memory than this makes neither faster.
const READ_AHEAD_RECORDS: usize = 20_000;
const FETCH_BYTES: usize = 2 << 20;
const QUEUED_RECORDS: usize = 100_000;
const CLIENT_MEMORY: usize = 32 << 20;

/// What librdkafka takes for a record besides its bytes.
const FETCHED_RECORD_OVERHEAD: usize = 320;
const QUEUED_RECORD_OVERHEAD: usize = 160;

const MAX_BATCH_BYTES: usize = 1_000_000;

impl KafkaSettings {
    pub(crate) fn check(&self) -> Result<(), LogError> {
        let refuse = |key: &str, why: &str| LogError::Fatal {
            problem: format!("the client setting {key} is refused: {why}"),
            help: Some("librdkafka's CONFIGURATION.md lists the settings and their values".into()),
        };
        if self.brokers.iter().all(|broker| broker.trim().is_empty()) {
            return Err(LogError::fatal("no broker is given"));
        }
        for (key, value) in self.overrides() {
            if let Some((_, why)) = DERIVED.iter().find(|(name, _)| *name == key) {
                return Err(LogError::fatal(format!("the client setting {key} is refused: {why}")));
            }
            let mut rules = CONSUMER_RULES.iter().chain(&PRODUCER_RULES);
            if let Some((_, required)) = rules.find(|(name, required)| *name == key && *required != value) {
                return Err(LogError::fatal(format!(
                    "the client setting {key} is refused: exactly-once needs it to be {required}"
                )));
            }
            match ClientConfig::new().set(key, value).create_native_config() {
                Ok(_) => {}
                // The error's own text would show the value.
                Err(KafkaError::ClientConfig(_, why, ..)) => return Err(refuse(key, &why)),
                Err(_) => return Err(refuse(key, "it holds a zero byte")),
            }
        }
        Ok(())
    }

    fn overrides(&self) -> impl Iterator<Item = (&str, &str)> {
        self.client.iter().map(|(key, value)| {
            // librdkafka takes a topic property with or without this prefix.
            let key = key
                .strip_prefix("topic.")
                .filter(|rest| !rest.starts_with("metadata.") && *rest != "blacklist")
                .unwrap_or(key);
            (ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name), value.as_str())
        })
    }

    fn client(&self, tuning: &[(&str, &str)], rules: &[(&str, &str)]) -> ClientConfig {
        let common = [
            ("client.id", self.application_id.as_str()),
            // Each commit is followed at once by a transaction that the broker is not ready for.
            ("retry.backoff.ms", "2"),
            ("reconnect.backoff.max.ms", "1000"),
        ];
        let mut config = ClientConfig::new();
        for (key, value) in
            common.iter().chain(tuning).copied().chain(self.overrides()).chain(rules.iter().copied())
        {
            config.set(key, value);
        }
        let debugging = self.client.contains_key("debug");
        config.set_log_level(if debugging { RDKafkaLogLevel::Debug } else { RDKafkaLogLevel::Warning });
        config.set("bootstrap.servers", self.brokers.join(","));
        config
    }

    /// Nobody serves the admin client's log queue, so it must stay empty.
    pub(crate) fn admin(&self) -> ClientConfig {
        let mut config = self.client(&[], &[("allow.auto.create.topics", "false")]);
        config.remove("debug").set_log_level(RDKafkaLogLevel::Emerg);
        config
    }

    pub(crate) fn consumer(&self, tuning: &[(&str, &str)]) -> ClientConfig {
        let mut config = self.client(tuning, &CONSUMER_RULES);
        config.set("group.id", &self.application_id);
        config
    }

    pub(crate) fn member(&self, name: &str) -> ClientConfig {
        // A session outlasts a transaction, so a dead worker's is over when its tasks move.
        let mut config = self.consumer(&[("session.timeout.ms", "15000"), ("heartbeat.interval.ms", "500")]);
        config.set("group.instance.id", name);
        config
    }

    pub(crate) fn reader(&self, partitions: usize, memory: usize, wait: Duration) -> ClientConfig {
        let memory = memory.min(CLIENT_MEMORY);
        // A fetch lands whole on a queue that is almost full, and small records take several times their size.
        let fetch_bytes = FETCH_BYTES.min(memory / 8);
        let (records, kbytes) =
            (READ_AHEAD_RECORDS.min(memory / 2 / FETCHED_RECORD_OVERHEAD), (memory / 2) >> 10);
        // librdkafka's limits are per partition.
        let share = |total: usize, least: usize, most: usize| {
            (total / partitions.max(1)).clamp(least, most).to_string()
        };
        self.consumer(&[
            ("check.crcs", "true"),
            // The default of a second would starve a task that empties its queue in milliseconds.
            ("fetch.queue.backoff.ms", "5"),
            ("fetch.wait.max.ms", &wait.as_millis().to_string()),
            ("max.partition.fetch.bytes", &share(fetch_bytes, 64 << 10, 1 << 20)),
            ("queued.min.messages", &share(records, 500, READ_AHEAD_RECORDS)),
            ("queued.max.messages.kbytes", &share(kbytes, 256, CLIENT_MEMORY >> 10)),
            // Left unset, this would shrink to one partition's queue.
            ("fetch.max.bytes", "52428800"),
        ])
    }

    pub(crate) fn writer(&self, topics: &[TopicInfo]) -> ClientConfig {
        self.producer(topics, CLIENT_MEMORY, ("message.timeout.ms", "30000"))
    }

    pub(crate) fn transactional(&self, name: &str, topics: &[TopicInfo], memory: usize) -> ClientConfig {
        // A dead worker's transaction holds up every reader of its output for this long.
        let mut config = self.producer(topics, memory, ("transaction.timeout.ms", "10000"));
        // The lines of this context show whether the end of a transaction was asked for twice.
        let debug = self.client.get("debug").map_or("eos".into(), |asked| format!("{asked},eos"));
        config.set("debug", debug);
        config.set("transactional.id", format!("{}-{name}", self.application_id));
        config
    }

    fn producer(&self, topics: &[TopicInfo], memory: usize, timeout: (&str, &str)) -> ClientConfig {
        let half = memory.min(CLIENT_MEMORY) / 2;
        let limits = || topics.iter().map(|topic| topic.max_record_bytes);
        let largest_record = limits().fold(MAX_BATCH_BYTES, usize::max).min(1_000_000_000);
        let tuning = [
            timeout,
            ("linger.ms", "10"),
            // A topic's limit applies to whole batches, and librdkafka does not split one that is refused.
            ("batch.size", &limits().fold(MAX_BATCH_BYTES, usize::min).max(1).to_string()),
            ("message.max.bytes", &largest_record.to_string()),
            (
                "queue.buffering.max.messages",
                &(half / QUEUED_RECORD_OVERHEAD).clamp(1, QUEUED_RECORDS).to_string(),
            ),
            ("queue.buffering.max.kbytes", &half.max(largest_record).div_ceil(1024).to_string()),
        ];
        self.client(&tuning, &PRODUCER_RULES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(key: &str, value: &str) -> KafkaSettings {
        let client = [(key.to_owned(), value.to_owned())].into();
        KafkaSettings { brokers: vec!["127.0.0.1:1".into()], application_id: "app".into(), client }
    }

    #[test]
    fn a_setting_that_would_break_the_guarantee_is_refused_under_any_of_its_names() {
        for (key, value) in [
            ("isolation.level", "read_uncommitted"),
            ("acks", "1"),
            ("topic.request.required.acks", "1"),
            ("auto.commit.enable", "true"),
            ("transactional.id", "mine"),
        ] {
            assert!(with(key, value).check().unwrap_err().to_string().contains("is refused"), "{key}");
        }
        with("acks", "all").check().unwrap();
        with("topic.metadata.refresh.interval.ms", "1000").check().unwrap();
    }

    #[test]
    fn tuning_gives_way_to_the_users_settings() {
        assert_eq!(with("queue.buffering.max.ms", "50").writer(&[]).get("linger.ms"), Some("50"));
    }

    #[test]
    fn the_value_of_a_misspelt_secret_is_not_shown() {
        let settings = with("sasl.pasword", "hunter2");
        let shown = format!("{} {settings:?}", settings.check().unwrap_err());
        assert!(shown.contains("sasl.pasword") && !shown.contains("hunter2"), "{shown}");
    }

    #[test]
    fn tls_and_every_compression_are_built_in() {
        let features = ClientConfig::new().create_native_config().unwrap().get("builtin.features").unwrap();
        for feature in ["ssl", "sasl_scram", "gzip", "snappy", "lz4", "zstd"] {
            assert!(features.split(',').any(|built| built.trim_end_matches('\0') == feature), "{features}");
        }
    }
}
