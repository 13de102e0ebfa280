//! A task's part in its worker's transaction.

use std::collections::HashMap;

use super::input::Input;
use super::{Agenda, Outbox, Task};
use crate::Error;
use crate::job::Job;
use crate::log::{Checkpoint, Member, Offset, Record, RecordTime, TopicPartition};

impl Task {
    /// Whether there is anything to commit.
    pub(crate) fn has_moved(&self) -> bool {
        let has_paid = self.committed_times.owed.is_some() && self.agenda.settled_times().owed.is_none();
        has_paid
            || self.has_output
            || self.inputs.iter().any(Input::has_moved)
            || self.stores.uncommitted_bytes() > 0
    }

    /// Whether it has its first results since it was opened, which somebody may have been waiting for.
    pub(crate) fn has_first_results(&self) -> bool {
        !self.has_committed && self.has_moved()
    }

    /// How far each input has come.
    pub(crate) fn checkpoints(&self) -> impl Iterator<Item = (TopicPartition, Checkpoint)> {
        self.inputs.iter().map(|input| input.checkpoint(&self.agenda))
    }

    /// Sends each key that has changed to its changelog, once.
    pub(crate) fn send_changes(
        &mut self,
        job: &Job,
        time: RecordTime,
        outbox: &mut Outbox,
        member: &mut dyn Member,
    ) -> Result<(), Error> {
        let partition = self.anchor.partition;
        for (index, store) in self.stores.iter_mut() {
            let changelog = job.graph.stores[index].changelog;
            for change in 0..store.prepare_commit() {
                let record = store.change(change);
                let stage = |record| {
                    outbox.stage(changelog, job.changelog(index), &Record { partition, time, ..record })
                };
                record
                    .and_then(stage)
                    .map_err(|fault| Error::of_store(&job.graph.stores[index].name, fault))?;
                if outbox.is_full() {
                    outbox.send(job, member)?;
                }
            }
        }
        Ok(())
    }

    /// `ends` may say where changelogs ended before the changes were sent.
    pub(crate) fn mark_committed(&mut self, time: RecordTime, ends: &HashMap<TopicPartition, Offset>) {
        for (_, store) in self.stores.iter_mut() {
            let end = ends.get(&store.replica().changelog).copied();
            store.commit(time, end.unwrap_or_default());
        }
        (self.has_committed, self.has_output, self.committed_times) =
            (true, false, self.agenda.settled_times());
        self.inputs.iter_mut().for_each(|input| input.mark_committed(&self.agenda));
    }

    /// Returns to the last commit.
    pub(crate) fn roll_back(&mut self) {
        self.stores.iter_mut().for_each(|(_, store)| store.roll_back());
        (self.agenda, self.has_output) = (Agenda::new(self.committed_times, &self.inputs), false);
        self.inputs.roll_back();
    }
}
