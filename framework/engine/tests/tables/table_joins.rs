use tidemill_api::codecs::Int64;
use tidemill_engine::{Table, Topology};

use crate::{Rows, driver, ends_as, mistake, pipe, results, topic};

type Numbers<'t> = Table<'t, String, i64>;

fn sides(app: &Topology) -> [Numbers<'_>; 2] {
    ["left", "right"].map(|name| app.table(name, &topic(name)))
}

/// The hundreds are the left row's and the units the right one's, with 99 for a missing one.
fn both(left: Option<i64>, right: Option<i64>) -> i64 {
    100 * left.unwrap_or(99) + right.unwrap_or(99)
}

fn model(inputs: &[Rows], has_result: fn(bool, bool) -> bool) -> Rows {
    let rows = inputs.iter().flat_map(Rows::keys).map(|key| (key, inputs[0].get(key), inputs[1].get(key)));
    let rows = rows.filter(|(_, left, right)| has_result(left.is_some(), right.is_some()));
    rows.map(|(key, left, right)| (key.clone(), both(left.copied(), right.copied()))).collect()
}

#[test]
fn an_inner_join_ends_with_the_keys_of_both() {
    let define = |app: &Topology| {
        let [left, right] = sides(app);
        left.join(right, |left, right| both(Some(left), Some(right))).to(&topic("out"));
    };
    ends_as(&["left", "right"], define, |inputs| model(inputs, |left, right| left && right));
}

#[test]
fn a_left_join_ends_with_the_left_keys() {
    let define = |app: &Topology| {
        let [left, right] = sides(app);
        left.left_join(right, |left, right| both(Some(left), right)).emit_on_change().to(&topic("out"));
    };
    ends_as(&["left", "right"], define, |inputs| model(inputs, |left, _| left));
}

#[test]
fn an_outer_join_ends_with_the_keys_of_either() {
    let define = |app: &Topology| {
        let [left, right] = sides(app);
        left.outer_join(right, both).emit_on_change().to(&topic("out"));
    };
    ends_as(&["left", "right"], define, |inputs| model(inputs, |_, _| true));
}

#[test]
fn a_join_of_a_join_has_the_latest_of_three_timestamps() {
    let mut driver = driver(|app| {
        let [left, right] = sides(app);
        left.join(right, i64::wrapping_add)
            .join(app.table("third", &topic("third")), i64::wrapping_add)
            .to(&topic("out"));
    });
    pipe(&mut driver, "left", "a", 1, 10);
    pipe(&mut driver, "right", "a", 20, 30);
    pipe(&mut driver, "third", "a", 300, 20);
    pipe(&mut driver, "left", "a", None, 5);
    assert_eq!(results(&mut driver), ["a=321@30", "a=null@30"]);
}

/// Each value above three, times its half.
fn self_joined(app: &Topology) -> Numbers<'_> {
    let table = app.table("rows", &topic("in"));
    table.clone().filter(|_, value| *value > 3).join(table.map_values(|value| value / 2), i64::wrapping_mul)
}

#[test]
fn a_table_joined_with_one_derived_from_it_loses_its_deleted_rows() {
    let model = |inputs: &[Rows]| {
        let rows = inputs[0].iter().filter(|(_, value)| **value > 3);
        rows.map(|(key, value)| (key.clone(), value * (value / 2))).collect()
    };
    ends_as(&["in"], |app| self_joined(app).to(&topic("out")), model);
    let stored = |app: &Topology| {
        self_joined(app).with_value_codec(Int64).materialize("squares").emit_on_change().to(&topic("out"));
    };
    ends_as(&["in"], stored, model);
}

#[test]
fn such_a_join_must_be_stored_before_its_previous_values_are_used() {
    let error = mistake(|app| self_joined(app).map_values(|n| -n).emit_on_change().to(&topic("out")));
    assert!(
        error.contains("emit_on_change needs the previous values") && error.contains("materialize"),
        "{error}"
    );
}
