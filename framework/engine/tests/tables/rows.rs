use tidemill_api::codecs::{Int64, Nullable, Utf8};
use tidemill_engine::{TestDriver, Topic, Topology};

use crate::{driver, ends_as, mistake, pipe, results, topic};

#[test]
fn an_older_update_overwrites_and_a_deletion_of_nothing_is_passed_on() {
    let mut driver = driver(|app| app.table("rows", &topic("in")).to(&topic("out")));
    pipe(&mut driver, "in", "a", 1, 20);
    pipe(&mut driver, "in", "a", 2, 10);
    pipe(&mut driver, "in", "b", None, 30);
    assert_eq!(results(&mut driver), ["a=1@20", "a=2@10", "b=null@30"]);
}

#[test]
fn a_null_key_is_a_dead_letter() {
    let (app, input) = (Topology::new(), Topic::new("in", Nullable::new(Utf8), Nullable::new(Int64)));
    let rows = app.table("rows", &input).probe();
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&input, None, 1).unwrap();
    driver.pipe(&input, Some("a".into()), 2).unwrap();
    assert_eq!(driver.dead_letters().unwrap()[0].cause, "the table rows takes no null key");
    assert_eq!(driver.row(&rows, Some("a".into())).unwrap(), Some(2));
}

#[test]
fn a_probe_reads_a_derived_table_on_any_partition_after_a_restart() {
    let app = Topology::new();
    let odd = app.table("rows", &topic("in")).filter(|_, value| value % 2 == 1).map_values(|n| -n).probe();
    let mut driver = TestDriver::with_partitions(app, 3).unwrap();
    (0..6).for_each(|number| pipe(&mut driver, "in", &number.to_string(), number, 0));
    driver.restart().unwrap();
    let rows = (0..6).map(|number| driver.row(&odd, number.to_string()).unwrap());
    assert_eq!(Vec::from_iter(rows), [None, Some(-1), None, Some(-3), None, Some(-5)]);

    let mut other = crate::driver(|app| app.table("rows", &topic("in")).to(&topic("out")));
    assert!(other.row(&odd, "1").unwrap_err().to_string().contains("another topology"));
}

#[test]
fn emit_on_change_compares_mapped_values_and_remembers_them_across_a_restart() {
    let mut driver = driver(|app| {
        app.table("rows", &topic("in")).map_values(|n| n / 10).emit_on_change().to(&topic("out"))
    });
    pipe(&mut driver, "in", "a", 11, 1);
    driver.restart().unwrap();
    for (time, value) in (2..).zip([Some(12), Some(20), None, None]) {
        pipe(&mut driver, "in", "a", value, time);
    }
    assert_eq!(results(&mut driver), ["a=1@1", "a=2@3", "a=null@4"]);
}

#[test]
fn storing_mapped_values_needs_their_codec() {
    let error =
        mistake(|app| app.table("rows", &topic("in")).map_values(|n| -n).materialize("m").to(&topic("out")));
    assert!(error.contains("m needs a codec for its values"), "{error}");
}

#[test]
fn a_chain_of_tables_survives_faults() {
    ends_as(
        &["in"],
        |app| {
            let renamed =
                app.stream(&topic("in")).select_key(|key, _| format!("#{key}")).with_key_codec(Utf8);
            let halves = renamed.to_table("rows").map_values(|value| value / 2).with_value_codec(Int64);
            halves.materialize("halves").filter(|_, half| *half > 1).emit_on_change().to(&topic("out"));
        },
        |inputs| {
            let halves = inputs[0].iter().map(|(key, value)| (format!("#{key}"), value / 2));
            halves.filter(|(_, half)| *half > 1).collect()
        },
    );
}
