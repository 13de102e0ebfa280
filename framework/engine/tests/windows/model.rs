//! With grace enough, the windows are those that the definitions give for the whole input.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// The starts and ends of the windows of one key, whose records have these times.
fn windows(kind: Kind, times: &BTreeSet<i64>) -> Vec<(i64, i64)> {
    let every = |step| (0..=*times.last().unwrap()).step_by(step).map(|start| (start, start + 10)).collect();
    match kind {
        Kind::Tumbling => every(10),
        Kind::Hopping => every(4),
        Kind::Sliding => times
            .iter()
            .flat_map(|time| [(time - 10).max(0), time + 1])
            .map(|start| (start, start + 10))
            .collect(),
        Kind::Sessions => {
            let times = Vec::from_iter(times.iter().copied());
            times.chunk_by(|a, b| b - a <= 10).map(|run| (run[0], run[run.len() - 1])).collect()
        }
    }
}

fn expected(kind: Kind, input: &[(String, String, i64)]) -> BTreeMap<String, String> {
    let (mut results, keys) = (BTreeMap::new(), BTreeSet::from_iter(input.iter().map(|record| &record.0)));
    let includes_end = matches!(kind, Kind::Sliding | Kind::Sessions);
    for key in keys {
        let records = input.iter().filter(|record| record.0 == *key);
        for (start, end) in windows(kind, &records.clone().map(|record| record.2).collect()) {
            let inside =
                records.clone().filter(|record| (start..end + i64::from(includes_end)).contains(&record.2));
            results
                .insert(format!("{key} {start}..{end}"), sorted(&String::from_iter(inside.map(|it| &*it.1))));
        }
    }
    results.retain(|_, letters| !letters.is_empty());
    results
}

fn sorted(letters: &str) -> String {
    let mut letters = Vec::from_iter(letters.chars());
    letters.sort_unstable();
    String::from_iter(letters)
}

#[test]
fn updates_and_final_results_both_give_each_window_exactly_its_records() {
    for (kind, seed) in KINDS.into_iter().flat_map(|kind| (0..15).map(move |seed| (kind, seed))) {
        let (input, mut driver) = (random_input(seed, 80, 25), kind.driver(25));
        input.iter().for_each(|(key, value, time)| send(&mut driver, &[(key, value, *time)]));
        driver.finish().unwrap();

        let mut finals = driver.read(&texts("finals")).unwrap();
        finals.iter_mut().for_each(|(_, letters)| *letters = sorted(letters));
        finals.sort();
        assert_eq!(finals, Vec::from_iter(expected(kind, &input)), "{kind:?}, seed {seed}");
        let latest = BTreeMap::from_iter(driver.read(&rows("updates")).unwrap());
        let latest = Vec::from_iter(latest.into_iter().filter_map(|(at, row)| Some((at, sorted(&row?)))));
        assert_eq!(latest, finals, "{kind:?}, seed {seed}");
        assert_eq!(causes(&mut driver), NONE);
    }
}

#[test]
fn no_update_follows_the_final_result_of_its_window() {
    for (kind, seed) in KINDS.into_iter().flat_map(|kind| (0..10).map(move |seed| (kind, seed))) {
        let (mut driver, mut closed, mut latest) = (kind.driver(3), BTreeSet::new(), BTreeMap::new());
        for (key, value, time) in random_input(seed, 80, 30) {
            send(&mut driver, &[(&key, &value, time)]);
            for (at, row) in driver.read(&rows("updates")).unwrap() {
                assert!(!closed.contains(&at), "{kind:?}, seed {seed}: {at} has changed");
                latest.insert(at, row);
            }
            for (at, result) in driver.read(&rows("finals")).unwrap() {
                assert_eq!(latest[&at], result, "{kind:?}, seed {seed}: {at}");
                assert!(closed.insert(at));
            }
        }
        assert!(!closed.is_empty() && !causes(&mut driver).is_empty());
    }
}
