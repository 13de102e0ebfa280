//! What an operator or another application does to the job's topics.

use futures_executor::block_on;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::{FromClientConfig, RDKafkaLogLevel};
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use tidemill::log::{Log, Offset, TopicInfo};

use crate::rig::{PARTITIONS, Rig};
use crate::running::{HANG, within};

impl Rig {
    /// A client that is not Tidemill's.
    pub(crate) fn client<T: FromClientConfig>(&self, settings: &[(&str, &str)]) -> T {
        let mut config: ClientConfig =
            settings.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        config.set("bootstrap.servers", &self.brokers).set_log_level(RDKafkaLogLevel::Emerg).create().unwrap()
    }

    /// Replaces all settings of a topic.
    pub(crate) fn configure(&self, topic: &str, key: &str, value: &str) {
        let (admin, options, resource) = (self.admin(), AdminOptions::new(), ResourceSpecifier::Topic(topic));
        let change = AlterConfig::new(ResourceSpecifier::Topic(topic)).set(key, value);
        block_on(admin.alter_configs([&change], &options)).unwrap().remove(0).unwrap();
        // The controller answers before the broker has heard.
        assert!(within(HANG, || {
            let config = block_on(admin.describe_configs([&resource], &options)).unwrap().remove(0).unwrap();
            config.get(key).unwrap().value.as_deref() == Some(value)
        }));
    }

    /// Deletes a topic and makes a new one of its name.
    pub(crate) fn replace(&self, topic: TopicInfo) {
        block_on(self.admin().delete_topics(&[&topic.name], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        assert!(within(HANG, || self.log.describe(&[&topic.name]).unwrap()[0].is_none()));
        self.log.create(&[topic]).unwrap();
    }

    /// Where each partition of a topic ends.
    pub(crate) fn ends(&self, topic: &str) -> Vec<Offset> {
        let partitions: Vec<_> = TopicInfo::new(topic, PARTITIONS).all_partitions().collect();
        self.log.offsets(&partitions).unwrap().into_iter().map(|held| held.end).collect()
    }

    /// Deletes all records of a topic, as its retention would.
    pub(crate) fn empty(&self, topic: &str) {
        let ends: Vec<_> = TopicInfo::new(topic, PARTITIONS).all_partitions().zip(self.ends(topic)).collect();
        self.log.trim(&ends).unwrap();
    }

    /// Opens a transaction with a record in each partition of the changelog, which no job could read.
    pub(crate) fn open_transaction_in_changelog(&self) -> OpenTransaction {
        let timeout = (5 * HANG).as_millis().to_string();
        let producer: ThreadedProducer<_> =
            self.client(&[("transactional.id", &self.id), ("transaction.timeout.ms", &timeout)]);
        producer.init_transactions(HANG).unwrap();
        producer.begin_transaction().unwrap();
        let topic = self.changelog().name;
        for partition in 0..PARTITIONS.cast_signed() {
            producer.send(BaseRecord::to(&topic).partition(partition).key("a").payload(&[0xff])).unwrap();
        }
        producer.flush(HANG).unwrap();
        OpenTransaction(producer)
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client(&[])
    }
}

pub(crate) struct OpenTransaction(ThreadedProducer<DefaultProducerContext>);

impl OpenTransaction {
    pub(crate) fn abort(self) {
        self.0.abort_transaction(HANG).unwrap();
    }
}
