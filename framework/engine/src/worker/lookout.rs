//! Takes soundings in the background for as long as a task waits to hear of an input that is silent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Error;
use crate::background::Errand;
use crate::job::{Job, Round, Sounding};
use crate::log::LogError;
use crate::task::Task;

/// Between soundings. It doubles while they bring no news, and is longer for many partitions.
const LEAST_GAP: Duration = Duration::from_millis(10);
const LONGEST_GAP: Duration = Duration::from_millis(320);
const GAP_PER_PARTITION: Duration = Duration::from_micros(200);

/// A lane that is far behind needs the oldest, and the others the newest.
const MAX_ROUNDS: usize = 8;

#[derive(Default)]
pub(super) struct Lookout {
    errand: Option<Errand<Result<Sounding, LogError>>>,
    last: Option<Sounding>,
    /// Those that are not over, the oldest first.
    rounds: Vec<Round>,
    /// Whether that differed from the one before.
    has_news: bool,
    gap: Duration,
    not_before: Option<Instant>,
    /// Whether the worker has been asked to hurry since the last sounding began.
    is_outdated: bool,
}

impl Lookout {
    /// Tells the tasks what a finished sounding has found.
    pub(super) fn report(&mut self, job: &Job, tasks: &mut [Task]) {
        let Some(found) = self.errand.as_ref().and_then(Errand::take) else { return };
        self.errand = None;
        self.has_news = match (&found, &self.last) {
            (Ok(sounding), Some(last)) => !sounding.repeats(last),
            (found, _) => found.is_ok(),
        };
        self.gap = if self.has_news { LEAST_GAP } else { (2 * self.gap).clamp(LEAST_GAP, LONGEST_GAP) };
        let partitions: u32 = job.sources().map(|source| job.source_topic(source).partitions).sum();
        self.not_before =
            (!self.is_outdated).then(|| job.clock.now() + self.gap.max(GAP_PER_PARTITION * partitions));
        match found {
            Ok(sounding) => self.spread(job, sounding, tasks),
            Err(error) => tracing::warn!("waiting to learn how far the inputs go: {}", Error::from(error)),
        }
    }

    fn spread(&mut self, job: &Job, sounding: Sounding, tasks: &mut [Task]) {
        if self.rounds.len() == MAX_ROUNDS {
            self.rounds.remove(MAX_ROUNDS / 2);
        }
        self.rounds.push(Round::new(job, &sounding));
        self.rounds.iter_mut().for_each(|round| round.advance(job, &sounding));
        tasks.iter_mut().for_each(|task| task.hear(job, &sounding, &self.rounds));
        self.rounds.retain(|round| job.has_lanes() && !round.is_over(job, &sounding));
        self.last = Some(sounding);
    }

    /// Begins a sounding if one is wanted and due.
    pub(super) fn watch(&mut self, job: &Arc<Job>, tasks: &[Task]) {
        let is_wanted = tasks.iter().any(Task::wants_news);
        self.not_before.take_if(|time| job.clock.now() >= *time);
        if !is_wanted {
            self.gap = Duration::ZERO;
        } else if self.errand.is_none() && self.not_before.is_none() {
            let own_job = job.clone();
            self.errand = Some(job.background.start(move || Sounding::take(&own_job, own_job.has_lanes())));
            self.is_outdated = false;
        }
    }

    /// Lets the next sounding begin at once, for a caller that does not wait for the clock.
    pub(super) fn hurry(&mut self) {
        (self.not_before, self.is_outdated) = (None, true);
    }

    /// Whether the last sounding has found something, and another is wanted.
    pub(super) fn has_news(&self, tasks: &[Task]) -> bool {
        self.has_news && tasks.iter().any(Task::wants_news)
    }

    pub(super) fn is_sounding(&self) -> bool {
        self.errand.is_some()
    }

    /// When the next sounding may begin, if it is wanted.
    pub(super) fn next(&self, tasks: &[Task]) -> Option<Instant> {
        self.not_before.filter(|_| tasks.iter().any(Task::wants_news))
    }
}
