//! Finds out from the log how far the whole job has come.
//!
//! Each task commits its times with its offsets, so nothing needs to be sent along with the records, and a task that is
//! dead, restoring or behind is never mistaken for one that has nothing to send.

use std::sync::Arc;

use super::Job;
use super::flow::{Lane, upstream};
use super::note::{Note, Times};
use crate::log::{LogError, Offset, Partition, RecordTime, TopicInfo};
use crate::topology::SourceId;

/// A value for each partition of each source.
pub(crate) struct Grid<T>(Vec<Vec<T>>);

impl<T: Copy> Grid<T> {
    /// From the values for all partitions of one source after another.
    pub(super) fn new<'a>(
        sources: impl Iterator<Item = &'a TopicInfo>,
        mut values: impl Iterator<Item = T>,
    ) -> Self {
        Self(sources.map(|topic| values.by_ref().take(topic.partitions as usize).collect()).collect())
    }

    #[inline]
    pub(crate) fn at(&self, source: SourceId, partition: Partition) -> T {
        self.0[source.0][partition.0 as usize]
    }
}

/// The answers to three questions, in the order in which they were asked.
pub(crate) struct Sounding {
    /// No later than the first.
    time: RecordTime,
    ends: Arc<Grid<Offset>>,
    /// What is committed, unless nobody needs to know.
    progress: Option<Grid<(Offset, Times)>>,
    /// All that those commits have written is in front of these.
    pub(crate) later_ends: Arc<Grid<Offset>>,
}

impl Sounding {
    pub(crate) fn take(job: &Job, with_progress: bool) -> Result<Self, LogError> {
        let topics = || job.sources().map(|source| job.source_topic(source));
        let all: Vec<_> = topics().flat_map(TopicInfo::all_partitions).collect();
        let (time, held) = (job.clock.wall(), job.log.offsets(&all)?);
        let ends = Arc::new(Grid::new(topics(), held.iter().map(|held| held.end)));
        if !with_progress {
            return Ok(Self { time, later_ends: ends.clone(), ends, progress: None });
        }
        let progress = job.log.checkpoints(&all)?.into_iter().zip(held).map(|(checkpoint, held)| {
            let times = checkpoint.as_ref().and_then(Note::read).unwrap_or_default().times;
            (checkpoint.map_or(held.start, |checkpoint| checkpoint.offset), times)
        });
        let progress = Some(Grid::new(topics(), progress));
        let later_ends =
            Arc::new(Grid::new(topics(), job.log.offsets(&all)?.into_iter().map(|held| held.end)));
        Ok(Self { time, ends, progress, later_ends })
    }

    /// Whether nothing has been written or committed since an earlier one.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        self.ends.0 == earlier.ends.0
            && self.progress.as_ref().map(|grid| &grid.0) == earlier.progress.as_ref().map(|grid| &grid.0)
    }

    /// The times that the task behind a lane has committed.
    pub(crate) fn times(&self, lane: &Lane) -> Times {
        self.progress.as_ref().map_or_else(Times::default, |grid| grid.at(lane.sources[0], lane.partition).1)
    }
}

/// Follows all that the inputs held at one moment through the repartition topics.
pub(crate) struct Round {
    /// No later than that moment.
    pub(crate) time: RecordTime,
    pub(crate) ends: Arc<Grid<Offset>>,
    /// By source, once all that the round puts there has been written: ends that are behind it.
    goals: Vec<Option<Arc<Grid<Offset>>>>,
}

impl Round {
    /// Begins at the moment of a sounding.
    pub(crate) fn new(job: &Job, sounding: &Sounding) -> Self {
        Self::up_to(job, sounding.time, sounding.ends.clone())
    }

    pub(crate) fn up_to(job: &Job, time: RecordTime, ends: Arc<Grid<Offset>>) -> Self {
        let goal = |source| upstream(&job.graph, source).is_empty().then(|| ends.clone());
        Self { time, goals: job.sources().map(goal).collect(), ends }
    }

    pub(crate) fn advance(&mut self, job: &Job, sounding: &Sounding) {
        // A source is declared after those upstream of it.
        for source in job.sources() {
            if self.goals[source.0].is_none()
                && job.inflows[source.0].lanes.iter().all(|lane| self.has_left(job, lane, sounding))
            {
                self.goals[source.0] = Some(sounding.later_ends.clone());
            }
        }
    }

    /// Whether a lane has been given all of this round.
    pub(crate) fn has_left(&self, job: &Job, lane: &Lane, sounding: &Sounding) -> bool {
        lane.sources.iter().all(|&source| self.has_passed(job, source, lane.partition, sounding))
    }

    /// Whether it has been processed everywhere, by any instance.
    pub(crate) fn is_over(&self, job: &Job, sounding: &Sounding) -> bool {
        job.sources().all(|source| {
            job.source_topic(source)
                .all_partitions()
                .all(|at| self.has_passed(job, source, at.partition, sounding))
        })
    }

    fn has_passed(&self, job: &Job, source: SourceId, partition: Partition, sounding: &Sounding) -> bool {
        let (Some(goals), Some(progress)) = (&self.goals[source.0], &sounding.progress) else { return false };
        let goal = goals.at(source, partition).min(job.stop_offset(source, partition));
        let (committed, times) = progress.at(source, partition);
        // A checkpoint beyond the end meets no goal: its task is about to report it.
        times.owed.is_none() && (goal..=sounding.later_ends.at(source, partition)).contains(&committed)
    }
}
