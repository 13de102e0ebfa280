//! One application id on an input: its group, its topics and its state directory.

use std::thread;
use std::time::{Duration, Instant};

use sensors::job::Results;
use sensors_formats::Codecs;
use tempfile::TempDir;
use tidemill::log::{Log, TopicInfo};
use tidemill::{BoxError, Extent, KafkaLog, TopicReader};

use crate::cluster::{Cluster, connect_as, partitions_of};
use crate::contender::{Assignment, Contender, Work};
use crate::digest::Digest;
use crate::input::Input;
use crate::job::Job;

const LONGEST_SESSION: Duration = Duration::from_secs(60);

pub(crate) struct Application<'a> {
    cluster: &'a Cluster,
    work: Work,
    pub(crate) inputs: Vec<TopicInfo>,
    /// Its name is the application id too, and so the prefix of the internal topics.
    pub(crate) output: TopicInfo,
    group: KafkaLog,
    state_dir: TempDir,
}

impl<'a> Application<'a> {
    /// The sensor job on these readings.
    pub(crate) fn create(input: &Input<'a>) -> Result<Self, BoxError> {
        Self::doing(Work::Sensors { input: input.topic.clone(), format: input.format }, input.cluster)
    }

    /// A shop job gets empty input topics of its own.
    pub(crate) fn doing(work: Work, cluster: &'a Cluster) -> Result<Self, BoxError> {
        let output = cluster.create_topic("results")?;
        let inputs = match &work {
            Work::Sensors { input, .. } => vec![input.clone()],
            Work::Shop(job) => {
                let names = job.sources().iter().map(|source| source.topic(&output.name));
                names.map(|name| TopicInfo::new(&name, output.partitions)).collect()
            }
        };
        cluster.log.create(&inputs)?;
        let group = connect_as(&cluster.options, &output.name)?;
        Ok(Self { cluster, work, inputs, output, group, state_dir: TempDir::new()? })
    }

    /// See [`Assignment::readings`].
    pub(crate) fn start(&self, contender: &Contender, readings: Option<u64>) -> Result<Job, BoxError> {
        let assignment = Assignment {
            application_id: &self.output.name,
            output: &self.output.name,
            state_dir: self.state_dir.path(),
            work: &self.work,
            readings,
        };
        Job::start(contender.command(&self.cluster.options, &assignment))
    }

    /// How many records of each input partition are committed, once no commit is under way.
    pub(crate) fn committed(&self) -> Result<Vec<u64>, BoxError> {
        self.committed_of(&self.inputs)
    }

    /// The same for any topics that it reads.
    pub(crate) fn committed_of(&self, topics: &[TopicInfo]) -> Result<Vec<u64>, BoxError> {
        let checkpoints = self.group.checkpoints(&partitions_of(topics))?;
        Ok(checkpoints.into_iter().map(|at| at.map_or(0, |at| at.offset.0)).collect())
    }

    pub(crate) fn wait_for_commit_of(&self, readings: u64, job: &Job) -> Result<(), BoxError> {
        let mut done = 0;
        while done < readings {
            let before = done;
            job.wait_until(&format!("a commit past {before} of {readings} readings"), || {
                done = self.committed()?.iter().sum();
                Ok(done > before)
            })?;
        }
        Ok(())
    }

    /// Whether the group has shared out the partitions.
    pub(crate) fn is_assigned(&self) -> Result<bool, BoxError> {
        self.cluster.group_is(&self.output.name, "Stable")
    }

    /// A member that has stopped without leaving stays until its session ends.
    pub(crate) fn wait_for_empty_group(&self) -> Result<(), BoxError> {
        let deadline = Instant::now() + LONGEST_SESSION;
        while !self.cluster.group_is(&self.output.name, "Empty")? {
            if Instant::now() > deadline {
                return Err(format!("the group {} still has members", self.output.name).into());
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    pub(crate) fn results(&self) -> Result<Results, BoxError> {
        let Work::Sensors { format, .. } = self.work else { return Err("it is not the sensor job".into()) };
        Ok(sensors::job::results(&self.output.name, Codecs::default().state_duration(format)?))
    }

    /// Of all the sensor job's results so far.
    pub(crate) fn digest(&self) -> Result<Digest, BoxError> {
        let (topic, mut digest) = (self.results()?, Digest::default());
        TopicReader::open(&self.cluster.log, topic.name(), Extent::Existing)?.for_each(|record| {
            digest.add(record.partition, (record.time, topic.decode(&record)?));
            Ok::<_, BoxError>(())
        })?;
        Ok(digest)
    }

    pub(crate) fn empty_state_dir(&mut self) -> Result<(), BoxError> {
        self.state_dir = TempDir::new()?;
        Ok(())
    }

    /// Frees the disk of its results, changelog and state.
    pub(crate) fn discard(self) -> Result<(), BoxError> {
        self.cluster.delete_topics(&self.output.name)
    }
}
