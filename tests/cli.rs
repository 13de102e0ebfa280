//! The program as users call it, where no broker is needed.
#![allow(clippy::unwrap_used)]

mod common;

use std::net::TcpListener;

use common::{EXAMPLE_FILE, EXAMPLE_RESULTS, Finished, finish, sensors};

fn example() -> String {
    std::fs::read_to_string(EXAMPLE_FILE).unwrap()
}

fn enrich(flags: &[&str], input: impl AsRef<[u8]>) -> Finished {
    finish(sensors(&["enrich", "-"]).args(flags), input)
}

fn line(second: u32, position: &str) -> String {
    format!("{{\"id\":\"a\",\"time\":{second},\"position\":\"{position}\"}}\n")
}

#[test]
fn the_example_gives_its_three_results() {
    assert_eq!(finish(&mut sensors(&["enrich", EXAMPLE_FILE]), "").success(), EXAMPLE_RESULTS);
    let table = "\
SENSOR    POSITION  SINCE                 DURATION
Sensor 1  off       1984-01-22T15:45:00Z  10s
Sensor 1  off       1984-01-22T15:45:00Z  30s
Sensor 1  on        1984-01-22T15:45:30Z  1m
";
    assert_eq!(enrich(&["--output", "table"], example()).success(), table);
    assert!(include_str!("../README.md").contains(table));
}

#[test]
fn the_rules_can_be_changed() {
    assert_eq!(
        enrich(&["--no-intermediate"], example()).success(),
        EXAMPLE_RESULTS.split_once('\n').unwrap().1
    );
    let input = [line(0, "off"), line(20, "off"), line(10, "on"), "not reached\n".into(), line(30, "on")];
    let without_bad_line = input.concat().replace("not reached\n", "");
    assert_eq!(enrich(&["--delayed", "drop"], without_bad_line).success().lines().count(), 2);
    let stopped = enrich(&["--delayed", "stop"], input.concat());
    assert_eq!(stopped.stdout.lines().count(), 1);
    assert!(stopped.failure().starts_with("error: stdin, line 3: "));
}

#[test]
fn a_tombstone_line_forgets_the_sensor() {
    let tombstone = "{\"id\":\"a\",\"tombstone\":true}\n";
    assert_eq!(enrich(&[], [&line(9, "on"), tombstone, &line(0, "on")].concat()).success(), tombstone);
}

#[test]
fn an_id_cannot_steer_the_terminal() {
    let input = example().replace("Sensor 1", "a\\n\\u001b[2J");
    assert!(enrich(&["--output", "table"], input).success().contains("a\\n\\u{1b}[2J  off"));
}

#[test]
fn generated_readings_depend_on_the_seed_alone_and_are_in_order() {
    let generate =
        |flags: &[&str]| finish(sensors(&["generate", "--count", "500"]).args(flags), "").success();
    assert_eq!(generate(&["--seed", "7"]), generate(&["--seed", "7"]));
    assert_ne!(generate(&["--seed", "7"]), generate(&["--seed", "8"]));
    assert_eq!(enrich(&[], generate(&["--format", "json"])).success().lines().count(), 490);
    let protobuf = hex::decode(generate(&["--format", "protobuf"]).lines().next().unwrap()).unwrap();
    common::codecs()
        .sensor_state(sensors_formats::Format::Protobuf)
        .unwrap()
        .decode_bytes(&protobuf)
        .unwrap();
}

fn with_config(yaml: &str, command: &mut std::process::Command) -> Finished {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&file, yaml).unwrap();
    finish(command.arg("--config").arg(file.path()), "")
}

#[test]
fn flags_go_over_the_environment_and_that_over_the_file() {
    let count = |command: &mut _| {
        with_config("count: 1\nkafka: {brokers: [a, b]}", command).success().lines().count()
    };
    assert_eq!(count(&mut sensors(&["generate"])), 1);
    assert_eq!(count(sensors(&["generate"]).env("SENSORS_COUNT", "2")), 2);
    assert_eq!(count(sensors(&["generate", "--count", "3"]).env("SENSORS_COUNT", "2")), 3);
    for empty in ["", "# nothing yet\n", "kafka:\n"] {
        assert_eq!(with_config(empty, &mut sensors(&["generate"])).success().lines().count(), 100);
    }
}

#[test]
fn a_bad_setting_is_named_with_its_place_and_no_secret_is_shown() {
    for (yaml, expected) in [
        ("kafka:\n  input-topik: x", "did you mean input-topic?"),
        ("threads: 0", "threads cannot be \"0\""),
        ("input-format: yaml", "choose from protobuf, json, json-iso"),
        ("input-topic: a\nkafka: {input-topic: b}", "set twice"),
        ("client:\n  sasl.password: hunter2\n broken", "line 3"),
    ] {
        let error = with_config(yaml, &mut sensors(&["run"])).failure();
        assert!(
            error.contains(expected) && error.contains(".yaml: ") && !error.contains("hunter2"),
            "{error}"
        );
    }
    for (setting, expected) in [
        ("sasl.pasword=hunter2", "sasl.pasword is refused"),
        ("hunter2", "has no '='"),
        ("isolation.level=read_uncommitted", "exactly-once needs"),
    ] {
        let error = finish(&mut sensors(&["run", "--brokers", "127.0.0.1:1", "-X", setting]), "").failure();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
    let help = with_config("client: {sasl.password: hunter2}", &mut sensors(&["run", "--help"])).success();
    assert!(help.contains("--brokers") && !help.contains("hunter2"));
}

#[test]
fn client_settings_from_the_file_and_the_environment_survive_a_flag() {
    let run = || sensors(&["run", "--brokers", "127.0.0.1:1", "-X", "linger.ms=5"]);
    assert!(with_config("kafka: {client: {acks: 1}}", &mut run()).failure().contains("acks is refused"));
    assert!(finish(run().env("SENSORS_CLIENT_NO_SUCH", "1"), "").failure().contains("no.such is refused"));
}

#[test]
fn an_unreachable_broker_gives_one_message() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let finished = finish(&mut sensors(&["run", "--brokers", &closed]), "");
    assert_eq!(finished.stderr.lines().count(), 2, "{}", finished.stderr);
    let error = finished.failure();
    assert!(
        error.starts_with(&format!("error: cannot reach Kafka at {closed}")) && error.contains("refused"),
        "{error}"
    );
}
