//! A task's sense of time: where it stands, and when its operators want to be woken.

use std::time::Duration;

use tidemill_api::Fault;

use super::Volatile;
use super::detours::Detours;
use super::input::Input;
use crate::job::Times;
use crate::log::RecordTime;

/// How many held records one input record or one wake may set free. The rest wait for the next wake, with a chance to
/// commit before it, so that a million windows that close together neither fill the memory nor outlast a transaction.
const RELEASES: u32 = 1024;

pub(crate) struct Agenda {
    pub(crate) times: Times,
    /// The wall clock: at the start of this turn, at the last wake, and when the task began to run.
    pub(crate) wall: RecordTime,
    pub(crate) wall_woken: RecordTime,
    pub(crate) wall_started: RecordTime,
    /// Where time has got to with no records, during a wake on idle input. It is the end of time when the input ends.
    pub(super) drift: RecordTime,
    /// An operator that is handed a released record must not see the drift: more may be on their way to it.
    pub(super) hides_drift: bool,
    /// The earliest time for which an operator would like time to drift.
    pub(super) awaited: RecordTime,
    /// The latest timestamp that is believed.
    pub(super) limit: RecordTime,
    pub(super) set_aside: Option<Fault>,
    /// Whether the task takes no record until the next wake.
    pub(crate) holds_input: bool,
    /// Whether more is due before the current record than one record may release. The record is then undone, and comes
    /// again once wakes have caught up with its time.
    pub(crate) postpones_record: bool,
    /// By source.
    pub(crate) detours: Vec<Detours>,
    /// Whether an operator has kept time from drifting until the next wake.
    pub(super) holds_drift: bool,
    pub(crate) volatile: Volatile,
    stream_alarm: RecordTime,
    wall_alarm: RecordTime,
    releases_left: u32,
}

impl Agenda {
    /// One on which a wake is due.
    pub(super) fn new(times: Times, inputs: &[Input]) -> Self {
        let mut detours =
            vec![Detours::default(); inputs.iter().map(|input| input.id.0 + 1).max().unwrap_or(0)];
        inputs.iter().for_each(|input| detours[input.id.0] = Detours::new(input.committed_detour));
        Self {
            detours,
            times,
            wall: RecordTime::MIN,
            wall_woken: RecordTime::MIN,
            wall_started: RecordTime::MIN,
            drift: RecordTime::MIN,
            hides_drift: false,
            awaited: RecordTime::MAX,
            limit: RecordTime::MIN,
            set_aside: None,
            holds_input: false,
            holds_drift: false,
            volatile: Volatile::default(),
            postpones_record: false,
            stream_alarm: RecordTime::MIN,
            wall_alarm: RecordTime::MAX,
            releases_left: RELEASES,
        }
    }

    pub(super) fn begin_turn(&mut self, wall: RecordTime, future: Duration) {
        if self.wall_started == RecordTime::MIN {
            (self.wall_started, self.wall_woken) = (wall, wall);
        }
        // The end of time stands for "never" in an alarm, so no record may take the stream there.
        (self.wall, self.limit) = (wall, wall.after(future).min(RecordTime::MAX.minus(1)));
    }

    #[inline]
    pub(crate) fn begin_record(&mut self, time: RecordTime, order_time: Option<RecordTime>) {
        if self.believes(time) {
            self.times.stream = self.times.stream.max(time);
        }
        if let Some(time) = order_time.filter(|&time| time <= self.limit) {
            self.times.order = self.times.order.max(time);
        }
        (self.releases_left, self.postpones_record) = (RELEASES, false);
    }

    /// The times to commit now. A wake that is due may have results.
    pub(super) fn settled_times(&self) -> Times {
        Times { owed: self.times.owed.or(self.is_due().then_some(RecordTime::MIN)), ..self.times }
    }

    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.times.stream >= self.stream_alarm || self.wall >= self.wall_alarm
    }

    /// How long until the wall clock makes a wake due.
    pub(super) fn until_alarm(&self) -> Duration {
        self.wall_alarm.since(self.wall)
    }

    /// Forgets all requests, which the wakes then make anew.
    pub(super) fn begin_wake(&mut self, drift: RecordTime) {
        (self.stream_alarm, self.wall_alarm, self.awaited) =
            (RecordTime::MAX, RecordTime::MAX, RecordTime::MAX);
        (self.drift, self.releases_left, self.times.owed, self.holds_input) = (drift, RELEASES, None, false);
        self.holds_drift = false;
    }

    /// Whether there is more to release than the last record or wake was allowed.
    pub(super) fn is_behind(&self) -> bool {
        self.stream_alarm == RecordTime::MIN
    }

    /// Asks for a wake once the stream time has reached this.
    #[inline]
    pub(crate) fn wake_at_stream(&mut self, time: RecordTime) {
        self.stream_alarm = self.stream_alarm.min(time);
    }

    /// Asks for a wake once the wall clock has reached this.
    pub(crate) fn wake_at_wall(&mut self, time: RecordTime) {
        self.wall_alarm = self.wall_alarm.min(time);
    }

    /// Asks for a wake before the next record.
    pub(crate) fn wake_now(&mut self) {
        self.wake_at_stream(RecordTime::MIN);
    }

    /// Says that results with this timestamp are still to come for input that has been processed.
    pub(crate) fn owe(&mut self, time: RecordTime) {
        self.times.owed = Some(self.times.owed.map_or(time, |owed| owed.min(time)));
    }

    /// Whether one more held record may be set free. If not, there will be a wake.
    #[inline]
    pub(crate) fn take_release(&mut self) -> bool {
        let may = self.releases_left > 0;
        match may {
            true => self.releases_left -= 1,
            false => {
                self.owe(RecordTime::MIN);
                self.wake_now();
            }
        }
        may
    }

    /// Whether idle input, or its end, has taken time this far. If not, there will be a wake when it has.
    #[inline]
    pub(crate) fn has_drifted_to(&mut self, time: RecordTime) -> bool {
        let has = self.drift >= time && !self.hides_drift;
        if !has {
            self.awaited = self.awaited.min(time);
        }
        has
    }

    /// Keeps the wakes that follow from closing anything on idle input, because records are still on their way to them.
    pub(crate) fn hold_drift(&mut self) {
        (self.drift, self.holds_drift) = (RecordTime::MIN, true);
    }

    /// Whether this wake is for the end of a one-off run.
    pub(crate) fn has_input_ended(&self) -> bool {
        self.drift == RecordTime::MAX
    }

    #[inline]
    fn believes(&self, time: RecordTime) -> bool {
        time.0 >= 0 && time <= self.limit
    }

    /// Refuses a timestamp by which no clock should be set.
    #[inline]
    pub(crate) fn admit(&self, time: RecordTime) -> Result<(), Fault> {
        if self.believes(time) { Ok(()) } else { Err(self.refuse(time)) }
    }

    #[cold]
    fn refuse(&self, time: RecordTime) -> Fault {
        if time.0 < 0 {
            return Fault::bad_record(format!("its timestamp, {}, is negative", time.0))
                .with_help("take the time from the record's content with Topic::with_time");
        }
        let ahead = time.since(self.wall).as_secs();
        Fault::bad_record(format!("its timestamp, {}, is {ahead} s in the future", time.0)).with_help(
            "check the producer's clock and that it counts milliseconds, or call Topology::tolerate_future",
        )
    }
}
