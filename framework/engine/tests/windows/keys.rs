use tidemill_api::Codec;
use tidemill_engine::log::Partition;
use tidemill_engine::{Window, WindowedKey};

use super::*;

fn windowed(start: i64, end: i64) -> Windowed<String> {
    Windowed { key: "ab".into(), window: Window { start: RecordTime(start), end: RecordTime(end) } }
}

#[test]
fn windowed_keys_have_the_bytes_of_kafka_streams() {
    let layouts: [(_, &[u8]); 2] = [
        (WindowedKey::time(Utf8, ms(256)), b"ab\0\0\0\0\0\0\0\x02"),
        (WindowedKey::session(Utf8), b"ab\0\0\0\0\0\0\x01\x02\0\0\0\0\0\0\0\x02"),
    ];
    for (codec, bytes) in layouts {
        assert_eq!(codec.encode_to_vec(&windowed(2, 258)).unwrap(), bytes);
        assert_eq!(codec.decode_bytes(bytes).unwrap(), windowed(2, 258));
        assert_eq!(codec.partitioned_part(bytes), b"ab");
        assert!(codec.decode_bytes(&bytes[3..]).unwrap_err().to_string().contains("a window takes"));
    }
}

#[test]
fn a_window_of_another_size_is_not_written() {
    let fault = WindowedKey::time(Utf8, ms(5)).encode_to_vec(&windowed(0, 10)).unwrap_err();
    assert_eq!(fault.to_string(), "the window from 0 to 10 has another size");
}

#[test]
fn all_windows_of_a_key_go_to_the_partition_of_that_key() {
    let (app, out) = (Topology::new(), Topic::new("out", WindowedKey::session(Utf8), Nullable::new(Utf8)));
    Kind::Sessions.concatenate(app.stream(&texts("in")).group_by_key(), ms(0), None).updates().to(&out);
    let mut driver = TestDriver::with_partitions(app, 7).unwrap();
    random_input(0, 30, 0).iter().for_each(|(key, value, time)| send(&mut driver, &[(key, value, *time)]));
    let records = driver.read_records(&out).unwrap();
    assert!(records.len() > 30);
    assert!(records.iter().all(|record| record.partition == Partition::of_key(record.key.key.as_bytes(), 7)));
}

#[test]
fn windowed_tables_join_by_key_and_window() {
    for kind in KINDS {
        let app = Topology::new();
        let left = kind.concatenate(app.stream(&texts("in")).group_by_key(), ms(100), None).updates();
        let counted = app.stream(&texts("other")).group_by_key();
        let right = match kind {
            Kind::Tumbling | Kind::Hopping => counted.window(Tumbling::of(ms(10))).count("counts"),
            Kind::Sliding => counted.window(Sliding::of(ms(10))).count("counts"),
            Kind::Sessions => counted.sessions(Sessions::with_gap(ms(10))).count("counts"),
        };
        let joined = left.join(right.updates(), |all, count| format!("{all}{count}"));
        joined.to_stream().select_key(|at, _| at.key.clone()).to(&rows("out"));
        let mut driver = TestDriver::with_partitions(app, 3).unwrap();
        send(&mut driver, &[("a", "x", 1), ("a", "y", 50), ("b", "z", 1)]);
        driver.pipe_at(&texts("other"), "a", "", RecordTime(1)).unwrap();
        assert_eq!(seen(&mut driver, "out"), ["a = x1 @1"], "{kind:?}");
    }
}
