//! What the vectors leave open for XML, Thrift and Ion: edge values, hostile input and the schema.
#![allow(clippy::unwrap_used)]

mod damage;
mod ion;
mod thrift;
mod xml;

use sensors_formats::{Codecs, Format};
use sensors_model::{Duration, Position, Reading, SensorState, StateDuration, Timestamp};
use tidemill_api::{Fault, FaultKind, SharedCodec};

const FORMATS: [Format; 4] = [Format::Xml, Format::Thrift, Format::IonBinary, Format::IonText];
const MEGABYTE: usize = 1 << 20;

fn states(format: Format) -> SharedCodec<SensorState> {
    Codecs::default().sensor_state(format).unwrap()
}

fn durations(format: Format) -> SharedCodec<StateDuration> {
    Codecs::default().state_duration(format).unwrap()
}

/// On since 1970.
fn state(id: &str) -> SensorState {
    SensorState { id: id.into(), reading: Reading { time: Timestamp::UNIX_EPOCH, position: Position::On } }
}

/// Decodes on a stack of 2 MiB, whatever the test runner's is.
fn decode(format: Format, bytes: impl AsRef<[u8]>) -> Result<SensorState, Fault> {
    let bytes = bytes.as_ref().to_vec();
    let thread = std::thread::Builder::new().stack_size(2 * MEGABYTE);
    thread.spawn(move || states(format).decode_bytes(&bytes)).unwrap().join().unwrap()
}

#[track_caller]
fn assert_refused(format: Format, bytes: impl AsRef<[u8]>, reason: &str) {
    let fault = decode(format, bytes).unwrap_err();
    let message = fault.to_string();
    assert_eq!(fault.kind(), FaultKind::BadRecord);
    assert!(message.contains(reason), "{reason:?} is not in {message:.300}");
    assert!(message.len() < 300 && !message.contains('\n'), "{message:.300}");
}

#[test]
fn each_codec_has_the_name_of_its_format() {
    let names = FORMATS.map(|format| states(format).format().to_owned());
    assert_eq!(names, ["xml", "thrift", "ion-binary", "ion-text"]);
}

#[test]
fn every_character_survives_in_an_id_unless_xml_cannot_carry_it() {
    for character in
        ('\0'..='\u{17F}').chain(['\u{2028}', '\u{FEFF}', '\u{FFFD}', '\u{FFFE}', '\u{FFFF}', char::MAX])
    {
        let state = state(&format!("{character} \\{character}\r\n{character}"));
        let beyond_xml =
            matches!(character, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}');
        for format in FORMATS {
            match states(format).encode_to_vec(&state) {
                Ok(bytes) => {
                    assert_eq!(states(format).decode_bytes(&bytes).unwrap(), state);
                    assert!(!format.is_text() || !bytes.contains(&b'\n'));
                }
                Err(fault) => assert!(format == Format::Xml && beyond_xml, "{format}: {fault}"),
            }
        }
    }
}

#[test]
fn the_ends_of_the_int64_range_survive_and_one_step_further_is_refused() {
    let (min, max) = (i128::from(i64::MIN), i128::from(i64::MAX));
    for codec in [Format::Thrift, Format::IonBinary, Format::IonText].map(durations) {
        for (time, duration, fits) in
            [(min, 0, true), (max, max, true), (min - 1, 0, false), (max + 1, 0, false), (0, max + 1, false)]
        {
            let reading =
                Reading { time: Timestamp::from_nanosecond(time).unwrap(), position: Position::Off };
            let lasted =
                StateDuration { id: "a".into(), reading, duration: Duration::from_nanos(duration as u64) };
            match codec.encode_to_vec(&lasted) {
                Ok(bytes) => {
                    assert!(fits && codec.size_bound(&lasted).is_none_or(|bound| bytes.len() <= bound));
                    assert_eq!(codec.decode_bytes(&bytes).unwrap(), lasted);
                }
                Err(fault) => assert!(!fits && codec.size_bound(&lasted).is_none(), "{fault}"),
            }
        }
    }
}
