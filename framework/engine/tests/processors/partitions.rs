use std::sync::Arc;

use tidemill_api::codecs::{Nullable, Utf8};
use tidemill_engine::log::{Log, MemoryLog, Partition, TopicInfo};
use tidemill_engine::{
    Job, JobSettings, JoinWindow, Repartition, Stream, SystemClock, TestDriver, Topic, Topology,
};

use crate::{causes, ms, pipe, refusal, text};

type Texts<'t> = Stream<'t, String, String>;

fn moved<'t>(stream: Texts<'t>, name: &str) -> Texts<'t> {
    stream.repartition(name, Utf8, Utf8)
}

fn pinned<'t>(stream: Texts<'t>, name: &str, count: u32) -> Texts<'t> {
    stream.repartition_as(Repartition::new(name, Utf8, Utf8).partitions(count))
}

fn joined<'t>(name: &str, left: Texts<'t>, right: Texts<'t>) -> Texts<'t> {
    left.join(name, right, JoinWindow::of(ms(1)), |left, _| left.clone()).with_value_codec(Utf8)
}

/// The partition counts of these repartition topics, given inputs of two and five partitions.
fn counts(names: &[&str], build: impl FnOnce(Texts<'_>, Texts<'_>)) -> Result<Vec<u32>, String> {
    let (app, log) = (Topology::new(), Arc::new(MemoryLog::default()));
    log.create(&[TopicInfo::new("two", 2), TopicInfo::new("five", 5)]).unwrap();
    build(app.stream(&text("two")), app.stream(&text("five")));
    Job::prepare(app, JobSettings::new("app"), log.clone(), Arc::new(SystemClock))
        .map_err(|error| error.to_string())?;
    let count =
        |name| log.describe(&[&format!("app-{name}-repartition")]).unwrap().remove(0).unwrap().partitions;
    Ok(names.iter().map(count).collect())
}

#[test]
fn a_repartition_adopts_the_count_of_the_input_that_it_is_joined_to() {
    assert_eq!(counts(&["a"], |two, five| drop(joined("j", moved(five, "a"), two))).unwrap(), [2]);
}

#[test]
fn joined_repartitions_take_the_largest_count_and_pass_it_down_a_chain() {
    let found = counts(&["a", "b", "early", "late"], |two, five| {
        let small = moved(two, "a");
        let early = moved(small.clone(), "early");
        drop((moved(early, "late"), joined("j", small, moved(five, "b"))));
    });
    assert_eq!(found.unwrap(), [5, 5, 5, 5]);
}

#[test]
fn a_repartition_may_lead_back_to_the_tasks_that_write_it() {
    let found = counts(&["a", "b", "c"], |two, _| {
        let first = moved(two, "a");
        drop(joined("j", moved(moved(first.clone(), "b"), "c"), first));
    });
    assert_eq!(found.unwrap(), [2, 2, 2]);
}

#[test]
fn a_count_that_is_asked_for_goes_before_the_largest() {
    let found = counts(&["a", "b", "c"], |two, five| {
        drop(moved(joined("j", moved(five, "a"), pinned(two, "b", 3)), "c"));
    });
    assert_eq!(found.unwrap(), [3, 3, 3]);
}

#[test]
fn counts_that_conflict_are_refused() {
    let with_input = counts(&[], |two, five| drop(joined("j", two, pinned(five, "a", 3))));
    assert!(with_input.unwrap_err().ends_with("two has 2 and app-a-repartition is set to 3"));
    let with_another = counts(&[], |two, five| drop(joined("j", pinned(two, "a", 3), pinned(five, "b", 4))));
    assert!(with_another.unwrap_err().ends_with("is set to 3 and app-b-repartition is set to 4"));
    let none = counts(&[], |two, _| drop(pinned(two, "a", 0)));
    assert!(none.unwrap_err().ends_with("the repartition a cannot have 0 partitions"));
}

#[test]
fn a_record_goes_once_to_each_partition_that_is_chosen_or_to_none() {
    let app = Topology::new();
    app.stream(&text("in")).to_partitions(&text("out"), |_, digits, _| {
        digits.bytes().map(|digit| Partition((digit - b'0').into())).collect::<Vec<_>>()
    });
    let mut driver = TestDriver::with_partitions(app, 3).unwrap();
    pipe(&mut driver, "in", &[("k", "202", 0), ("k", "", 0), ("k", "13", 0)]);
    let mut placed: Vec<_> =
        driver.read_records(&text("out")).unwrap().iter().map(|at| at.partition.0).collect();
    placed.sort_unstable();
    assert_eq!(placed, [0, 2]);
    assert_eq!(causes(&mut driver), ["the partitioner chose partition 3 of out, which has 3"]);
}

#[test]
fn a_repartition_sets_a_null_key_aside() {
    let [input, output] = ["in", "out"].map(|name| Topic::new(name, Nullable::new(Utf8), Utf8));
    let app = Topology::new();
    app.stream(&input).repartition("moved", Nullable::new(Utf8), Utf8).to(&output);
    let mut driver = TestDriver::new(app).unwrap();
    driver.pipe(&input, None, "v").unwrap();
    assert_eq!(driver.read(&output).unwrap(), []);
    assert_eq!(causes(&mut driver), ["the repartition moved takes no null key"]);
}

#[test]
fn a_stream_of_no_topics_is_refused() {
    let app = Topology::new();
    app.streams([]).deduplicate_by_key("seen", ms(1)).to(&text("out"));
    assert!(refusal(app).contains("an empty list of topics"));
}
