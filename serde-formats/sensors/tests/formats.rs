//! Holds the codecs and their schema files to bytes that independent libraries wrote, and to random and
//! damaged messages.
#![allow(clippy::unwrap_used)]

use std::fmt::Debug;

use sensors_formats::{Codecs, Format, recognize};
use sensors_model::{Duration, Position, Reading, SensorState, StateDuration, Timestamp};
use serde_json::Value;
use tidemill_api::{Decoding, Fault, FaultKind, HeadersBuf, Role, SharedCodec};
use tidemill_avro::AvroSchema;
use tidemill_confluent::mock::MockRegistry;

const VALID: &str =
    concat!(include_str!("vectors/vectors.jsonl"), include_str!("vectors/vectors-header-guid.jsonl"));
const INVALID: &str = include_str!("vectors/rejects.jsonl");

/// Codecs on a registry that holds the vectors' schemas, and that serves for as long as it is kept.
fn codecs() -> (Codecs, MockRegistry) {
    let mock = MockRegistry::start().unwrap();
    mock.load(include_str!("vectors/registry.json")).unwrap();
    (Codecs { registry: Some(mock.connect().unwrap()), ..Codecs::default() }, mock)
}

struct Vector {
    line: Value,
    format: Format,
    bytes: Vec<u8>,
    headers: HeadersBuf,
    states: SharedCodec<SensorState>,
    durations: SharedCodec<StateDuration>,
}

impl Vector {
    fn all(file: &str, codecs: &Codecs) -> Vec<Self> {
        let vector = |line: &str| {
            let line: Value = serde_json::from_str(line).unwrap();
            let unhex = |text: &Value| hex::decode(text.as_str().unwrap()).unwrap();
            let (mut headers, mut codecs) = (HeadersBuf::default(), codecs.clone());
            line["headers"]
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| headers.add(name, unhex(value)));
            codecs
                .writer_schemas
                .extend(line.get("writer_schema").map(|json| AvroSchema::parse(&json.to_string()).unwrap()));
            let format = line["format"].as_str().unwrap().parse().ok()?;
            let (states, durations) =
                (codecs.sensor_state(format).unwrap(), codecs.state_duration(format).unwrap());
            Some(Self { format, bytes: unhex(&line["hex"]), headers, states, durations, line })
        };
        file.lines().filter_map(vector).collect()
    }

    fn is_reading(&self) -> bool {
        self.line["type"] == "SensorState"
    }

    fn decode<T: 'static>(&self, codec: &SharedCodec<T>, bytes: &[u8]) -> Result<T, Fault> {
        codec.decode(bytes, &Decoding { topic: "", role: Role::Value, headers: self.headers.view() })
    }

    fn holds<T: PartialEq + Debug + 'static>(&self, codec: &SharedCodec<T>, expected: &T) {
        assert_eq!(
            self.decode(codec, &self.bytes).as_ref().map_err(Fault::to_string),
            Ok(expected),
            "{}",
            self.line
        );
        if self.line["canonical"] == true {
            assert_eq!(codec.encode_to_vec(expected).unwrap(), self.bytes, "{}", self.line);
        }
    }

    fn refusal(&self, bytes: &[u8]) -> Option<FaultKind> {
        let fault = match self.is_reading() {
            true => self.decode(&self.states, bytes).err(),
            false => self.decode(&self.durations, bytes).err(),
        };
        fault.map(|fault| fault.kind())
    }
}

#[test]
fn valid_vectors_decode_and_canonical_ones_encode() {
    let (codecs, _registry) = codecs();
    for vector in Vector::all(VALID, &codecs) {
        let value = &vector.line["value"];
        let number = |name: &str| value[name].as_i64().unwrap();
        let id = value["id"].as_str().unwrap().into();
        let time = Timestamp::new(number("seconds"), number("nanos") as i32).unwrap();
        let reading = Reading { time, position: value["position"].as_str().unwrap().parse().unwrap() };
        if vector.is_reading() {
            vector.holds(&vector.states, &SensorState { id, reading });
        } else {
            let duration = Duration::new(number("duration_seconds") as u64, number("duration_nanos") as u32);
            vector.holds(&vector.durations, &StateDuration { id, reading, duration });
        }
    }
}

#[test]
fn invalid_vectors_are_bad_records() {
    let (codecs, _registry) = codecs();
    for vector in Vector::all(INVALID, &codecs) {
        assert_eq!(vector.refusal(&vector.bytes), Some(FaultKind::BadRecord), "{}", vector.line);
    }
}

fn result_codecs(codecs: &Codecs) -> [(Format, SharedCodec<StateDuration>); Format::ALL.len()] {
    Format::ALL.map(|format| (format, codecs.state_duration(format).unwrap()))
}

