//! The inputs that each operator is put through.

use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;
use tidemill_engine::log::RecordTime;

/// How long a window, a buffered row or a timer stays open.
pub(crate) const SPAN: Duration = Duration::from_secs(10);

const KEYS: u64 = 1000;
const USUAL_RECORDS: u64 = 200_000;

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A record each millisecond, of 1,000 keys
    Usual,
    /// The same for ten times as long
    Tenfold,
    /// The usual with one key
    HotKey,
    /// New keys, of which a thousand are open at a time
    Thousand,
    /// New keys, of which a million are open at a time
    Million,
}

pub(crate) struct Event {
    pub(crate) key: u64,
    /// For operators that take the key from a row's value: the row.
    pub(crate) row: u64,
    pub(crate) time: RecordTime,
    /// For operators with two inputs: which.
    pub(crate) is_right: bool,
}

impl Shape {
    pub(crate) fn records(self) -> u64 {
        match self {
            Self::Usual | Self::HotKey | Self::Thousand => USUAL_RECORDS,
            Self::Tenfold => 10 * USUAL_RECORDS,
            // The first million open, and close during the second.
            Self::Million => 2_200_000,
        }
    }

    pub(crate) fn events(self) -> impl Iterator<Item = Event> {
        let mut random = Rng::with_seed(1);
        (0..).map(move |index: u64| {
            let (row, time) = (random.u64(..KEYS), RecordTime(index.cast_signed()));
            match self {
                Self::Usual | Self::Tenfold => {
                    Event { key: random.u64(..KEYS), row, time, is_right: random.bool() }
                }
                // With both sides busy, a join's results alone would be thousands a record.
                Self::HotKey => Event { key: 0, row, time, is_right: index.is_multiple_of(KEYS) },
                Self::Thousand => newcomer(index, 1000),
                Self::Million => newcomer(index, 1_000_000),
            }
        })
    }
}

/// One record in ten is on the right, and has the key of the one before it.
fn newcomer(index: u64, open: u64) -> Event {
    let (is_right, time) = (index % 10 == 9, index * SPAN.as_millis() as u64 / open);
    Event { key: index - u64::from(is_right), row: index, time: RecordTime(time.cast_signed()), is_right }
}
