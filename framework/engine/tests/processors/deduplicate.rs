use tidemill_api::codecs::{Nullable, Utf8};
use tidemill_engine::{TestDriver, Topology};

use crate::{assert_survives_faults, causes, ms, out, pipe, text};

fn once_per_key() -> Topology {
    let app = Topology::new();
    app.stream(&text("in")).deduplicate_by_key("seen", ms(10)).to(&text("out"));
    app
}

#[test]
fn a_period_reaches_both_ways_and_a_duplicate_does_not_prolong_it() {
    let mut driver = TestDriver::new(once_per_key()).unwrap();
    pipe(&mut driver, "in", &[("k", "a", 20), ("k", "b", 10), ("k", "c", 30)]);
    driver.restart().unwrap();
    pipe(&mut driver, "in", &[("k", "d", 29), ("k", "e", 31)]);
    assert_eq!(out(&mut driver), ["k=a@20", "k=e@31"]);
    assert_eq!(causes(&mut driver), [""; 0]);
}

#[test]
fn a_record_is_judged_until_it_is_a_period_behind() {
    let mut driver = TestDriver::new(once_per_key()).unwrap();
    pipe(
        &mut driver,
        "in",
        &[("k", "a", 0), ("clock", "", 20), ("k", "b", 10), ("new", "c", 10), ("old", "d", 9)],
    );
    assert_eq!(out(&mut driver), ["k=a@0", "clock=@20", "new=c@10"]);
    assert_eq!(causes(&mut driver), ["it is late: its time, 9, is 11 ms behind the latest in seen"]);
}

#[test]
fn ids_count_per_key_and_a_null_one_always_passes() {
    let app = Topology::new();
    let id = |_: &String, value: &String| Some(value.clone()).filter(|id| !id.is_empty());
    app.stream(&text("in")).deduplicate("seen", ms(10), Nullable::new(Utf8), id).to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "in", &[("a", "bc", 0), ("ab", "c", 0), ("a", "bc", 0), ("a", "", 0), ("a", "", 0)]);
    assert_eq!(out(&mut driver), ["a=bc@0", "ab=c@0", "a=@0", "a=@0"]);
}

#[test]
fn duplicates_are_dropped_alike_under_faults() {
    assert_survives_faults(&["in"], 3, once_per_key);
}
