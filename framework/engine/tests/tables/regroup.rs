use tidemill_api::codecs::{Int64, Utf8};
use tidemill_engine::{GroupedTable, Table, Topology};

use crate::{Rows, driver, ends_as, pipe, results, topic};

fn by_parity(table: Table<'_, String, i64>) -> GroupedTable<'_, String, i64> {
    table.group_by("by-parity", Utf8, Int64, |_, value| ((value % 2).to_string(), *value))
}

fn sums(groups: GroupedTable<'_, String, i64>) {
    let sums = groups.reduce("sums", |sum, value| sum + value, |sum, value| sum - value);
    sums.filter(|_, sum| *sum != 0).to(&topic("out"));
}

fn sums_of(values: impl Iterator<Item = i64>) -> Rows {
    let mut sums = Rows::new();
    values
        .filter(|value| *value != 0)
        .for_each(|value| *sums.entry((value % 2).to_string()).or_default() += value);
    sums
}

#[test]
fn a_row_that_stays_in_its_group_gives_one_update_and_one_that_moves_gives_two() {
    let mut driver = driver(|app| {
        // Each step appends a digit: the value if it is added, and 0 if one is subtracted.
        let (add, subtract) =
            (|log: &mut i64, value: &i64| *log = 10 * *log + value, |log: &mut i64, _: &i64| *log *= 10);
        by_parity(app.table("rows", &topic("in")))
            .aggregate("log", Int64, || 0, add, subtract)
            .to(&topic("out"));
    });
    for (value, time) in [(Some(1), 10), (Some(3), 5), (Some(2), 20), (None, 30)] {
        pipe(&mut driver, "in", "a", value, time);
    }
    assert_eq!(results(&mut driver), ["1=1@10", "1=103@10", "1=1030@20", "0=2@20", "0=20@30"]);
}

#[test]
fn groups_end_with_the_sums_of_their_rows() {
    let define = |app: &Topology| sums(by_parity(app.table("rows", &topic("in"))));
    ends_as(&["in"], define, |inputs| sums_of(inputs[0].values().copied()));
}

#[test]
fn a_join_gives_the_previous_results_to_subtract() {
    let define = |app: &Topology| {
        let [left, right] = ["left", "right"].map(|name| app.table(name, &topic(name)));
        sums(by_parity(left.outer_join(right, |left, right| left.unwrap_or(0) + right.unwrap_or(0))));
    };
    ends_as(&["left", "right"], define, |inputs| {
        let mut joined = inputs[0].clone();
        inputs[1].iter().for_each(|(key, value)| *joined.entry(key.clone()).or_default() += value);
        sums_of(joined.into_values())
    });
}
