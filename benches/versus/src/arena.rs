//! One input topic, and the runs on it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sensors::generator::Generator;
use sensors::job;
use sensors_formats::{Codecs, Format};
use sensors_model::{SensorId, Timestamp};
use tidemill::log::{Log, TopicInfo};
use tidemill::{BoxError, Clock, Extent, KafkaLog, KafkaSettings, SystemClock, TopicReader, TopicWriter};

use crate::Options;
use crate::contender::{Assignment, Contender};
use crate::measure::{Figures, measure};

const START: Timestamp = Timestamp::constant(1_704_067_200, 0);

pub(crate) struct Arena<'a> {
    options: &'a Options,
    format: Format,
    log: KafkaLog,
    input: TopicInfo,
    runs: u32,
}

/// One sensor's decoded results: how many, and a hash that depends on their order.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    pub(crate) results: u64,
    hash: u64,
}

impl<'a> Arena<'a> {
    pub(crate) fn fill(options: &'a Options, format: Format) -> Result<Self, BoxError> {
        let name = format!("versus-{}-{format}", std::process::id());
        let (log, input) = (connect(options, &name)?, TopicInfo::new(&name, options.partitions));
        log.create(std::slice::from_ref(&input))?;
        let mut writer =
            TopicWriter::open(&log, &job::readings(&name, Codecs::default().sensor_state(format)?))?;
        for state in Generator::new(1, options.sensors, START).take(options.readings.try_into()?) {
            writer.send(&Some(state.id.clone()), &Some(state), SystemClock.wall())?;
        }
        writer.flush()?;
        Ok(Self { options, format, log, input, runs: 0 })
    }

    /// Runs a contender as a new application, and returns its figures and its result topic.
    pub(crate) fn run(&mut self, contender: &Contender) -> Result<(Figures, TopicInfo), BoxError> {
        self.runs += 1;
        let application_id = &format!("{}-{}", self.input.name, self.runs);
        let output = TopicInfo::new(&format!("{application_id}-results"), self.options.partitions);
        self.log.create(std::slice::from_ref(&output))?;

        let (group, scratch) = (connect(self.options, application_id)?, tempfile::tempdir()?);
        let partitions: Vec<_> = self.input.all_partitions().collect();
        let committed = || {
            Ok(group.checkpoints(&partitions)?.into_iter().map(|at| at.map_or(0, |at| at.offset.0)).collect())
        };
        let (input, state_dir) = (&*self.input.name, scratch.path());
        let assignment =
            Assignment { application_id, input, output: &output.name, format: self.format, state_dir };
        let command = contender.command(self.options, &assignment);
        match measure(command, &scratch.path().join("output"), self.options.readings, committed) {
            Ok(figures) => Ok((figures, output)),
            Err(error) => self.discard(&output).and(Err(error)),
        }
    }

    pub(crate) fn digest(&self, results: &TopicInfo) -> Result<BTreeMap<SensorId, Digest>, BoxError> {
        let (topic, hasher) = (
            job::results(&results.name, Codecs::default().state_duration(self.format)?),
            BuildHasherDefault::<DefaultHasher>::new(),
        );
        let mut digests = std::collections::HashMap::<SensorId, Digest>::new();
        TopicReader::open(&self.log, topic.name(), Extent::Existing)?.for_each(|record| {
            let (id, lasted) = topic.decode(&record)?;
            let digest = digests.entry(id).or_default();
            *digest = Digest {
                results: digest.results + 1,
                hash: hasher.hash_one((digest.hash, record.partition, record.time, lasted)),
            };
            Ok::<_, BoxError>(())
        })?;
        Ok(digests.into_iter().collect())
    }

    /// Frees the disk space of a topic.
    pub(crate) fn discard(&self, topic: &TopicInfo) -> Result<(), BoxError> {
        let partitions: Vec<_> = topic.all_partitions().collect();
        let ends = self.log.offsets(&partitions)?.into_iter().map(|held| held.end);
        Ok(self.log.trim(&partitions.into_iter().zip(ends).collect::<Vec<_>>())?)
    }

    pub(crate) fn discard_input(self) -> Result<(), BoxError> {
        self.discard(&self.input)
    }
}

fn connect(options: &Options, application_id: &str) -> Result<KafkaLog, BoxError> {
    let (brokers, application_id) = (vec![options.brokers.clone()], application_id.to_owned());
    Ok(KafkaLog::connect(KafkaSettings { brokers, application_id, client: BTreeMap::new() })?)
}
