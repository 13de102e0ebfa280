//! Input for the job, with the model of what must become of it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use sensors_formats::Format;
use sensors_model::SensorState;

use crate::common::{Event, Model};
use crate::rig::{self, Rig, Writer};
use crate::running::Running;

pub(crate) const BATCH: usize = 200;

pub(crate) struct Load<'a> {
    rig: &'a Rig,
    events: Box<dyn Iterator<Item = Event<SensorState>> + Send>,
    pub(crate) model: Model,
    pub(crate) sent: u64,
}

impl<'a> Load<'a> {
    pub(crate) fn new(
        rig: &'a Rig,
        events: impl Iterator<Item = Event<SensorState>> + Send + 'static,
    ) -> Self {
        Self { rig, events: Box::new(events), model: Model::default(), sent: 0 }
    }

    pub(crate) fn send(&mut self, count: usize) {
        self.rig.send(Format::JsonIso, self.next(count));
    }

    /// Sends a tombstone for each sensor that has had a reading.
    pub(crate) fn delete_all(&mut self) {
        let tombstones: Vec<_> = self.model.sensors().map(|id| (id.clone(), None)).collect();
        self.rig.send(Format::JsonIso, tombstones.into_iter().inspect(|event| self.note(event)));
    }

    /// Sends batches, with a pause after each, for as long as `action` runs.
    pub(crate) fn during<T>(&mut self, pause: Duration, action: impl FnOnce() -> T) -> T {
        feed(self.rig, pause, |writer| self.send_through(writer, BATCH), action)
    }

    pub(crate) fn send_through(&mut self, writer: &mut Writer, count: usize) {
        rig::send(writer, Format::JsonIso, self.next(count));
    }

    #[track_caller]
    pub(crate) fn until_committed(&self, job: &Running) {
        job.until("all input is committed", |_| self.rig.committed() == self.sent);
    }

    /// Lets this instance process what is left, compares with the model, and returns what it logged.
    #[track_caller]
    pub(crate) fn finish(&self, instance: &str) -> String {
        let log = self.rig.catch_up(instance);
        assert_eq!(self.rig.committed(), self.sent, "the committed offsets, for the readings sent");
        self.rig.check(&self.model);
        log
    }

    fn next(&mut self, count: usize) -> Vec<Event<SensorState>> {
        let events: Vec<_> = self.events.by_ref().take(count).collect();
        events.iter().for_each(|event| self.note(event));
        events
    }

    /// Takes account of an event that is sent to the input.
    pub(crate) fn note(&mut self, event: &Event<SensorState>) {
        self.model.apply(event);
        self.sent += 1;
    }
}

/// Calls `send` on a thread of its own, with a pause before each call, for as long as `action` runs.
pub(crate) fn feed<T>(
    rig: &Rig,
    pause: Duration,
    mut send: impl FnMut(&mut Writer) + Send,
    action: impl FnOnce() -> T,
) -> T {
    thread::scope(|scope| {
        let (_acting, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut writer = rig.writer();
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                send(&mut writer);
            }
        });
        action()
    })
}
