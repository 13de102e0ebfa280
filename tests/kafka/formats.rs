//! Formats in combination, and a schema registry that comes and goes.

use rustix::process::Signal;
use sensors_formats::Format;
use tidemill_confluent::mock::MockRegistry;

use crate::common::{
    EXAMPLE_FILE, EXAMPLE_RESULTS, Model, REGISTRY, events, finish, random_triple, seed, sensors,
};
use crate::rig::Rig;

#[test]
#[ignore = "needs Kafka"]
fn random_triples_of_formats_agree_with_the_model_across_a_restart() {
    for seed in (seed()..).take(8) {
        let (rig, mut model, mut events) = (Rig::new("triple"), Model::default(), events(seed, 50));
        let formats @ [input, store, result] = random_triple(&mut fastrand::Rng::with_seed(seed));
        println!("TEST_SEED={seed} starts with {formats:?}");
        let flags = [
            ["--input-format", input.name()],
            ["--store-format", store.name()],
            ["--result-format", result.name()],
        ];
        for _ in 0..2 {
            rig.send(input, events.by_ref().take(1000).inspect(|event| model.apply(event)));
            rig.run_to_end(&[flags.as_flattened(), &["--schema-registry", REGISTRY.url()]].concat())
                .success();
        }
        model.check(rig.results(result), &format!("seed {seed}, {formats:?}"));
        assert_eq!(rig.dead_letters().len(), model.delayed, "seed {seed}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_registry_that_is_away_pauses_the_job_and_makes_no_dead_letters() {
    let format = Format::ConfluentAvro.name();
    for side in ["--input-format", "--store-format", "--result-format"] {
        let (rig, registry) = (Rig::new("registry"), MockRegistry::start().unwrap());
        let format_of = |flag| if flag == side { format } else { "json" };
        let tool = |args: &[&str]| {
            finish(sensors(args).args(["--brokers", &rig.brokers, "--schema-registry", registry.url()]), "")
                .success()
        };
        tool(&["produce", EXAMPLE_FILE, "--topic", &rig.input, "--format", format_of("--input-format")]);

        registry.fail_with(Some(503));
        let job = rig.start("a", &["--schema-registry", registry.url(), side, format]);
        job.until("it has tried twice", |job| job.stderr().matches("the schema registry at").count() >= 2);
        registry.fail_with(None);
        job.until("it has gone on", |_| rig.read(&rig.output, |_| ()).len() == 3);
        job.stop(Signal::TERM);

        let results = tool(&[
            "consume",
            "--stop-at-end",
            "--topic",
            &rig.output,
            "--format",
            format_of("--result-format"),
        ]);
        assert_eq!((results.as_str(), rig.dead_letters().len()), (EXAMPLE_RESULTS, 0), "{side}");
    }
}
