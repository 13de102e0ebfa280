//! Holds the codecs to bytes that independent libraries wrote, and to random and damaged messages.
#![allow(clippy::unwrap_used)]

use std::fmt::Debug;

use sensors_formats::{Format, Likeness, recognize};
use sensors_model::{Duration, Position, Reading, SensorState, StateDuration, Timestamp};
use serde_json::Value;
use tidemill_api::{FaultKind, SharedCodec};

struct Vector {
    line: Value,
    bytes: Vec<u8>,
}

impl Vector {
    fn all(file: &str) -> impl Iterator<Item = Self> {
        file.lines().map(|line| {
            let line: Value = serde_json::from_str(line).unwrap();
            Self { bytes: hex::decode(line["hex"].as_str().unwrap()).unwrap(), line }
        })
    }

    fn format(&self) -> Option<Format> {
        self.line["format"].as_str().unwrap().parse().ok()
    }

    fn is_reading(&self) -> bool {
        self.line["type"] == "SensorState"
    }

    fn holds<T: PartialEq + Debug + 'static>(&self, codec: &SharedCodec<T>, expected: &T) {
        assert_eq!(&codec.decode_bytes(&self.bytes).unwrap(), expected, "{}", self.line);
        if self.line["canonical"] == true {
            assert_eq!(codec.encode_to_vec(expected).unwrap(), self.bytes, "{}", self.line);
        }
    }

    fn refusal(&self, format: Format, bytes: &[u8]) -> Option<FaultKind> {
        let fault = match self.is_reading() {
            true => format.sensor_state().decode_bytes(bytes).err(),
            false => format.state_duration().decode_bytes(bytes).err(),
        };
        fault.map(|fault| fault.kind())
    }
}

const VALID: &str = include_str!("vectors/vectors.jsonl");
const INVALID: &str = include_str!("vectors/rejects.jsonl");

fn supported(file: &str) -> Vec<(Format, Vector)> {
    Vector::all(file).filter_map(|vector| Some((vector.format()?, vector))).collect()
}

#[test]
fn valid_vectors_decode_and_canonical_ones_encode() {
    let vectors = supported(VALID);
    assert_eq!(vectors.len(), 87);
    for (format, vector) in vectors {
        let value = &vector.line["value"];
        let number = |name: &str| value[name].as_i64().unwrap();
        let id = value["id"].as_str().unwrap().into();
        let time = Timestamp::new(number("seconds"), number("nanos") as i32).unwrap();
        let reading = Reading { time, position: value["position"].as_str().unwrap().parse().unwrap() };
        if vector.is_reading() {
            vector.holds(&format.sensor_state(), &SensorState { id, reading });
        } else {
            let duration = Duration::new(number("duration_seconds") as u64, number("duration_nanos") as u32);
            vector.holds(&format.state_duration(), &StateDuration { id, reading, duration });
        }
    }
}

#[test]
fn invalid_vectors_are_bad_records() {
    let vectors = supported(INVALID);
    assert_eq!(vectors.len(), 29);
    for (format, vector) in vectors {
        assert_eq!(vector.refusal(format, &vector.bytes), Some(FaultKind::BadRecord), "{}", vector.line);
    }
}

#[test]
fn random_values_round_trip_within_their_size_bound() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
        let time = Timestamp::from_nanosecond(random.i128(range) >> random.u32(..70)).unwrap();
        let id: String = (0..random.usize(..40)).map(|_| random.char(..)).collect();
        let lasted = StateDuration {
            id: id.as_str().into(),
            reading: Reading { time, position: if random.bool() { Position::On } else { Position::Off } },
            duration: Duration::new(random.u64(..) >> random.u32(1..64), random.u32(..1_000_000_000)),
        };
        for codec in Format::ALL.map(Format::state_duration) {
            let bytes = codec.encode_to_vec(&lasted).unwrap();
            assert_eq!(codec.decode_bytes(&bytes).unwrap(), lasted);
            assert!(codec.size_bound(&lasted).is_none_or(|bound| bytes.len() <= bound));
        }
    }
}

#[test]
fn a_duration_beyond_the_format_is_refused_when_written() {
    let reading = Reading { time: Timestamp::UNIX_EPOCH, position: Position::On };
    let lasted = StateDuration { id: "a".into(), reading, duration: Duration::MAX };
    for codec in Format::ALL.map(Format::state_duration) {
        assert!(codec.encode_to_vec(&lasted).is_err(), "{}", codec.format());
        assert_eq!(codec.size_bound(&lasted), None);
    }
}

#[test]
fn damaged_messages_decode_or_are_bad_records() {
    let mut random = fastrand::Rng::with_seed(3);
    for (format, vector) in supported(VALID) {
        for _ in 0..300 {
            let mut bytes = vector.bytes.clone();
            let at = random.usize(..bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, random.u8(..)),
                2 => bytes[at] = random.choice(*b"-.eE09\"\\\xff").unwrap(),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
            assert!(matches!(vector.refusal(format, &bytes), None | Some(FaultKind::BadRecord)));
        }
    }
}

#[test]
fn json_times_have_three_six_or_nine_decimals_and_their_true_value_before_1970() {
    for (seconds, iso) in [
        ("443634300.000000000", "1984-01-22T15:45:00Z"),
        ("443634300.500000000", "1984-01-22T15:45:00.500Z"),
        ("443634300.000010000", "1984-01-22T15:45:00.000010Z"),
        ("-0.250000000", "1969-12-31T23:59:59.750Z"),
        ("-1.000000001", "1969-12-31T23:59:58.999999999Z"),
    ] {
        let numeric = format!(r#"{{"id":"a","time":{seconds},"position":"on"}}"#);
        let state = Format::Json.sensor_state().decode_bytes(numeric.as_bytes()).unwrap();
        let written =
            |format: Format| String::from_utf8(format.sensor_state().encode_to_vec(&state).unwrap());
        assert_eq!(written(Format::Json).unwrap(), numeric);
        assert_eq!(
            written(Format::JsonIso).unwrap(),
            format!(r#"{{"id":"a","time":"{iso}","position":"on"}}"#)
        );
    }
}

#[test]
fn iso_durations_may_have_days_but_no_larger_unit() {
    let seconds = |duration: &str| {
        let json = format!(r#"{{"id":"a","time":0,"position":"ON","duration":"{duration}"}}"#);
        Format::Json
            .state_duration()
            .decode_bytes(json.as_bytes())
            .ok()
            .map(|lasted| lasted.duration.as_secs())
    };
    assert_eq!(["P2DT1H", "PT90S"].map(seconds), [Some(176_400), Some(90)]);
    assert_eq!(["P1W", "P1M", "P1Y", "-PT1S"].map(seconds), [None; 4]);
}

#[test]
fn the_format_of_a_reading_is_recognized() {
    let readings: Vec<_> =
        Vector::all(VALID).filter(|vector| vector.line["name"] == "readme-input-1").collect();
    assert!(readings.len() >= 9);
    for vector in readings {
        match (vector.format(), recognize(&vector.bytes)) {
            (Some(format), likeness) => assert_eq!(likeness, Some(Likeness::Format(format))),
            (None, likeness) => assert!(matches!(likeness, Some(Likeness::Foreign(_))), "{}", vector.line),
        }
    }
    assert_eq!(recognize(b"hello"), None);
}
