use tidemill_api::codecs::Int64;
use tidemill_engine::log::Partition;

use super::*;

fn driver_of(partitions: u32, build: impl FnOnce(&Topology)) -> TestDriver {
    let app = Topology::new();
    build(&app);
    TestDriver::with_partitions(app, partitions).unwrap()
}

#[test]
fn a_row_has_the_latest_timestamp_among_its_records_and_survives_a_restart() {
    let mut driver = driver_of(1, |app| {
        app.stream(&texts("in")).group_by_key().reduce("all", |all, more| all + more).to(&rows("out"));
    });
    send(&mut driver, &[("a", "x", 5), ("b", "y", 1)]);
    driver.restart().unwrap();
    send(&mut driver, &[("a", "z", 2)]);
    assert_eq!(seen(&mut driver, "out"), ["a = x @5", "b = y @1", "a = xz @5"]);
}

#[test]
fn a_deleted_row_starts_afresh_and_a_failed_record_leaves_no_trace() {
    let mut driver = driver_of(1, |app| {
        let add = |key: &String, all: String, more: &String| match &**more {
            "clear" => Ok(None),
            "fail" => Err(format!("{key} has failed").into()),
            _ => Ok(Some(all + more)),
        };
        app.stream(&texts("in"))
            .group_by_key()
            .try_aggregate("all", Utf8, || ">".into(), add)
            .to(&rows("out"));
    });
    send(&mut driver, &[("a", "x", 5), ("a", "fail", 9), ("a", "y", 1), ("a", "clear", 2), ("a", "z", 3)]);
    assert_eq!(seen(&mut driver, "out"), ["a = >x @5", "a = >xy @5", "a = - @5", "a = >z @3"]);
    assert_eq!(causes(&mut driver), ["a has failed"]);
}

#[test]
fn nulls_are_set_aside_but_for_values_in_hopping_windows_and_sessions() {
    let input = Topic::new("in", Nullable::new(Utf8), Nullable::new(Utf8));
    let mut driver = driver_of(1, |app| {
        let grouped = app.stream(&input).group_by_key();
        let counts = [
            grouped.clone().window(Tumbling::of(ms(10))).count("tumbling"),
            grouped.clone().sessions(Sessions::with_gap(ms(10))).count("sessions"),
            grouped.clone().window(Sliding::of(ms(10))).count("sliding"),
        ];
        for (counts, name) in counts.into_iter().zip(["tumbling", "sessions", "sliding"]) {
            counts.on_close().map(move |_, count| (name.into(), count.to_string())).to(&texts("out"));
        }
        grouped
            .count("plain")
            .to_stream()
            .map(|_, count| ("plain".into(), format!("{count:?}")))
            .to(&texts("out"));
    });
    driver.pipe_at(&input, None, "x".to_owned(), RecordTime(1000)).unwrap();
    driver.pipe_at(&input, "a".to_owned(), None, RecordTime(1)).unwrap();
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "out"), ["tumbling = 1 @1", "sessions = 1 @1"]);
    assert_eq!(
        causes(&mut driver),
        ["tumbling cannot aggregate a null key", "sliding cannot aggregate a null value"]
    );
}

#[test]
fn a_count_of_changed_keys_repartitions_them_without_their_values() {
    let counts = Topic::new("out", Utf8, Nullable::new(Int64));
    let mut driver = driver_of(4, |app| {
        let words = app.stream(&texts("in")).map(|_, word| (word, std::time::Instant::now()));
        words.with_key_codec(Utf8).group_by_key().count("counts").to(&counts);
    });
    send(&mut driver, &["a", "b", "c", "d", "e"].map(|key| (key, "tide", 0)));
    assert_eq!(driver.read(&counts).unwrap().pop(), Some(("tide".into(), Some(5))));
}

#[test]
fn an_aggregate_that_lacks_a_codec_is_refused_by_name() {
    let refusal = refusal(|app| {
        let lengths = app.stream(&texts("in")).map_values(|text| text.len());
        drop(lengths.group_by_key().reduce("longest", |longest, length| longest.max(*length)));
    });
    assert!(refusal.contains("longest needs a codec for its values"), "{refusal}");
}

#[test]
fn a_cogroup_brings_changed_keys_to_where_a_partitioner_has_put_the_others() {
    let placed = texts("placed").partitioned_by(|key, count| Partition(key.len() as u32 % count));
    let mut driver = driver_of(4, |app| {
        let swapped = app.stream(&texts("in")).select_key(|_, value| value.clone()).group_by_key();
        (swapped.cogroup(|all: &mut String, _| all.push('s')))
            .cogroup(app.stream(&placed).group_by_key(), |all, _| all.push('p'))
            .aggregate("both", Utf8, String::new)
            .to(&rows("out"));
    });
    for key in ["a", "bb", "ccc", "dddd", "eeeee"] {
        driver.pipe(&placed, key, "").unwrap();
        send(&mut driver, &[("any", key, 0)]);
        assert_eq!(seen(&mut driver, "out"), [format!("{key} = p @0"), format!("{key} = ps @0")]);
    }
}

#[test]
fn the_streams_of_a_cogroup_share_their_sessions_and_their_clock() {
    let numbers = Topic::new("numbers", Utf8, Int64);
    let mut driver = driver_of(1, |app| {
        (app.stream(&texts("in")).group_by_key().cogroup(|all: &mut String, text| all.push_str(text)))
            .cogroup(app.stream(&numbers).group_by_key(), |all, number| all.push_str(&number.to_string()))
            .sessions(Sessions::with_gap(ms(10)))
            .aggregate("both", Utf8, String::new, |all, more| all.push_str(&more))
            .on_close()
            .select_key(|at, _| label(at))
            .to(&texts("out"));
    });
    send(&mut driver, &[("a", "x", 0)]);
    driver.pipe_at(&numbers, "a", 1, RecordTime(8)).unwrap();
    driver.pipe_at(&numbers, "b", 2, RecordTime(50)).unwrap();
    send(&mut driver, &[("a", "y", 9)]);
    assert_eq!(seen(&mut driver, "out"), ["a 0..8 = x1 @8"]);
    assert_eq!(causes(&mut driver).len(), 1);
}
