//! Joins of a stream or a table with a plain or versioned table.

use crate::app::{App, Value, out, pair, write};
use crate::case::Text;
use crate::input::Input;
use crate::tables::{Rows, plain, versioned, with_history};
use crate::{Operator, departures, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic().two_topics();
    // Java refuses a grace that is longer than the history.
    let with_grace = &with_history(6..=14).two_topics().with("grace", 0..=6);
    let mut all = vec![
        operator("lookup_inner_grace", with_grace, |app| {
            let (table, grace) = (versioned(app, "right"), app.duration("grace"));
            app.input("left").join_table_with_grace("pairs", &table, grace, some_pair).to(&out());
        }),
        operator("lookup_left_grace", &with_grace.avoiding(departures::null_keys), |app| {
            let (table, grace) = (versioned(app, "right"), app.duration("grace"));
            app.input("left").left_join_table_with_grace("pairs", &table, grace, some_pair).to(&out());
        }),
    ];
    all.extend(joins("", input, plain));
    all.extend(joins("_versioned", &with_history(0..=12).two_topics(), versioned));
    all
}

fn joins(kind: &str, input: &Input, table: for<'t> fn(&'t App, &str) -> Rows<'t>) -> [Operator; 7] {
    [
        operator(format!("lookup_inner{kind}"), input, move |app| {
            app.input("left").join_table("pairs", &table(app, "right"), some_pair).to(&out());
        }),
        operator(format!("lookup_left{kind}"), input, move |app| {
            app.input("left").left_join_table("pairs", &table(app, "right"), some_pair).to(&out());
        }),
        operator(format!("table_join_inner{kind}"), input, move |app| {
            write(table(app, "left").join(table(app, "right"), pair));
        }),
        operator(format!("table_join_left{kind}"), input, move |app| {
            write(table(app, "left").left_join(table(app, "right"), pair));
        }),
        operator(format!("table_join_outer{kind}"), input, move |app| {
            write(table(app, "left").outer_join(table(app, "right"), pair));
        }),
        operator(format!("foreign_key_inner{kind}"), input, move |app| {
            write(table(app, "left").join_on("pairs", table(app, "right"), foreign_key, pair));
        }),
        operator(format!("foreign_key_left{kind}"), input, move |app| {
            write(table(app, "left").left_join_on("pairs", table(app, "right"), foreign_key, pair));
        }),
    ]
}

pub(crate) fn foreign_key(_: &Text, value: &impl Value) -> Option<Text> {
    value.tag().map(Some)
}

pub(crate) fn some_pair(left: impl Value, right: impl Value) -> Text {
    Some(pair(left, right))
}
