//! `sensors convert`.
#![allow(clippy::unwrap_used)]

mod common;

use common::{EXAMPLE_RESULTS, Finished, REGISTRY, finish, sensors};
use sensors_formats::Format;

fn convert(kind: &str, [from, to]: [&str; 2], flags: &[&str], input: &str) -> Finished {
    finish(sensors(&["convert", "--type", kind, "--from", from, "--to", to]).args(flags), input)
}

#[test]
fn records_and_tombstones_survive_a_trip_through_every_format() {
    let original = format!("{EXAMPLE_RESULTS}\n");
    let (mut text, mut format) = (original.clone(), Format::JsonIso);
    for next in Format::ALL.into_iter().chain([Format::JsonIso]) {
        text = convert(
            "state-duration",
            [format.name(), next.name()],
            &["--schema-registry", REGISTRY.url()],
            &text,
        )
        .success();
        format = next;
    }
    assert_eq!(text, original);
}

const JSON: &str = r#"{"id":"Sensor 1","time":443634300.000000000,"position":"off"}"#;
const PROTOBUF: &str = "0a0853656e736f722031120a0a0608fca4c5d3011001";

#[test]
fn hex_covers_both_sides_and_a_bad_line_is_named_and_skipped() {
    let input = format!("{0}\r\nxyz\n00\n{0}", hex::encode_upper(JSON));
    let finished = convert("sensor-state", ["json", "protobuf"], &["--hex"], &input);
    assert_eq!((finished.code, finished.stdout), (Some(1), format!("{PROTOBUF}\n{PROTOBUF}\n")));
    let places: Vec<_> =
        finished.stderr.lines().map(|line| line.split(": ").take(3).collect::<Vec<_>>()).collect();
    assert_eq!(
        places,
        [
            ["error", "stdin, line 2", "the line is not hex"],
            ["error", "stdin, line 3", "cannot read it as json"]
        ]
    );
}

#[test]
fn avro_of_another_writer_is_read_once_its_schema_is_given() {
    let vectors = include_str!("../serde-formats/sensors/tests/vectors/vectors.jsonl").lines();
    let mut vectors = vectors.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let vector =
        vectors.find(|vector| vector["format"] == "avro" && vector["name"] == "evolved-comment").unwrap();
    let (hex, file) = (vector["hex"].as_str().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, vector["writer_schema"].to_string()).unwrap();

    assert!(
        convert("state-duration", ["avro", "json"], &[], hex)
            .failure()
            .contains("fingerprint 6e15c329556c9c17")
    );
    let json =
        convert("state-duration", ["avro", "json"], &["--writer-schema", file.path().to_str().unwrap()], hex);
    assert!(json.success().ends_with("\"duration\":15.999999999}\n"));
}

#[test]
fn a_missing_or_failing_registry_stops_the_command_with_one_message() {
    let to_confluent = |flags: &[&str]| {
        convert("sensor-state", ["json", "confluent-avro"], flags, &format!("{JSON}\n{JSON}\n")).failure()
    };
    assert!(to_confluent(&[]).contains("pass --schema-registry URL"));
    let registry = tidemill_confluent::mock::MockRegistry::start().unwrap();
    assert!(
        to_confluent(&["--schema-registry", registry.url(), "--no-auto-register"])
            .contains("input-topic-value")
    );
    assert!(
        to_confluent(&["--schema-registry", registry.url(), "--schema-id-in-header"]).contains("headers")
    );
    registry.require("Bearer right");
    assert!(
        to_confluent(&["--schema-registry", registry.url(), "--registry-token", "wrong"]).contains("401")
    );
}

#[test]
fn a_password_in_the_file_does_not_show_in_the_help() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "registry-password: hunter2\nschema-registry: http://ann:hunter2@host").unwrap();
    let help = finish(
        sensors(&["convert", "--config"])
            .arg(file.path())
            .arg("--help")
            .env("SENSORS_REGISTRY_TOKEN", "hunter2"),
        "",
    );
    assert!(!help.success().contains("hunter2"));
}
