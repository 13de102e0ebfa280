//! Plain and versioned tables, and their regrouping.

use std::ops::RangeInclusive;

use tidemill_api::codecs::Utf8;
use tidemill_engine::{GroupedTable, Table};

use crate::app::{App, Value, add, minus, out, plus, subtract, text, topic, write, zero};
use crate::case::Text;
use crate::input::Input;
use crate::{Operator, departures, operator};

pub(crate) type Rows<'t> = Table<'t, Text, String>;

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic();
    let versions = &with_history(0..=12);
    vec![
        operator("table_source", input, |app| write(plain(app, "left"))),
        operator("table_to_topic", input, |app| plain(app, "left").to(&out())),
        operator("table_of_stream", input, |app| write(app.input("left").to_table("rows"))),
        operator("table_filter", input, |app| write(wanted(plain(app, "left")))),
        operator("table_map_values", input, |app| write(plain(app, "left").map_values(|value| value + "!"))),
        operator("table_materialize", input, |app| {
            let mapped = plain(app, "left").map_values(|value| value + "!");
            write(wanted(mapped.with_value_codec(Utf8).materialize("mapped")));
        }),
        operator("regroup_count", input, |app| write(by_tag(plain(app, "left")).count("counts"))),
        operator("regroup_reduce", input, |app| {
            let groups = by_tag(plain(app, "left"));
            write(groups.reduce("sums", |sum, value| plus(sum, value), |sum, value| minus(sum, value)));
        }),
        operator("regroup_aggregate", input, |app| write(history(plain(app, "left")))),
        operator("regroup_delete", input, |app| {
            write(by_tag(plain(app, "left")).try_aggregate(
                "sums",
                Utf8,
                zero,
                |_, sum, value| Ok(Some(plus(sum, value))),
                |_, sum, value| Ok((!sum.ends_with(value)).then(|| minus(sum, value))),
            ));
        }),
        operator("versioned_source", versions, |app| write(versioned(app, "left"))),
        operator("versioned_of_stream", versions, |app| {
            write(app.input("left").to_versioned_table("rows", app.duration("history")));
        }),
        operator("versioned_filter", versions, |app| write(wanted(versioned(app, "left")))),
        operator("versioned_regroup", versions, |app| write(history(versioned(app, "left")))),
    ]
}

pub(crate) fn with_history(millis: RangeInclusive<i64>) -> Input {
    Input::one_topic().with("history", millis).avoiding(departures::forgotten_deletions)
}

pub(crate) fn plain<'t>(app: &'t App, name: &str) -> Rows<'t> {
    app.table(name, &topic(name))
}

pub(crate) fn versioned<'t>(app: &'t App, name: &str) -> Rows<'t> {
    app.versioned_table(name, &topic(name), app.duration("history"))
}

pub(crate) fn wanted(table: Rows<'_>) -> Rows<'_> {
    table.filter(|_, value| value.is_wanted())
}

/// All that was added to and subtracted from each group, in order.
pub(crate) fn history(table: Rows<'_>) -> Rows<'_> {
    by_tag(table).aggregate("history", Utf8, zero, add, subtract)
}

fn by_tag(table: Rows<'_>) -> GroupedTable<'_, Text, String> {
    table.group_by("by-tag", text(), Utf8, |_, value| (value.tag(), value.clone()))
}
