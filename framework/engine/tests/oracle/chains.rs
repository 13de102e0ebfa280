//! Several operators in a row, most of them across a repartition topic.

use tidemill_api::codecs::Utf8;

use crate::aggregates::{grouped, sum};
use crate::app::{Value, out, pair, plus, text, write};
use crate::input::Input;
use crate::table_joins::{foreign_key, some_pair};
use crate::tables::{history, plain, wanted};
use crate::{Operator, operator, stream_joins, windows};

pub(crate) fn operators() -> Vec<Operator> {
    let (one, two) = (&Input::one_topic(), &Input::one_topic().two_topics());
    vec![
        operator("chain_word_count", one, |app| {
            let letters = app.input("left").flat_map_values(|value| value.letters()).with_value_codec(text());
            write(letters.group_by("by-letter", text(), |_, letter| letter.clone()).count("counts"));
        }),
        operator("chain_rekey_table", one, |app| write(app.rekeyed().to_table("rows"))),
        operator("chain_rekey_window", &windows::input(), |app| {
            windows::write(windows::sum(app.rekeyed().group_by_key(), windows::tumbling(app)).on_close());
        }),
        operator("chain_rekey_sessions", &windows::input(), |app| {
            windows::updates(windows::sum_sessions(app.rekeyed().group_by_key(), app));
        }),
        operator("chain_rekey_lookup", two, |app| {
            app.rekeyed().left_join_table("pairs", &plain(app, "right"), some_pair).to(&out());
        }),
        operator("chain_rekey_join", &stream_joins::input(), |app| {
            let (right, window) = (app.input("right"), stream_joins::window(app));
            app.rekeyed().left_join("pairs", right, window, |left, right| some_pair(left, right)).to(&out());
        }),
        operator("chain_join_window", &stream_joins::input().with("size", 1..=10), |app| {
            let (left, right, window) = (app.input("left"), app.input("right"), stream_joins::window(app));
            let pairs = left.outer_join("pairs", right, window, |left, right| some_pair(left, right));
            windows::updates(windows::sum(pairs.group_by_key(), windows::tumbling(app)));
        }),
        operator("chain_reduce_regroup", one, |app| {
            let sums = grouped(app).reduce("sums", |sum, value| Some(plus(value, sum)));
            write(history(sums.map_values(Option::unwrap_or_default)));
        }),
        operator("chain_suppress_lookup", &two.with("wait", 0..=10), |app| {
            let table = plain(app, "right").suppress("held", app.duration("wait"));
            app.input("left").left_join_table("pairs", &table, some_pair).to(&out());
        }),
        operator("chain_filter_join", two, |app| {
            write(wanted(plain(app, "left")).outer_join(sum(app.input("right").group_by_key()), pair));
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
