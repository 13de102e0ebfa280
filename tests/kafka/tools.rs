//! The walk-through, and the commands around the job.

use std::process::Command;

use rustix::process::Signal;
use sensors_formats::Format;

use crate::common::{EXAMPLE_FILE, EXAMPLE_RESULTS, REGISTRY, finish, sensors};
use crate::rig::{Rig, brokers};

#[test]
#[ignore = "needs Kafka"]
fn the_walk_through_gives_the_three_results() {
    let script = |name: &str, args: &[&str]| {
        finish(Command::new(format!("{}/scripts/{name}", env!("CARGO_MANIFEST_DIR"))).args(args), "")
            .success()
    };
    let state = tempfile::tempdir().unwrap();
    script("kafka-topics.sh", &[]);
    script("kafka-produce.sh", &[]);
    finish(sensors(&["run", "--stop-at-end"]).env("SENSORS_BROKERS", brokers()).current_dir(&state), "")
        .success();
    assert_eq!(
        script("kafka-consume.sh", &["--max-messages", "3", "--timeout-ms", "60000"]),
        EXAMPLE_RESULTS
    );
}

#[test]
#[ignore = "needs Kafka"]
fn one_file_of_settings_drives_produce_run_and_consume_in_every_format() {
    for format in Format::ALL {
        let (rig, dir) = (Rig::new("settings"), tempfile::tempdir().unwrap());
        let Rig { id, input, output, brokers, .. } = &rig;
        let registry = REGISTRY.url();
        let yaml = format!(
            "application-id: {id}\nstop-at-end: true\ninput-format: {format}\nstore-format: {format}\n\
             result-format: {format}\nschema-registry: {registry}\nkafka: {{brokers: [\"{brokers}\"], input-topic: {input}, result-topic: {output}}}"
        );
        std::fs::write(dir.path().join("job.yaml"), yaml).unwrap();
        let call = |args: &[&str]| {
            finish(sensors(args).args(["--config", "job.yaml"]).current_dir(&dir), "").success()
        };
        call(&["produce", EXAMPLE_FILE]);
        call(&["run"]);
        assert_eq!(call(&["consume"]), EXAMPLE_RESULTS);
        let readings = call(&["consume", "--topic", input, "--type", "sensor-state"]);
        assert_eq!(readings, std::fs::read_to_string(EXAMPLE_FILE).unwrap());
    }
}

#[test]
#[ignore = "needs Kafka"]
fn generated_readings_give_the_same_results_on_kafka_as_embedded() {
    let rig = Rig::new("generate");
    let generate = || sensors(&["generate", "--count", "3000", "--sensors", "40", "--brokers", &rig.brokers]);
    let job = rig.start("a", &["--input-format", "protobuf"]);
    finish(generate().args(["--topic", &rig.input, "--format", "protobuf", "--no-key"]), "").success();
    job.until("all results are there", |_| rig.results(Format::JsonIso).len() == 2960);
    job.stop(Signal::INT);

    let sorted = |text: String| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    let on_kafka = finish(
        &mut sensors(&["consume", "--stop-at-end", "--topic", &rig.output, "--brokers", &rig.brokers]),
        "",
    );
    let embedded = finish(&mut sensors(&["enrich", "-"]), finish(&mut generate(), "").success());
    assert!(sorted(on_kafka.success()) == sorted(embedded.success()));
}
