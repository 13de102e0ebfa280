use sensors_formats::Format::Thrift;
use sensors_model::{Duration, Position, Reading, SensorState, StateDuration, Timestamp};

use crate::{MEGABYTE, assert_refused, decode, durations, state, states};

const SCHEMA: &str = include_str!("../../schemas/sensors.thrift");

/// The lines of a definition in the schema, split into words.
fn definition(kind: &str, name: &str) -> Option<impl Iterator<Item = Vec<&'static str>> + use<>> {
    let (_, rest) = SCHEMA.split_once(&format!("\n{kind} {name} {{\n"))?;
    Some(rest.lines().take_while(|line| *line != "}").map(|line| line.split_whitespace().collect()))
}

/// Encodes a struct from the schema alone. `value` gives the text of each field by its name.
fn by_the_schema(name: &str, value: &impl Fn(&str) -> Option<&'static str>) -> Vec<u8> {
    let mut out = Vec::new();
    for words in definition("struct", name).unwrap() {
        let [number, "required", kind, field] = words[..] else { panic!("unexpected field: {words:?}") };
        let Some(text) = value(field) else { continue };
        let (code, body) = match (kind, definition("enum", kind)) {
            ("i64", _) => (0x0A, text.parse::<i64>().unwrap().to_be_bytes().to_vec()),
            ("string", _) => (0x0B, [&(text.len() as i32).to_be_bytes(), text.as_bytes()].concat()),
            (_, Some(mut symbols)) => {
                let number: i32 = symbols.find(|words| words[0] == text).unwrap()[2].parse().unwrap();
                (0x08, number.to_be_bytes().to_vec())
            }
            (_, None) => (0x0C, by_the_schema(kind, value)),
        };
        out.push(code);
        out.extend(number.trim_end_matches(':').parse::<i16>().unwrap().to_be_bytes());
        out.extend(body);
    }
    out.push(0);
    out
}

fn sample(field: &str, position: &'static str) -> &'static str {
    match field {
        "id" => "door",
        "reading" => "",
        "time" => "-5",
        "position" => position,
        "duration" => "7",
        _ => panic!("the model has no {field}"),
    }
}

#[test]
fn the_code_writes_and_reads_what_the_schema_says() {
    for (position, symbol) in [(Position::Off, "OFF"), (Position::On, "ON")] {
        let value = |field: &str| Some(sample(field, symbol));
        let reading = Reading { time: Timestamp::from_nanosecond(-5).unwrap(), position };

        let state = SensorState { id: "door".into(), reading };
        let bytes = by_the_schema("SensorState", &value);
        assert_eq!(states(Thrift).encode_to_vec(&state).unwrap(), bytes);
        assert_eq!(states(Thrift).decode_bytes(&bytes).unwrap(), state);

        let lasted = StateDuration { id: state.id, reading, duration: Duration::from_nanos(7) };
        let bytes = by_the_schema("StateDuration", &value);
        assert_eq!(durations(Thrift).encode_to_vec(&lasted).unwrap(), bytes);
        assert_eq!(durations(Thrift).decode_bytes(&bytes).unwrap(), lasted);
    }
    assert_eq!(definition("enum", "Position").unwrap().count(), 2);
}

#[test]
fn every_field_is_required() {
    for absent in ["id", "reading", "time", "position", "duration"] {
        let bytes = by_the_schema("StateDuration", &|field| (field != absent).then(|| sample(field, "ON")));
        let fault = durations(Thrift).decode_bytes(&bytes).unwrap_err();
        assert_eq!(fault.to_string(), format!("the {absent} is missing"));
    }
}

fn before_a_valid_state(field: &[u8]) -> Vec<u8> {
    [field, &states(Thrift).encode_to_vec(&state("a")).unwrap()].concat()
}

#[test]
fn a_known_number_with_another_type_is_an_unknown_field() {
    assert_eq!(decode(Thrift, before_a_valid_state(b"\x08\0\x01abcd")).unwrap(), state("a"));
}

#[test]
fn deep_nesting_in_an_unknown_field_is_refused() {
    let lists = [&b"\x0F\0\x09"[..], &b"\x0F\0\0\0\x01".repeat(MEGABYTE / 5)].concat();
    assert_refused(Thrift, before_a_valid_state(&lists), "cannot parse past");
    assert_refused(Thrift, b"\x0C\0\x09".repeat(MEGABYTE / 3), "depth 64");
}

#[test]
fn a_length_beyond_the_message_is_refused_before_it_is_used() {
    for field in
        [&b"\x0B\0\x01"[..], b"\x0B\0\x09", b"\x0F\0\x09\x02", b"\x0E\0\x09\x0C", b"\x0D\0\x09\x02\x02"]
    {
        let claiming = |length: i32| before_a_valid_state(&[field, &length.to_be_bytes()].concat());
        assert_refused(Thrift, claiming(1000), "exceeds");
        assert_refused(Thrift, claiming(i32::MAX), "exceeds");
        assert_refused(Thrift, claiming(-1), "Negative");
    }
}
