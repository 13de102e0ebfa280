//! Work that time sets off. Like a record, a wake takes effect whole or not at all.

use tidemill_api::{FaultKind, Headers};

use super::{Desk, Scope, Task};
use crate::Error;
use crate::job::Job;
use crate::log::{Offset, Origin, Record, RecordTime};

impl Task {
    /// Lets time go on without records, if the topology asks for that and an operator is waiting for it.
    pub(super) fn drift_while_idle(&mut self, job: &Job) {
        let may_drift = self.agenda.times.stream != RecordTime::MIN && !self.agenda.holds_drift;
        let Some(idle) = job.graph.time.idle.filter(|_| may_drift) else { return };
        let (stream, awaited, since) = (self.agenda.times.stream, self.agenda.awaited, self.last_record);
        let drift_at = |wall: RecordTime| {
            let quiet = wall.since(since);
            Some(stream.after(quiet)).filter(|&drift| wall >= since && quiet >= idle && drift >= awaited)
        };
        // It goes by when the log last had nothing more, so that an outage is not taken for silence.
        match drift_at(self.inputs.complete_at()) {
            Some(drift) => self.drift_to(drift),
            None => self.would_drift = drift_at(self.agenda.wall).is_some(),
        }
    }

    pub(crate) fn drift_to(&mut self, time: RecordTime) {
        self.drift = time;
        self.agenda.wake_now();
    }

    /// Runs the wakes. If they must wait, the reason is returned.
    pub(super) fn wake(&mut self, job: &Job, desk: &mut Desk) -> Result<Option<String>, Error> {
        let (wakes, drift) = (&job.plans[self.plan].wakes, self.drift);
        let (Self { anchor, stores, agenda, has_output, .. }, Desk { encoder, outbox }) = (self, desk);
        let before = agenda.times;
        agenda.begin_wake(drift);

        let (partition, time) = (anchor.partition, agenda.times.stream.max(RecordTime(0)));
        let record = Record { partition, time, ..Record::default() };
        let origin = Origin { topic: &*anchor.topic, partition, offset: Offset::default() };
        let headers = Headers::default();
        let mut scope = Scope { record, origin, time, headers, job, agenda, stores, encoder, outbox };
        scope.begin();
        let result = wakes.iter().try_for_each(|&index| (job.graph.wakes[index].wake)(&mut scope));
        let set_aside = scope.agenda.set_aside.take();
        scope.agenda.drift = RecordTime::MIN;

        let report =
            |()| set_aside.map_or(Ok(()), |why| scope.outbox.dead_letter(job, &record, origin, &why));
        let Err(fault) = result.and_then(report) else {
            (agenda.times.woken, agenda.wall_woken) = (agenda.times.stream, agenda.wall);
            *has_output |= outbox.staged() > 0;
            return Ok(None);
        };
        scope.undo(before);
        agenda.wake_now();
        match fault.kind() {
            FaultKind::Passing => Ok(Some(fault.to_string())),
            _ => Err(Error::Wake { task: anchor.clone(), fault }),
        }
    }
}
