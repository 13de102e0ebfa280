use crate::log::RecordTime;
use crate::task::Agenda;

/// The clock that timers or a punctuation go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeBase {
    /// The latest timestamp that the task has read. Reading the same input again gives the same results.
    Stream,
    /// The wall clock, whether or not records come.
    Wall,
}

impl TimeBase {
    /// Asks for a wake once this clock has reached `time`.
    #[inline]
    pub(super) fn wake_at(self, agenda: &mut Agenda, time: RecordTime) {
        match self {
            Self::Stream => agenda.wake_at_stream(time),
            Self::Wall => agenda.wake_at_wall(time),
        }
    }

    /// The same for a timer, which idle input may set off too.
    #[inline]
    pub(super) fn await_timer(self, agenda: &mut Agenda, time: RecordTime) {
        if self.has_reached(agenda, time) { agenda.wake_now() } else { self.wake_at(agenda, time) }
    }

    /// Whether a timer that is set to `time` may fire.
    #[inline]
    pub(super) fn has_reached(self, agenda: &mut Agenda, time: RecordTime) -> bool {
        match self {
            Self::Stream => time <= agenda.times.stream || agenda.has_drifted_to(time),
            Self::Wall => time <= agenda.wall,
        }
    }
}