#[test]
fn a_random_value_round_trips_within_its_size_bound_or_lies_outside_the_formats_range() {
    let (mut random, (codecs, _registry)) = (fastrand::Rng::with_seed(2), codecs());
    let codecs = result_codecs(&codecs);
    for _ in 0..1500 {
        let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
        let time = Timestamp::from_nanosecond(random.i128(range) >> random.u32(..70)).unwrap();
        let character = |_| match random.u8(..3) {
            0 => random.choice("\t\n\r \"'\\<>&;:{}".chars().collect::<Vec<_>>()).unwrap(),
            1 => random.char(' '..='\u{d7ff}'),
            _ => random.char('\u{10000}'..),
        };
        let id: String = (0..time.as_nanosecond().rem_euclid(40)).map(character).collect();
        let lasted = StateDuration {
            id: id.as_str().into(),
            reading: Reading { time, position: if random.bool() { Position::On } else { Position::Off } },
            duration: Duration::new(random.u64(..) >> random.u32(1..64), random.u32(..1_000_000_000)),
        };
        let fits_int64 =
            i64::try_from(time.as_nanosecond()).is_ok() && i64::try_from(lasted.duration.as_nanos()).is_ok();
        for (format, codec) in &codecs {
            let counts_nanoseconds =
                ["avro", "thrift", "ion"].iter().any(|name| format.name().contains(name));
            let encoded = codec.encode_to_vec(&lasted);
            assert_eq!(encoded.is_ok(), fits_int64 || !counts_nanoseconds, "{format}: {lasted:?}");
            if let Ok(bytes) = encoded {
                assert_eq!(codec.decode_bytes(&bytes).unwrap(), lasted, "{format}");
                assert!(codec.size_bound(&lasted).is_none_or(|bound| bytes.len() <= bound));
                assert!(!format.is_text() || !bytes.contains(&b'\n'), "{format}");
            }
        }
    }
}

#[test]
fn a_duration_beyond_the_format_is_refused_when_written() {
    let reading = Reading { time: Timestamp::UNIX_EPOCH, position: Position::On };
    let (lasted, (codecs, _registry)) =
        (StateDuration { id: "a".into(), reading, duration: Duration::MAX }, codecs());
    for (format, codec) in result_codecs(&codecs) {
        assert_eq!(codec.encode_to_vec(&lasted).unwrap_err().kind(), FaultKind::BadRecord, "{format}");
        assert_eq!((codec.size_bound(&lasted), codec.format()), (None, format.name()));
    }
}

#[test]
fn damaged_messages_decode_or_are_bad_records() {
    let (mut random, (codecs, _registry)) = (fastrand::Rng::with_seed(3), codecs());
    for vector in Vector::all(VALID, &codecs) {
        for _ in 0..100 {
            let mut bytes = vector.bytes.clone();
            let at = random.usize(..bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, random.u8(..)),
                2 => bytes[at] = random.choice(*b"-.eE09\"\\\xff").unwrap(),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
            assert!(
                matches!(vector.refusal(&bytes), None | Some(FaultKind::BadRecord)),
                "{}",
                hex::encode(bytes)
            );
        }
    }
}

#[test]
fn json_times_have_three_six_or_nine_decimals_and_their_true_value_before_1970() {
    let [json, json_iso] =
        [Format::Json, Format::JsonIso].map(|format| Codecs::default().sensor_state(format).unwrap());
    for (seconds, iso) in [
        ("443634300.000000000", "1984-01-22T15:45:00Z"),
        ("443634300.500000000", "1984-01-22T15:45:00.500Z"),
        ("443634300.000010000", "1984-01-22T15:45:00.000010Z"),
        ("-0.250000000", "1969-12-31T23:59:59.750Z"),
        ("-1.000000001", "1969-12-31T23:59:58.999999999Z"),
    ] {
        let numeric = format!(r#"{{"id":"a","time":{seconds},"position":"on"}}"#);
        let state = json.decode_bytes(numeric.as_bytes()).unwrap();
        let written =
            |codec: &SharedCodec<_>| String::from_utf8(codec.encode_to_vec(&state).unwrap()).unwrap();
        assert_eq!(written(&json), numeric);
        assert_eq!(written(&json_iso), format!(r#"{{"id":"a","time":"{iso}","position":"on"}}"#));
    }
}

#[test]
fn iso_durations_may_have_days_but_no_larger_unit() {
    let codec = Codecs::default().state_duration(Format::Json).unwrap();
    let seconds = |duration: &str| {
        let json = format!(r#"{{"id":"a","time":0,"position":"ON","duration":"{duration}"}}"#);
        codec.decode_bytes(json.as_bytes()).ok().map(|lasted| lasted.duration.as_secs())
    };
    assert_eq!(["P2DT1H", "PT90S"].map(seconds), [Some(176_400), Some(90)]);
    assert_eq!(["P1W", "P1M", "P1Y", "-PT1S"].map(seconds), [None; 4]);
}

#[test]
fn the_format_of_a_reading_is_recognized() {
    let mut readings = Vector::all(VALID, &codecs().0);
    readings.retain(|vector| vector.line["name"] == "readme-input-1");
    assert_eq!(readings.len(), Format::ALL.len());
    readings.iter().for_each(|vector| assert_eq!(recognize(&vector.bytes), Some(vector.format)));
    assert_eq!(recognize(b"hello"), None);
}
