use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{BoxError, Fault, KafkaLog, KafkaSettings};

pub(super) const APPLICATION_ID: &str = "application_id";
pub(super) const INHERITED_CLIENT: &str = "inherited_client";

/// The flags of a command that talks to Kafka.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Kafka")]
pub struct ClusterArgs {
    /// Brokers to start from
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',', default_value = "127.0.0.1:9092")]
    brokers: Vec<String>,

    /// Names the consumer group and prefixes the internal topics
    #[arg(long, value_name = "ID", required = false)]
    pub application_id: String,

    /// A librdkafka setting; may be repeated
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    client: Vec<String>,

    /// Those from the file and the environment, which `-X` adds to and does not replace.
    #[arg(long, hide = true)]
    inherited_client: Vec<String>,
}

impl ClusterArgs {
    /// Connects to the cluster.
    pub fn connect(&self) -> Result<Arc<KafkaLog>, BoxError> {
        let mut client = BTreeMap::new();
        for setting in self.inherited_client.iter().chain(&self.client) {
            // The setting is not shown: it may be a secret whose key was left out.
            let malformed =
                || Fault::fatal("a client setting has no '='").with_help("write it as -X key=value");
            let (key, value) = setting.split_once('=').ok_or_else(malformed)?;
            client.insert(key.trim().to_owned(), value.to_owned());
        }
        let (brokers, application_id) = (self.brokers.clone(), self.application_id.clone());
        Ok(Arc::new(KafkaLog::connect(KafkaSettings { brokers, application_id, client })?))
    }
}
