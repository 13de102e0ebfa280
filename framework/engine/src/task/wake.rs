//! Work that time sets off. Like a record, a wake takes effect whole or not at all.

use tidemill_api::{FaultKind, Headers};

use super::{Desk, Scope, Task};
use crate::Error;
use crate::job::Job;
use crate::log::{Offset, Origin, Record, RecordTime};
use crate::state::Marks;

impl Task {
    /// Runs the wakes, with time moved on to `drift`. If they must wait, the reason is returned.
    pub(super) fn wake(
        &mut self,
        job: &Job,
        desk: &mut Desk,
        drift: RecordTime,
    ) -> Result<Option<String>, Error> {
        let (Self { anchor, stores, agenda, has_output, .. }, Desk { encoder, outbox }) = (self, desk);
        let (wakes, before) = (&job.plan_of(anchor)?.wakes, agenda.times);
        stores.begin_record();
        outbox.begin_record();
        agenda.begin_wake(drift);

        let (partition, time) = (anchor.partition, agenda.times.stream.max(RecordTime(0)));
        let record = Record { partition, time, ..Record::default() };
        let origin = Origin { topic: &*anchor.topic, partition, offset: Offset::default() };
        let headers = Headers::default();
        let mut scope = Scope { record, origin, time, headers, job, agenda, stores, encoder, outbox };
        let result =
            wakes.iter().try_for_each(|&index| (job.graph.wakes[index].wake)(&mut scope)).and_then(|()| {
                agenda.set_aside.take().map_or(Ok(()), |why| outbox.dead_letter(job, &record, origin, &why))
            });
        (agenda.drift, agenda.set_aside) = (RecordTime::MIN, None);

        let Err(fault) = result else {
            (agenda.times.woken, agenda.wall_woken) = (agenda.times.stream, agenda.wall);
            *has_output |= outbox.staged() > 0;
            return Ok(None);
        };
        stores.undo_to(&Marks::default());
        outbox.undo_to(0);
        agenda.times = before;
        agenda.wake_now();
        match fault.kind() {
            FaultKind::Passing => Ok(Some(fault.to_string())),
            _ => Err(Error::Timer { task: anchor.clone(), fault }),
        }
    }
}
