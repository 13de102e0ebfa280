//! Gives the same random input to the test driver and to that of Kafka Streams, and compares what each
//! record causes. `scripts/oracle.sh` runs it, and `docs/kafka-streams.md` describes it.

mod app;
mod case;
mod departures;
mod driver;
mod input;
mod java;
mod mismatch;

mod aggregates;
mod chains;
mod global_joins;
mod processors;
mod stateless;
mod stream_joins;
mod table_joins;
mod tables;
mod windows;

use std::env;
use std::str::FromStr;

use crate::app::App;
use crate::input::Input;
use crate::java::Java;
use crate::mismatch::Mismatch;

/// Each has a Java class of the same name, with a twin of each operator.
const FAMILIES: &[fn() -> Vec<Operator>] = &[
    stateless::operators,
    tables::operators,
    aggregates::operators,
    windows::operators,
    stream_joins::operators,
    table_joins::operators,
    global_joins::operators,
    processors::operators,
    chains::of_streams,
    chains::of_tables,
];

/// A topology, and the input to try it on.
struct Operator {
    name: String,
    input: Input,
    build: Box<dyn Fn(&App) + Sync>,
}

fn operator(name: impl Into<String>, input: &Input, build: impl Fn(&App) + Sync + 'static) -> Operator {
    Operator { name: name.into(), input: input.clone(), build: Box::new(build) }
}

fn setting<T: FromStr>(name: &str, default: T) -> T {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} cannot be {text:?}"));
    env::var(name).map_or(default, parse)
}

#[test]
#[ignore = "needs Java: run scripts/oracle.sh"]
fn every_operator_gives_what_kafka_streams_gives() {
    let (seed, count) = (setting("ORACLE_SEED", 1), setting("ORACLE_CASES", 1000));
    let prefixes = setting("ORACLE_OPERATORS", String::new());
    let is_chosen = |operator: &Operator| prefixes.split(',').any(|prefix| operator.name.starts_with(prefix));

    let mut java = Java::default();
    let (mut compared, mut outputs, mut different) = (0, 0, Vec::new());
    for operator in FAMILIES.iter().flat_map(|family| family()).filter(is_chosen) {
        let cases = operator.input.cases(&operator.name, seed, count);
        let expected = java.remembered_answers(&cases);
        let written: usize = expected.iter().flat_map(|answer| &answer.steps).map(Vec::len).sum();
        let mismatches = Mismatch::all(&operator, cases, expected);
        println!("{:<28} {count} cases {written:>7} outputs {:>5} differ", operator.name, mismatches.len());
        assert!(written > 0 || count < 10, "{} wrote nothing, so nothing was compared", operator.name);
        if let Some(shortest) = mismatches.into_iter().min_by_key(Mismatch::len) {
            println!("{}", shortest.shrink(&operator, &mut java));
            different.push(operator.name);
        }
        (compared, outputs) = (compared + 1, outputs + written);
    }
    println!("seed {seed}: {compared} operators, {} cases, {outputs} outputs", compared * count);
    assert!(compared > 0, "no operator's name starts with {prefixes}");
    assert!(different.is_empty(), "these differ from Kafka Streams: {}", different.join(", "));
}
