use std::mem;

use tidemill_api::{Codec, Fault, FaultKind, Headers};

use super::{Agenda, Delivery, Outbox};
use crate::Topic;
use crate::coding::{Codecs, Encoder};
use crate::job::{Job, Times};
use crate::log::{Offset, Origin, Record, RecordTime};
use crate::state::{Key, Marks, Stores};
use crate::topology::TopicId;

/// All that operators may touch while one input record, or one wake, runs through them.
pub(crate) struct Scope<'a> {
    /// The input as it was read. In a wake it has only the task's partition.
    pub(crate) record: Record<'a>,
    pub(crate) origin: Origin<&'a str>,
    /// The timestamp and the headers of the record at hand, which its results get.
    pub(crate) time: RecordTime,
    pub(crate) headers: Headers<'a>,
    pub(crate) job: &'a Job,
    pub(crate) agenda: &'a mut Agenda,
    pub(crate) stores: &'a mut Stores,
    pub(crate) encoder: &'a mut Encoder,
    pub(crate) outbox: &'a mut Outbox,
}

/// A record that an operator has held back, as a dead letter would show it.
pub(crate) struct Held<'a, K, V> {
    /// The index of the store that held it.
    pub(crate) store: usize,
    pub(crate) codecs: &'a Codecs<K, V>,
    pub(crate) key: &'a K,
    pub(crate) value: &'a V,
    pub(crate) time: RecordTime,
    pub(crate) headers: Headers<'a>,
}

impl Scope<'_> {
    /// Makes all earlier changes final as far as [`Scope::undo`] goes.
    #[inline]
    pub(super) fn begin(&mut self) {
        self.stores.begin_record();
        self.outbox.begin_record();
    }

    /// Takes back all that the record or the wake has done, and leaves the task with these times.
    #[cold]
    pub(super) fn undo(&mut self, times: Times) {
        self.stores.undo_to(&Marks::default());
        self.outbox.undo_to(0);
        self.agenda.times = times;
    }

    /// Runs `work` for a record with another timestamp.
    #[inline]
    pub(crate) fn at<T>(&mut self, time: RecordTime, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = mem::replace(&mut self.time, time);
        let result = work(self);
        self.time = before;
        result
    }

    /// The scope of a record with another timestamp and other headers.
    #[inline]
    pub(crate) fn with<'b>(&'b mut self, time: RecordTime, headers: Headers<'b>) -> Scope<'b> {
        let Self { record, origin, job, agenda, stores, encoder, outbox, .. } = self;
        Scope { record: *record, origin: *origin, time, headers, job, agenda, stores, encoder, outbox }
    }

    /// Writes a record to the partition of its key.
    #[inline]
    pub(crate) fn write<K: 'static, V: 'static>(
        &mut self,
        id: TopicId,
        topic: &Topic<K, V>,
        (key, value): (&K, &V),
        delivery: Delivery,
    ) -> Result<(), Fault> {
        let info = &self.job.topics[id.0];
        let record = self.encoder.record(&topic.codecs, &info.name, (key, value), self.headers)?;
        let partition = topic.route(info, (key, record.key), self.record.partition)?;
        self.outbox.deliver(id, info, &Record { partition, time: self.time, ..record }, delivery)
    }

    /// A key that is not null, as it would be written to a topic. Keys are equal if these are.
    #[inline]
    pub(crate) fn key_bytes<K: 'static>(
        &mut self,
        codec: &dyn Codec<Item = K>,
        topic: TopicId,
        key: &K,
    ) -> Result<Key, Fault> {
        Ok(Key::from_slice(self.encoder.key(codec, &self.job.topics[topic.0].name, key)?.unwrap_or_default()))
    }

    /// Says that an operator has no use for the record, because it is late or null. The input becomes a dead letter,
    /// once, but unlike after an error its other effects stand.
    #[cold]
    pub(crate) fn set_aside(&mut self, why: Fault) {
        self.agenda.set_aside.get_or_insert(why);
    }

    /// Runs `work` on its own account. If it makes a bad record, only its own effects are undone.
    /// Gives that fault, or the reason for which it has set something aside.
    #[inline]
    pub(crate) fn attempt(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<Option<Fault>, Fault> {
        let (marks, staged, outer) =
            (self.stores.marks(), self.outbox.staged(), self.agenda.set_aside.take());
        let hid_drift = mem::replace(&mut self.agenda.hides_drift, true);
        let result = work(self);
        self.agenda.hides_drift = hid_drift;
        let set_aside = mem::replace(&mut self.agenda.set_aside, outer);
        match result {
            Ok(()) => Ok(set_aside),
            Err(fault) if fault.kind() == FaultKind::BadRecord => {
                self.stores.undo_to(&marks);
                self.outbox.undo_to(staged);
                Ok(Some(fault))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Runs `push`, which sends a held record on, with that record's timestamp and headers. If that fails, the held
    /// record becomes the dead letter: the input that has set it free is not to blame, and the next would fail too.
    #[inline]
    pub(crate) fn release<K: 'static, V: 'static>(
        &mut self,
        held: Held<'_, K, V>,
        push: impl FnOnce(&mut Scope<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(fault) = self.with(held.time, held.headers).attempt(push)? else { return Ok(()) };
        let (topic, partition) = (&*self.job.changelog(held.store).name, self.record.partition);
        let record = self.encoder.record(held.codecs, topic, (held.key, held.value), held.headers)?;
        let origin = Origin { topic, partition, offset: Offset::default() };
        self.outbox.dead_letter(self.job, &Record { time: held.time, ..record }, origin, &fault)
    }
}
