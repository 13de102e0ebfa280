//! Nanoseconds a record for each stateful operator under inputs of several shapes, on the in-memory log.
//! A figure that grows along its row, by more than the results do, is a cost that the job does not need.

mod cases;
mod shape;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use tidemill_api::BoxError;
use tidemill_engine::log::RecordTime;
use tidemill_engine::{Embedded, Topology};

use crate::cases::{CASES, Case, Feed, LEFT, RESULTS, RIGHT, topic};
use crate::shape::{Event, Shape};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The records between two commits.
const BATCH: u64 = 10_000;

/// Prints nanoseconds a record, and in brackets results a record
#[derive(Parser)]
struct Arguments {
    /// Only the operators whose names contain one of these
    operators: Vec<String>,
    /// [default: all]
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<Shape>,
    /// Cut each input to this share of its length
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=100))]
    percent: u64,
    /// Give up on an input after so many seconds, and mark its figure with a star
    #[arg(long, default_value_t = 30)]
    patience: u64,
}

struct Cost {
    time: Duration,
    records: u64,
    results: u64,
}

fn main() -> Result<(), BoxError> {
    let Arguments { operators, shapes, percent, patience } = Arguments::parse();
    let shapes = if shapes.is_empty() { Shape::value_variants() } else { &shapes };
    let is_wanted =
        |case: &&Case| operators.is_empty() || operators.iter().any(|part| case.name.contains(part));
    let cases: Vec<_> = CASES.iter().filter(is_wanted).collect();
    if cases.is_empty() {
        return Err(format!(
            "the operators are {}",
            Vec::from_iter(CASES.iter().map(|case| case.name)).join(", ")
        )
        .into());
    }

    let mut out = io::stdout();
    write!(out, "{:20}", "")?;
    shapes.iter().try_for_each(|shape| write!(out, "{:>10}{:8}", format!("{shape:?}"), ""))?;
    for case in cases {
        write!(out, "\n{:20}", case.name)?;
        for &shape in shapes {
            let wanted = shape.records() * percent / 100;
            let Cost { time, records, results } = run(case, shape, wanted, Duration::from_secs(patience))?;
            let (nanos, mark) =
                (time.as_nanos() / u128::from(records), if records < wanted { '*' } else { ' ' });
            write!(out, "{nanos:>10}{mark}{:7}", format!("({:.1})", results as f64 / records as f64))?;
            out.flush()?;
        }
    }
    Ok(writeln!(out)?)
}

/// Times the processing and the commits, but not the writing of the input.
fn run(case: &Case, shape: Shape, wanted: u64, patience: Duration) -> Result<Cost, BoxError> {
    let app = Topology::new();
    (case.build)(&app);
    let mut engine = Embedded::start(app)?;
    let mut left = engine.writer(&topic(LEFT))?;
    let has_right = matches!(case.feed, Feed::Pair | Feed::RowsAndPair);
    let mut right = has_right.then(|| engine.writer(&topic(RIGHT))).transpose()?;

    let (mut events, mut time, mut records) = (shape.events(), Duration::ZERO, 0);
    while records < wanted && time <= patience {
        let batch = BATCH.min(wanted - records);
        for Event { key, row, time, is_right } in events.by_ref().take(batch as usize) {
            match (right.as_mut().filter(|_| is_right), case.feed) {
                (Some(right), _) => right.send(&cases::key(key), &1, time),
                (None, Feed::Rows | Feed::RowsAndPair) => {
                    left.send(&cases::key(row), &key.cast_signed(), time)
                }
                (None, Feed::WholeSeconds) => {
                    left.send(&cases::key(key), &1, RecordTime(time.0 / 1000 * 1000))
                }
                (None, Feed::Single | Feed::Pair) => left.send(&cases::key(key), &1, time),
            }?;
        }
        left.flush()?;
        right.iter_mut().try_for_each(|right| right.flush())?;
        let start = Instant::now();
        engine.settle()?;
        (time, records) = (time + start.elapsed(), records + batch);
    }
    if let Some(letter) = engine.take_dead_letters()?.first() {
        return Err(format!("{} set a record aside: {letter:?}", case.name).into());
    }
    Ok(Cost { time, records, results: RESULTS.replace(0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_takes_each_shape_and_gives_results() {
        for case in CASES {
            let results = |&shape| run(case, shape, 2500, Duration::MAX).unwrap().results;
            assert!(Shape::value_variants().iter().map(results).sum::<u64>() > 0, "{}", case.name);
        }
    }
}
