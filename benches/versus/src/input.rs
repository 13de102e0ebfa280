//! A topic of readings.

use sensors_formats::{Codecs, Format};
use sensors_model::{SensorId, SensorState};
use tidemill::log::{RecordTime, TopicInfo};
use tidemill::{BoxError, TopicWriter};

use crate::cluster::Cluster;

const READINGS_PER_MILLISECOND: u64 = 1000;

pub(crate) struct Input<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) topic: TopicInfo,
    pub(crate) format: Format,
    /// How many it holds.
    pub(crate) readings: u64,
    writer: TopicWriter<Option<SensorId>, Option<SensorState>>,
}

impl<'a> Input<'a> {
    pub(crate) fn create(cluster: &'a Cluster, format: Format) -> Result<Self, BoxError> {
        let topic = cluster.create_topic("readings")?;
        let typed = sensors::job::readings(&topic.name, Codecs::default().sensor_state(format)?);
        Ok(Self { cluster, topic, format, readings: 0, writer: TopicWriter::open(&cluster.log, &typed)? })
    }

    /// Returns once they are stored.
    pub(crate) fn append(&mut self, readings: impl Iterator<Item = SensorState>) -> Result<(), BoxError> {
        for state in readings {
            let time = self.cluster.epoch.0 + (self.readings / READINGS_PER_MILLISECOND).cast_signed();
            self.writer.send(&Some(state.id.clone()), &Some(state), RecordTime(time))?;
            self.readings += 1;
        }
        Ok(self.writer.flush()?)
    }

    /// How many readings each partition holds.
    pub(crate) fn ends(&self) -> Result<Vec<u64>, BoxError> {
        self.cluster.ends(std::slice::from_ref(&self.topic))
    }

    pub(crate) fn discard(self) -> Result<(), BoxError> {
        drop(self.writer);
        self.cluster.delete_topics(&self.topic.name)
    }
}
