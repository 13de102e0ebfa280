//! Merges a task's inputs by time.
//!
//! The earliest record at hand goes first, but only when each partition or lane that has none is known to have nothing
//! earlier on its way. So a backlog is processed in the order in which its records would have come live.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use super::Agenda;
use super::input::Input;
use super::vouch::Head;
use crate::job::Job;
use crate::log::{LogError, Reader, RecordTime};
use crate::state::Stores;

pub(super) struct Inputs {
    /// Tables first, which is how ties are settled.
    all: Vec<Input>,
    /// The record that is next, if it had to wait at the last look.
    waiting: Option<Head>,
}

impl Inputs {
    pub(super) fn new(job: &Job, mut all: Vec<Input>) -> Self {
        all.sort_by_key(|input| !job.graph.sources[input.id.0].feeds_table);
        Self { all, waiting: None }
    }

    /// Takes more records from the log, tells the stores of them, and says whether any input has read on.
    pub(super) fn fill(
        &mut self,
        job: &Job,
        reader: &dyn Reader,
        stores: &mut Stores,
    ) -> Result<bool, LogError> {
        let wants_long_batches = stores.iter_mut().any(|(_, store)| store.wants_long_batches());
        let gather = if wants_long_batches { job.budget.long_batch / self.all.len() } else { 0 };
        let mut has_read = false;
        for (index, input) in self.all.iter_mut().enumerate() {
            let waiting = self.waiting.filter(|head| input.holds_up(index, head));
            match input.fill(reader, (gather, 2 * job.budget.long_batch), waiting) {
                Ok(None) => {}
                Ok(Some(fresh)) => {
                    stores.iter_mut().for_each(|(_, store)| store.expect(fresh));
                    has_read = true;
                }
                Err(error) => return Err(input.explain(job, error)?),
            }
        }
        Ok(has_read)
    }

    /// The input and the lane whose record is next, unless there is none or it must wait.
    #[inline]
    pub(super) fn pick(&mut self, agenda: &Agenda) -> Option<(usize, usize)> {
        self.waiting = None;
        let mut filled = self.all.iter().enumerate().filter(|(_, input)| !input.intake.is_empty());
        let (index, first) = filled.next()?;
        // The usual case needs no time, which may take decoding.
        if filled.next().is_none() && first.intake.queues() == 1 && !self.may_wait(index) {
            return Some((index, 0));
        }
        self.pick_by_time(agenda)
    }

    #[inline]
    fn may_wait(&self, index: usize) -> bool {
        self.all[index].is_ordered
            && self
                .all
                .iter()
                .enumerate()
                .any(|(other, input)| other != index && input.is_ordered && !input.is_loop)
    }

    fn pick_by_time(&mut self, agenda: &Agenda) -> Option<(usize, usize)> {
        let heads =
            self.all.iter_mut().enumerate().filter_map(|(index, input)| input.earliest(index, agenda));
        let mut heads: SmallVec<[Head; 4]> = heads.collect();
        heads.sort_unstable_by_key(|head| (head.time, head.input));
        // Whether an earlier head waits that the later ones must not overtake.
        let mut is_barred = false;
        for head in heads {
            let own = &self.all[head.input];
            let is_held =
                |(index, input): (usize, &Input)| input.holds_up(index, &head) && !input.lets_pass(&head);
            let is_free = !own.is_ordered || head.time == RecordTime::MIN;
            if is_free || !is_barred && !self.all.iter().enumerate().any(is_held) {
                return Some((head.input, head.lane));
            }
            self.waiting = if is_barred { self.waiting } else { Some(head) };
            is_barred |= !own.is_loop;
        }
        None
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// Whether a record waits, and only a sounding can let it pass.
    pub(super) fn wants_news(&self) -> bool {
        self.waiting.is_some_and(|head| {
            self.all
                .iter()
                .enumerate()
                .any(|(index, input)| input.holds_up(index, &head) && input.wants_news(&head))
        })
    }

    /// The last time at which nothing is known to have been on its way to the task.
    pub(super) fn complete_at(&self) -> RecordTime {
        self.all.iter().map(Input::complete_at).min().unwrap_or(RecordTime::MIN)
    }

    pub(super) fn roll_back(&mut self) {
        self.waiting = None;
        self.all.iter_mut().for_each(Input::roll_back);
    }
}

impl Deref for Inputs {
    type Target = [Input];

    fn deref(&self) -> &[Input] {
        &self.all
    }
}

impl DerefMut for Inputs {
    fn deref_mut(&mut self) -> &mut [Input] {
        &mut self.all
    }
}
