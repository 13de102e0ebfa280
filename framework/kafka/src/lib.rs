//! Tidemill's [`Log`] on Apache Kafka, through librdkafka.
//!
//! A worker has three kinds of client. One consumer only holds its seat in the group and fetches nothing.
//! Another only fetches, inputs and changelogs alike, and knows no group: so a rebalance neither pauses
//! nor discards what is being read, and a task's partitions need not be known to the assignor.
//! The third is the transactional producer.

mod admin;
mod census;
mod config;
mod consumer;
mod context;
mod error;
mod fetch;
mod ffi;
mod member;
mod offsets;
mod producer;
mod reader;
mod seat;
mod transaction;

use std::ops::Range;

use tidemill_engine::log::{
    Applicant, Checkpoint, Log, LogError, Member, Offset, Reader, TopicInfo, TopicPartition, Writer,
};

use crate::admin::Admin;
pub use crate::config::KafkaSettings;
use crate::member::KafkaMember;
use crate::offsets::Offsets;
use crate::producer::Producer;
use crate::reader::KafkaReader;

/// One application's connection to a Kafka cluster.
pub struct KafkaLog {
    settings: KafkaSettings,
    admin: Admin,
    offsets: Offsets,
}

impl KafkaLog {
    /// Checks the settings, and that a broker answers within ten seconds.
    pub fn connect(settings: KafkaSettings) -> Result<Self, LogError> {
        settings.check()?;
        let offsets = Offsets::connect(&settings)?;
        Ok(Self { admin: Admin::new(&settings)?, offsets, settings })
    }
}

impl Log for KafkaLog {
    fn describe(&self, topics: &[&str]) -> Result<Vec<Option<TopicInfo>>, LogError> {
        self.admin.describe(topics)
    }

    fn create(&self, topics: &[TopicInfo]) -> Result<(), LogError> {
        self.admin.create(topics)
    }

    fn offsets(&self, partitions: &[TopicPartition]) -> Result<Vec<Range<Offset>>, LogError> {
        self.offsets.held(partitions)
    }

    fn checkpoints(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<Checkpoint>>, LogError> {
        self.offsets.committed(partitions)
    }

    fn trim(&self, before: &[(TopicPartition, Offset)]) -> Result<(), LogError> {
        self.admin.trim(before)
    }

    fn reader(&self, partitions: usize, memory: usize) -> Result<Box<dyn Reader>, LogError> {
        Ok(Box::new(KafkaReader::new(&self.settings, partitions, memory)?))
    }

    fn writer(&self, topics: &[TopicInfo]) -> Result<Box<dyn Writer>, LogError> {
        Ok(Box::new(Producer::new(&self.settings.writer(topics), topics)?))
    }

    fn has_members(&self) -> Result<bool, LogError> {
        self.offsets.has_members(&self.settings.application_id)
    }

    fn join(&self, applicant: &Applicant<'_>) -> Result<Box<dyn Member>, LogError> {
        Ok(Box::new(KafkaMember::join(&self.settings, applicant)?))
    }
}
