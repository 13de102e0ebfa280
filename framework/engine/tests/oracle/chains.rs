//! Several operators in a row, most of them across a repartition topic.

use tidemill_api::codecs::Utf8;
use tidemill_engine::{Stream, Windowed};

use crate::aggregates::{grouped, sum};
use crate::app::{App, Value, out, pair, plus, text, write};
use crate::case::Text;
use crate::input::Input;
use crate::table_joins::{foreign_key, some_pair};
use crate::tables::{history, plain, versioned, wanted, with_history};
use crate::windows::{sum_sessions, tumbling, updates};
use crate::{Operator, departures, operator, stream_joins, windows};

type Texts<'t> = Stream<'t, Text, Text>;

pub(crate) fn of_streams() -> Vec<Operator> {
    let (one, windowed, joined) = (&Input::one_topic(), &windows::input(), &stream_joins::input());
    vec![
        operator("chain_word_count", one, |app| {
            let letters = app.input("left").flat_map_values(|value| value.letters()).with_value_codec(text());
            write(letters.group_by("by-letter", text(), |_, letter| letter.clone()).count("counts"));
        }),
        operator("chain_rekey_table", one, |app| write(app.rekeyed("left").to_table("rows"))),
        operator("chain_rekey_window", windowed, |app| windows::write(finals(app, app.rekeyed("left")))),
        operator("chain_rekey_sessions", windowed, |app| {
            updates(sum_sessions(app.rekeyed("left").group_by_key(), app));
        }),
        operator("chain_rekey_lookup", &one.two_topics(), |app| {
            app.rekeyed("left").left_join_table("pairs", &plain(app, "right"), some_pair).to(&out());
        }),
        operator("chain_rekey_join", &joined.two_topics(), |app| {
            let (left, right, window) = (app.rekeyed("left"), app.input("right"), stream_joins::window(app));
            left.left_join("pairs", right, window, |left, right| some_pair(left, right)).to(&out());
        }),
        operator("chain_rekey_both_join", &joined.two_topics(), |app| {
            outer_join(app, app.rekeyed("left"), app.rekeyed("right")).to(&out());
        }),
        operator("chain_self_join", joined, |app| {
            let stream = app.input("left");
            let wanted = stream.clone().filter(|_, value| value.is_wanted());
            outer_join(app, wanted, stream.map_values(|value| value.tag()).with_value_codec(text()))
                .to(&out());
        }),
        operator("chain_join_window", &joined.two_topics().with("size", 1..=10), |app| {
            let pairs = outer_join(app, app.input("left"), app.input("right"));
            updates(windows::sum(pairs.group_by_key(), tumbling(app)));
        }),
        operator("chain_window_window", windowed, |app| {
            let sums = finals(app, app.input("left")).map_values(Some).with_value_codec(text());
            updates(sum_sessions(sums.group_by("all", text(), |_, _| Some("all".into())), app));
        }),
        operator("chain_lookup_own_sum", one, |app| {
            let stream = app.input("left");
            let sums = sum(stream.clone().group_by_key());
            stream.left_join_table("pairs", &sums, some_pair).to(&out());
        }),
    ]
}

pub(crate) fn of_tables() -> Vec<Operator> {
    let (one, two) = (&Input::one_topic(), &Input::one_topic().two_topics());
    vec![
        operator("chain_reduce_regroup", one, |app| {
            let sums = grouped(app).reduce("sums", |sum, value| Some(plus(value, sum)));
            write(history(sums.map_values(Option::unwrap_or_default)));
        }),
        operator("chain_sessions_regroup", &windows::input().avoiding(departures::ties), |app| {
            let sessions = sum_sessions(grouped(app), app).updates();
            write(
                sessions
                    .group_by("by-key", text(), Utf8, |at, sum| (at.key.clone(), sum.clone()))
                    .count("counts"),
            );
        }),
        operator("chain_regroup_join", two, |app| {
            write(history(plain(app, "left")).left_join(plain(app, "right"), pair));
        }),
        operator("chain_suppress_lookup", &two.with("wait", 0..=10), |app| {
            let table = plain(app, "right").suppress("held", app.duration("wait"));
            app.input("left").left_join_table("pairs", &table, some_pair).to(&out());
        }),
        operator("chain_suppress_join", &two.with("wait", 0..=10), |app| {
            write(plain(app, "left").suppress("held", app.duration("wait")).join(plain(app, "right"), pair));
        }),
        operator("chain_versioned_lookup", &with_history(0..=12).two_topics(), |app| {
            let table = wanted(versioned(app, "right")).map_values(|value| value + "!");
            app.input("left").left_join_table("pairs", &table, some_pair).to(&out());
        }),
        operator("chain_filter_join", two, |app| {
            write(wanted(plain(app, "left")).outer_join(sum(app.input("right").group_by_key()), pair));
        }),
        operator("chain_join_filter", two, |app| {
            write(wanted(plain(app, "left").outer_join(plain(app, "right"), plus)));
        }),
        operator("chain_join_join", &one.three_topics(), |app| {
            write(plain(app, "left").join(plain(app, "right"), pair).outer_join(plain(app, "third"), pair));
        }),
        operator("chain_join_regroup", two, |app| {
            write(history(plain(app, "left").left_join(plain(app, "right"), plus)));
        }),
        operator("chain_foreign_key_regroup", two, |app| {
            let pairs = plain(app, "left").join_on("pairs", plain(app, "right"), foreign_key, plus);
            write(history(pairs.with_value_codec(Utf8).materialize("joined")));
        }),
    ]
}

fn outer_join<'t>(app: &App, left: Texts<'t>, right: Texts<'t>) -> Texts<'t> {
    left.outer_join("pairs", right, stream_joins::window(app), |left, right| some_pair(left, right))
}

fn finals<'t>(app: &App, stream: Texts<'t>) -> Stream<'t, Windowed<Text>, String> {
    windows::sum(stream.group_by_key(), tumbling(app)).on_close()
}
