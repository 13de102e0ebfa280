//! The Confluent formats and the mock registry against Confluent's own Python client.

use std::process::Command;

use tidemill_confluent::mock::MockRegistry;

use crate::common::finish;
use crate::rig::Rig;

const READINGS: &str = "Tür 443634300000000000 off\nTür 443634310250000000 on\nTür 443634370500000000 off\n";
const RESULTS: &str = "Tür 443634300000000000 off 10250000000\nTür 443634310250000000 on 60250000000\n";

#[test]
#[ignore = "needs Kafka and Python's confluent-kafka"]
fn we_read_what_python_writes_and_python_reads_what_we_write() {
    let python =
        std::env::var("TEST_PYTHON").expect("scripts/test.sh installs the client and sets TEST_PYTHON");
    for (kind, framing) in
        ["avro", "json", "protobuf"].into_iter().flat_map(|kind| [(kind, "prefix"), (kind, "header")])
    {
        let (rig, registry) = (Rig::new("python"), MockRegistry::start().unwrap());
        let peer = |action: &str, topic: &str, input: &str| {
            let mut command = Command::new(&python);
            command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/peer.py")).env("PYTHONUTF8", "1");
            finish(command.args([action, kind, framing, &rig.brokers, registry.url(), topic]), input)
                .success()
        };
        peer("produce", &rig.input, READINGS);
        let format = format!("confluent-{kind}");
        let mut flags =
            vec!["--schema-registry", registry.url(), "--input-format", &format, "--result-format", &format];
        flags.extend((framing == "header").then_some("--schema-id-in-header"));
        rig.run_to_end(&flags).success();
        assert_eq!(peer("consume", &rig.output, ""), RESULTS, "{kind}, {framing}");
    }
}
