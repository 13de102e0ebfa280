//! Aggregates without windows, and suppression for a time.

use tidemill_api::codecs::Utf8;
use tidemill_engine::{Cogrouped, Grouped, Table};

use crate::app::{App, Value, add, add_or_delete, out, plus, subtract, text, write, zero};
use crate::case::Text;
use crate::input::Input;
use crate::tables::plain;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic();
    let with_wait = &input.with("wait", 0..=10);
    vec![
        operator("count", input, |app| write(grouped(app).count("counts"))),
        operator("reduce", input, |app| {
            let sums = grouped(app).reduce("sums", |sum, value| Some(plus(sum, value)));
            sums.to_stream().map_values(Option::flatten).to(&out());
        }),
        operator("aggregate", input, |app| write(sum(grouped(app)))),
        operator("aggregate_delete", input, |app| {
            write(grouped(app).try_aggregate("sums", Utf8, zero, add_or_delete));
        }),
        operator("group_by", input, |app| {
            write(sum(app.input("left").group_by("by-tag", text(), |_, value| value.tag())));
        }),
        operator("cogroup", &input.two_topics(), |app| write(cogroup(app).aggregate("sums", Utf8, zero))),
        operator("suppress_table", with_wait, |app| {
            write(plain(app, "left").suppress("held", app.duration("wait")));
        }),
        operator("suppress_aggregate", with_wait, |app| {
            write(sum(grouped(app)).suppress("held", app.duration("wait")));
        }),
    ]
}

pub(crate) fn grouped(app: &App) -> Grouped<'_, Text, Text> {
    app.input("left").group_by_key()
}

pub(crate) fn sum(grouped: Grouped<'_, Text, Text>) -> Table<'_, Text, String> {
    grouped.aggregate("sums", Utf8, zero, add)
}

pub(crate) fn cogroup(app: &App) -> Cogrouped<'_, Text, String> {
    grouped(app).cogroup(add).cogroup(app.input("right").group_by_key(), subtract)
}
