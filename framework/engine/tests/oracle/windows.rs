//! Each kind of window, with each aggregate and each way to emit.

use tidemill_api::Codec;
use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::{
    Grouped, Hopping, Sessions, Sliding, Stream, Topic, Tumbling, Windowed, WindowedKey, WindowedTable,
    Windows,
};

use crate::aggregates::{cogroup, grouped};
use crate::app::{App, Value, add, add_or_delete, out, pair, plus, text, zero};
use crate::case::Text;
use crate::departures::{late_records, sessions_that_end_together, the_last_open_millisecond};
use crate::input::Input;
use crate::{Operator, operator};

type Sums<'t> = WindowedTable<'t, Text, String>;

pub(crate) fn operators() -> Vec<Operator> {
    let (input, hops) = (&input(), &input().with("advance", 1..=6));
    let mut all = vec![
        operator("hopping_delete", hops, |app| {
            updates(grouped(app).window(hopping(app)).try_aggregate("sums", Utf8, zero, add_or_delete));
        }),
        operator("hopping_time_limit", &hops.with("wait", 0..=10), |app| {
            let sums = sum(grouped(app), hopping(app)).updates();
            write(sums.suppress("held", app.duration("wait")).to_stream());
        }),
    ];
    all.extend(time_windows("tumbling", (input, input), tumbling));
    all.extend(time_windows("hopping", (hops, hops), hopping));
    all.extend(time_windows("sliding", (input, &input.avoiding(the_last_open_millisecond)), sliding));
    all.extend(session_windows(input));
    all
}

pub(crate) fn input() -> Input {
    Input::one_topic().with("size", 1..=10).with("grace", 0..=8)
}

/// Java emits final results either from the aggregate or from a suppression behind it. Both are `on_close` here.
fn time_windows(
    kind: &str,
    (input, suppressed): (&Input, &Input),
    windows: fn(&App) -> Windows,
) -> [Operator; 6] {
    let finals = move |app: &App| write(sum(grouped(app), windows(app)).on_close());
    [
        operator(format!("{kind}_count"), input, move |app| {
            let counts = grouped(app).window(windows(app)).count("counts");
            write_bytes(counts, WindowedKey::time(text(), app.duration("size")));
        }),
        operator(format!("{kind}_reduce"), input, move |app| {
            updates(values(app).window(windows(app)).reduce("sums", |sum, value| Some(plus(sum, value))));
        }),
        operator(format!("{kind}_aggregate"), input, move |app| updates(sum(grouped(app), windows(app)))),
        operator(format!("{kind}_on_close"), input, finals),
        operator(format!("{kind}_suppress"), suppressed, finals),
        operator(format!("{kind}_cogroup"), &input.two_topics().avoiding(late_records), move |app| {
            updates(cogroup(app).window(windows(app)).aggregate("sums", Utf8, zero));
        }),
    ]
}

fn session_windows(input: &Input) -> [Operator; 7] {
    let finals = |app: &App| write(sum_sessions(grouped(app), app).on_close());
    [
        operator("session_count", input, |app| {
            write_bytes(grouped(app).sessions(sessions(app)).count("counts"), WindowedKey::session(text()));
        }),
        operator("session_reduce", input, |app| {
            updates(values(app).sessions(sessions(app)).reduce("sums", |sum, value| Some(plus(sum, value))));
        }),
        operator("session_aggregate", input, |app| updates(sum_sessions(grouped(app), app))),
        operator("session_delete", input, |app| {
            updates(grouped(app).sessions(sessions(app)).try_aggregate(
                "sums",
                Utf8,
                zero,
                add_or_delete,
                merge,
            ));
        }),
        operator("session_on_close", input, finals),
        operator(
            "session_suppress",
            &input.avoiding(sessions_that_end_together).avoiding(the_last_open_millisecond),
            finals,
        ),
        operator("session_cogroup", &input.two_topics().avoiding(late_records), |app| {
            updates(cogroup(app).sessions(sessions(app)).aggregate("sums", Utf8, zero, merge));
        }),
    ]
}

pub(crate) fn tumbling(app: &App) -> Windows {
    Tumbling::of(app.duration("size")).grace(app.duration("grace")).into()
}

fn hopping(app: &App) -> Windows {
    let size = app.duration("size");
    Hopping::of(size, app.duration("advance").min(size)).grace(app.duration("grace")).into()
}

fn sliding(app: &App) -> Windows {
    Sliding::of(app.duration("size")).grace(app.duration("grace")).into()
}

fn sessions(app: &App) -> Sessions {
    Sessions::with_gap(app.duration("size")).grace(app.duration("grace"))
}

fn values(app: &App) -> Grouped<'_, Text, Text> {
    app.input("left").filter(|_, value| value.is_some()).group_by_key()
}

fn merge(sum: &mut String, other: String) {
    *sum = pair(&*sum, other);
}

pub(crate) fn sum(grouped: Grouped<'_, Text, Text>, windows: Windows) -> Sums<'_> {
    grouped.window(windows).aggregate("sums", Utf8, zero, add)
}

pub(crate) fn sum_sessions<'t>(grouped: Grouped<'t, Text, Text>, app: &App) -> Sums<'t> {
    grouped.sessions(sessions(app)).aggregate("sessions", Utf8, zero, add, merge)
}

pub(crate) fn updates<V: Value + Clone + 'static>(table: WindowedTable<'_, Text, V>) {
    write(table.updates().to_stream());
}

pub(crate) fn write<V: Value + 'static>(results: Stream<'_, Windowed<Text>, V>) {
    let show = |Windowed { key, window }: Windowed<Text>| {
        format!("{} {}..{}", key.show(), window.start.0, window.end.0)
    };
    results.map(move |key, value| (Some(show(key)), value.get().map(String::from))).to(&out());
}

/// Shows the layout of windowed keys on a topic.
fn write_bytes(counts: WindowedTable<'_, Text, i64>, keys: impl Codec<Item = Windowed<Text>>) {
    counts.updates().to(&Topic::new("out", keys, Nullable::new(Int64)));
}
