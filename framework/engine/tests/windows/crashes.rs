//! The simulator's instances crash with windows pending, and some have so little memory that all state is on disk.

use std::collections::BTreeMap;

use tidemill_engine::Simulator;

use super::*;

fn by_key(records: Vec<(String, Option<String>)>) -> BTreeMap<String, Vec<Option<String>>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    records.into_iter().for_each(|(key, value)| grouped.entry(key).or_default().push(value));
    grouped
}

#[track_caller]
fn assert_undisturbed(outputs: &[&str], disorder: i64, topology: impl Fn() -> Topology + Clone + 'static) {
    for seed in 0..8 {
        let mut straight = TestDriver::with_partitions(topology(), 2).unwrap();
        let mut simulator = Simulator::with_size(seed, 3, 2, topology.clone()).unwrap();
        for (key, value, time) in random_input(seed, 150, disorder) {
            send(&mut straight, &[(&key, &value, time)]);
            simulator.pipe_at(&texts("in"), key, value, RecordTime(time)).unwrap();
        }
        simulator.settle().unwrap();
        for topic in outputs.iter().copied().map(rows) {
            let expected = by_key(straight.read(&topic).unwrap());
            assert!(!expected.is_empty(), "{topic:?}");
            assert_eq!(by_key(simulator.read(&topic).unwrap()), expected, "{topic:?}, seed {seed}");
        }
        assert_eq!(simulator.dead_letters().unwrap(), []);
    }
}

fn assert_windows_undisturbed(kind: Kind) {
    assert_undisturbed(&["updates", "finals", "late"], 40, move || kind.topology(ms(8), Some(texts("late"))));
}

#[test]
fn tumbling_windows_are_the_same_under_crashes() {
    assert_windows_undisturbed(Kind::Tumbling);
}

#[test]
fn hopping_windows_are_the_same_under_crashes() {
    assert_windows_undisturbed(Kind::Hopping);
}

#[test]
fn sliding_windows_are_the_same_under_crashes() {
    assert_windows_undisturbed(Kind::Sliding);
}

#[test]
fn sessions_are_the_same_under_crashes() {
    assert_windows_undisturbed(Kind::Sessions);
}

#[test]
fn aggregates_and_their_suppression_are_the_same_under_crashes() {
    assert_undisturbed(&["each", "calm"], 20, || {
        let app = Topology::new();
        let grouped = app.stream(&texts("in")).group_by_key();
        let table = (grouped.clone().cogroup(|all: &mut String, more| all.push_str(more)))
            .cogroup(grouped, |all, _| all.push(','))
            .aggregate("all", Utf8, String::new);
        table.clone().to_stream().to(&rows("each"));
        table.suppress("calm", ms(15)).to_stream().to(&rows("calm"));
        app
    });
}

#[test]
fn counts_behind_a_repartition_are_the_same_under_crashes() {
    assert_undisturbed(&["counts"], 20, || {
        let app = Topology::new();
        let counts =
            app.stream(&texts("in")).group_by("by-letter", Utf8, |_, letter| letter.clone()).count("counts");
        counts.to_stream().map_values(|count| count.map(|count| count.to_string())).to(&rows("counts"));
        app
    });
}
