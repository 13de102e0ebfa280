use std::collections::HashMap;

use sensors_model::Position::{self, Off, On};
use sensors_model::Reading;

use super::*;

fn state(id: &str, second: i64, position: Position) -> SensorState {
    SensorState {
        id: id.into(),
        reading: Reading { time: Timestamp::from_second(second).unwrap(), position },
    }
}

/// The position, start and length in seconds of each result of one sensor.
fn results(report: Report, readings: &[(i64, Position)]) -> Vec<(Position, i64, u64)> {
    let mut runs = HashMap::new();
    readings
        .iter()
        .filter_map(|&(second, position)| observe(&mut runs, &state("a", second, position), report).unwrap())
        .map(|run| (run.reading.position, run.reading.time.as_second(), run.duration.as_secs()))
        .collect()
}

const EXAMPLE: [(i64, Position); 4] = [(0, Off), (10, Off), (30, On), (90, Off)];

#[test]
fn every_reading_after_the_first_gives_the_position_until_now() {
    assert_eq!(results(Report::EveryReading, &EXAMPLE), [(Off, 0, 10), (Off, 0, 30), (On, 30, 60)]);
}

#[test]
fn intermediate_results_can_be_left_out() {
    assert_eq!(results(Report::Switches, &EXAMPLE), [(Off, 0, 30), (On, 30, 60)]);
}

#[test]
fn an_equal_time_is_not_delayed() {
    assert_eq!(
        results(Report::EveryReading, &[(0, Off), (5, Off), (5, On), (5, Off)])[1..],
        [(Off, 0, 5), (On, 5, 0)]
    );
}

#[test]
fn a_reading_before_the_latest_is_delayed_and_leaves_the_state_alone() {
    for report in [Report::EveryReading, Report::Switches] {
        let mut runs = HashMap::new();
        observe(&mut runs, &state("a", 0, Off), report).unwrap();
        observe(&mut runs, &state("a", 20, Off), report).unwrap();
        let before = runs.clone();
        for (second, late) in [(10, 10), (-5, 25)] {
            let error = observe(&mut runs, &state("a", second, On), report).unwrap_err();
            assert!(matches!(error, Error::Delayed { late_by, .. } if late_by.as_secs() == late), "{error}");
            assert_eq!(runs, before);
        }
    }
}

#[test]
fn durations_are_exact_over_the_whole_range_of_times() {
    let mut runs = HashMap::new();
    let at = |time| SensorState { id: "a".into(), reading: Reading { time, position: On } };
    observe(&mut runs, &at(Timestamp::MIN), Report::EveryReading).unwrap();
    let result = observe(&mut runs, &at(Timestamp::MAX), Report::EveryReading).unwrap().unwrap();
    let expected = Timestamp::MAX.as_nanosecond() - Timestamp::MIN.as_nanosecond();
    assert_eq!(result.duration.as_nanos(), expected.unsigned_abs());
}

#[test]
fn sensors_do_not_share_state() {
    let mut runs = HashMap::new();
    observe(&mut runs, &state("a", 10, Off), Report::EveryReading).unwrap();
    assert_eq!(observe(&mut runs, &state("b", 0, On), Report::EveryReading).unwrap(), None);
}

#[test]
fn a_forgotten_sensor_starts_afresh() {
    let mut runs = HashMap::new();
    observe(&mut runs, &state("a", 10, Off), Report::EveryReading).unwrap();
    forget(&mut runs, &"a".into()).unwrap();
    assert_eq!(observe(&mut runs, &state("a", 0, On), Report::EveryReading).unwrap(), None);
}

#[test]
fn a_key_is_absent_or_equal_to_the_id() {
    let reading = state("a", 0, On);
    assert_eq!(sensor_of(None, Some(&reading)).unwrap().as_str(), "a");
    assert_eq!(sensor_of(Some("a".into()), Some(&reading)).unwrap().as_str(), "a");
    assert_eq!(sensor_of(Some("b".into()), None).unwrap().as_str(), "b");
    assert!(matches!(sensor_of(Some("b".into()), Some(&reading)), Err(Error::KeyMismatch { .. })));
    assert!(matches!(sensor_of(None, None), Err(Error::Anonymous)));
}
