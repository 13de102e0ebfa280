use tidemill_api::Headers;

use super::{Outbox, Scope, Task};
use crate::coding::Encoder;
use crate::job::Job;
use crate::log::{Offset, Origin, Record};

impl Task {
    /// Runs `read`, which must change nothing, between two records.
    pub(crate) fn inspect<T>(&mut self, job: &Job, read: impl FnOnce(&mut Scope<'_>) -> T) -> T {
        let Self { anchor, stores, agenda, .. } = self;
        let record = Record { partition: anchor.partition, ..Record::default() };
        let origin = Origin { topic: &*anchor.topic, partition: anchor.partition, offset: Offset::default() };
        let (encoder, outbox) = (&mut Encoder::default(), &mut Outbox::new(job));
        let (time, headers) = (agenda.times.stream, Headers::default());
        read(&mut Scope { record, origin, time, headers, job, agenda, stores, encoder, outbox })
    }
}
