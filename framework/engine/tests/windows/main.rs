//! Aggregates, windows and suppression.
#![allow(clippy::unwrap_used)]

mod aggregates;
mod closing;
mod crashes;
mod expiry;
mod keys;
mod lateness;
mod model;
mod sessions;
mod suppress;

use std::time::Duration;

use tidemill_api::codecs::{Nullable, Utf8};
use tidemill_engine::log::RecordTime;
use tidemill_engine::{
    Grouped, Hopping, Sessions, Sliding, Stream, TestDriver, Topic, Topology, Tumbling, Windowed,
    WindowedTable,
};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn texts(name: &str) -> Topic<String, String> {
    Topic::new(name, Utf8, Utf8)
}

fn rows(name: &str) -> Topic<String, Option<String>> {
    Topic::new(name, Utf8, Nullable::new(Utf8))
}

/// Such as `a 0..10`.
fn label(at: &Windowed<String>) -> String {
    format!("{} {}..{}", at.key, at.window.start.0, at.window.end.0)
}

/// Windows with a size or a gap of 10 ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Tumbling,
    /// One starts every 4 ms.
    Hopping,
    Sliding,
    Sessions,
}

const KINDS: [Kind; 4] = [Kind::Tumbling, Kind::Hopping, Kind::Sliding, Kind::Sessions];

impl Kind {
    /// Concatenates the values of each window in the store `joined`. Late records go to `late`, if that is given.
    fn concatenate<'t>(
        self,
        grouped: Grouped<'t, String, String>,
        grace: Duration,
        late: Option<Topic<String, String>>,
    ) -> WindowedTable<'t, String, String> {
        let (size, add) = (ms(10), |all: String, more: &String| all + more);
        let on_late = late.map(|topic| move |late: Stream<'t, _, _>| late.to(&topic));
        let windowed = match self {
            Self::Tumbling => grouped.window(Tumbling::of(size).grace(grace)),
            Self::Hopping => grouped.window(Hopping::of(size, ms(4)).grace(grace)),
            Self::Sliding => grouped.window(Sliding::of(size).grace(grace)),
            Self::Sessions => {
                let sessions = grouped.sessions(Sessions::with_gap(size).grace(grace));
                return on_late
                    .into_iter()
                    .fold(sessions, |group, build| group.on_late(build))
                    .reduce("joined", add);
            }
        };
        on_late.into_iter().fold(windowed, |group, build| group.on_late(build)).reduce("joined", add)
    }

    /// From `in` to `updates` and `finals`.
    fn topology(self, grace: Duration, late: Option<Topic<String, String>>) -> Topology {
        let app = Topology::new();
        let windows = self.concatenate(app.stream(&texts("in")).group_by_key(), grace, late);
        windows.clone().updates().to_stream().select_key(|at, _| label(at)).to(&rows("updates"));
        windows.on_close().select_key(|at, _| label(at)).to(&texts("finals"));
        app
    }

    fn driver(self, grace: u64) -> TestDriver {
        TestDriver::new(self.topology(ms(grace), None)).unwrap()
    }
}

/// Sends keys, values and times to `in`.
fn send(driver: &mut TestDriver, records: &[(&str, &str, i64)]) {
    for &(key, value, time) in records {
        driver.pipe_at(&texts("in"), key, value, RecordTime(time)).unwrap();
    }
}

/// What is new in a topic, such as `a 0..10 = xy @7`, with `-` for a tombstone.
fn seen(driver: &mut TestDriver, topic: &str) -> Vec<String> {
    let records = driver.read_records(&rows(topic)).unwrap().into_iter();
    records.map(|it| format!("{} = {} @{}", it.key, it.value.as_deref().unwrap_or("-"), it.time.0)).collect()
}

fn causes(driver: &mut TestDriver) -> Vec<String> {
    driver.dead_letters().unwrap().into_iter().map(|letter| letter.cause).collect()
}

/// Why a topology does not start.
fn refusal(build: impl FnOnce(&Topology)) -> String {
    let app = Topology::new();
    build(&app);
    TestDriver::new(app).err().unwrap().to_string()
}

/// Records of a few keys, each with a letter, whose times run back by up to `disorder`.
fn random_input(seed: u64, count: usize, disorder: i64) -> Vec<(String, String, i64)> {
    let (mut random, mut now) = (fastrand::Rng::with_seed(seed), 0);
    let record = |_| {
        now += [0, 1, 1, 2, 3, 5, 10, 11][random.usize(..8)];
        let time = (now - random.i64(0..=disorder)).max(0);
        (random.char('a'..='c').to_string(), random.alphabetic().to_string(), time)
    };
    (0..count).map(record).collect()
}

const NONE: [&str; 0] = [];
