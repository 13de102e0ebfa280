//! Each stateful operator, in a topology that does nothing else but count its results.

use std::cell::Cell;

use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::{
    Hopping, JoinWindow, Sessions, Sliding, Stream, Table, TimeBase, Topic, Topology, Tumbling,
};

use crate::shape::SPAN;

pub(crate) const LEFT: &str = "left";
pub(crate) const RIGHT: &str = "right";

thread_local! {
    /// An embedded job runs on its caller's thread.
    pub(crate) static RESULTS: Cell<u64> = const { Cell::new(0) };
}

/// How events become records.
#[derive(Clone, Copy)]
pub(crate) enum Feed {
    /// All go left.
    Single,
    /// The same with coarse times. A sliding window opens for each timestamp, so under a hot key every
    /// record would otherwise belong to thousands.
    WholeSeconds,
    /// Each goes to its side.
    Pair,
    /// All go left, under their row and with their key as the value.
    Rows,
    /// Those on the left are rows.
    RowsAndPair,
}

pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) feed: Feed,
    pub(crate) build: fn(&Topology),
}

const fn case(name: &'static str, feed: Feed, build: fn(&Topology)) -> Case {
    Case { name, feed, build }
}

pub(crate) const CASES: &[Case] = &[
    case("count", Feed::Single, |app| tally(left(app).group_by_key().count("n").to_stream())),
    case("tumbling", Feed::Single, |app| {
        tally(left(app).group_by_key().window(Tumbling::of(SPAN)).count("n").updates().to_stream());
    }),
    case("tumbling-on-close", Feed::Single, |app| {
        tally(left(app).group_by_key().window(Tumbling::of(SPAN)).count("n").on_close());
    }),
    case("hopping-on-close", Feed::Single, |app| {
        tally(left(app).group_by_key().window(Hopping::of(SPAN, SPAN / 2)).count("n").on_close());
    }),
    case("sliding", Feed::WholeSeconds, |app| {
        tally(left(app).group_by_key().window(Sliding::of(SPAN)).count("n").updates().to_stream());
    }),
    case("sessions", Feed::Single, |app| {
        tally(left(app).group_by_key().sessions(Sessions::with_gap(SPAN)).count("n").updates().to_stream());
    }),
    case("sessions-on-close", Feed::Single, |app| {
        tally(left(app).group_by_key().sessions(Sessions::with_gap(SPAN)).count("n").on_close());
    }),
    case("suppress", Feed::Single, |app| tally(table(app, LEFT).suppress("held", SPAN).to_stream())),
    case("regroup", Feed::Rows, |app| {
        let by_value = table(app, LEFT).group_by("by-value", Utf8, Int64, |_, value| (key(value), 1));
        tally(by_value.count("n").to_stream());
    }),
    case("stream-stream", Feed::Pair, |app| {
        tally(left(app).join("join", app.stream(&topic(RIGHT)), JoinWindow::of(SPAN), |a, b| a + b));
    }),
    case("stream-stream-outer", Feed::Pair, |app| {
        tally(left(app).outer_join("join", app.stream(&topic(RIGHT)), JoinWindow::of(SPAN), |_, _| ()));
    }),
    case("stream-table", Feed::Pair, |app| {
        tally(left(app).left_join_table("join", &table(app, RIGHT), |_, found| found));
    }),
    case("stream-table-as-of", Feed::Pair, |app| {
        tally(left(app).left_join_table("join", &versioned(app), |_, found| found));
    }),
    case("stream-table-grace", Feed::Pair, |app| {
        tally(left(app).left_join_table_with_grace("join", &versioned(app), SPAN, |_, found| found));
    }),
    case("table-table", Feed::Pair, |app| {
        tally(table(app, LEFT).join(table(app, RIGHT), |a, b| a + b).to_stream());
    }),
    case("foreign-key", Feed::RowsAndPair, |app| {
        let joined =
            table(app, LEFT).join_on("join", table(app, RIGHT), |_, value| Some(key(value)), |a, b| a + b);
        tally(joined.to_stream());
    }),
    case("deduplicate", Feed::Single, |app| tally(left(app).deduplicate_by_key("seen", SPAN))),
    case("timers", Feed::Single, |app| {
        let timers = app.timers("timers", Utf8, TimeBase::Stream);
        let firing = left(app).processor([]).on_timer(timers, |context, key| {
            context.forward(key, ());
            Ok(())
        });
        tally(firing.process(move |context, key, _| {
            let deadline = context.time().after(SPAN);
            Ok(context.timers(timers)?.set(&key, deadline)?)
        }));
    }),
];

pub(crate) fn key(number: impl std::fmt::Display) -> String {
    format!("key-{number}")
}

pub(crate) fn topic(name: &str) -> Topic<String, i64> {
    Topic::new(name, Utf8, Int64)
}

fn left(app: &Topology) -> Stream<'_, String, i64> {
    app.stream(&topic(LEFT))
}

fn table<'t>(app: &'t Topology, name: &str) -> Table<'t, String, i64> {
    app.table(name, &Topic::new(name, Utf8, Nullable::new(Int64)))
}

fn versioned(app: &Topology) -> Table<'_, String, i64> {
    app.versioned_table(RIGHT, &Topic::new(RIGHT, Utf8, Nullable::new(Int64)), 2 * SPAN)
}

fn tally<K: 'static, V: 'static>(results: Stream<'_, K, V>) {
    results.for_each(|_, _| RESULTS.set(RESULTS.get() + 1));
}
