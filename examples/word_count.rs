//! Counts words: `cargo run --example word_count`.
//!
//! The job runs on the embedded log. `tidemill::main("word-count", app)` would run it on Kafka.

use std::collections::BTreeMap;

use tidemill::codecs::{Int64, Nullable, Utf8};
use tidemill::log::RecordTime;
use tidemill::{BoxError, Embedded, Topic, Topology};

const TEXT: [&str; 3] = ["The tide turns the wheel,", "the wheel turns the stone,", "and the tide goes out."];

fn run() -> Result<BTreeMap<String, i64>, BoxError> {
    let lines = Topic::new("lines", Utf8, Utf8);
    // No value is a tombstone, which any table's topic may hold.
    let counts = Topic::new("counts", Utf8, Nullable::new(Int64));

    let app = Topology::new();
    app.stream(&lines)
        .flat_map_values(|line| words(&line))
        .with_value_codec(Utf8)
        .group_by("by-word", Utf8, |_, word| word.clone())
        .count("counts")
        .to(&counts);

    let mut job = Embedded::start(app)?;
    let mut writer = job.writer(&lines)?;
    for line in TEXT {
        writer.send(&"mill".into(), &line.into(), RecordTime(0))?;
    }
    writer.flush()?;
    job.finish()?;

    let mut latest = BTreeMap::new();
    job.take(counts.name(), |record| {
        let (word, count) = counts.decode(&record)?;
        latest.insert(word, count.unwrap_or(0));
        Ok::<_, BoxError>(())
    })?;
    Ok(latest)
}

fn words(line: &str) -> Vec<String> {
    line.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn main() -> Result<(), BoxError> {
    run()?.iter().for_each(|(word, count)| println!("{count} {word}"));
    Ok(())
}

#[test]
fn words_are_counted_across_lines_whatever_their_case() {
    let expected = [
        ("and", 1),
        ("goes", 1),
        ("out", 1),
        ("stone", 1),
        ("the", 5),
        ("tide", 2),
        ("turns", 2),
        ("wheel", 2),
    ];
    assert_eq!(run().unwrap(), expected.map(|(word, count)| (word.to_owned(), count)).into());
}
