//! `logic/observe` and `topology/<format>`. An iteration is a batch of readings.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion, SamplingMode, Throughput};
use sensors::job::{self, Rules};
use sensors_formats::{Codecs, Format};
use sensors_logic::{Report, observe};
use tidemill::log::RecordTime;
use tidemill::{BoxError, Embedded, Error};

use crate::workload;

pub(crate) const BATCH: usize = 10_000;

pub(crate) fn bench(criterion: &mut Criterion) {
    bench_batches(criterion, "logic", "observe", logic);
    for format in [Format::Protobuf, Format::JsonIso] {
        bench_batches(criterion, "topology", format.name(), |bencher| {
            bencher.iter_custom(|batches| time_topology(format, batches).expect("the job failed"));
        });
    }
}

pub(crate) fn bench_batches(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    routine: impl FnMut(&mut Bencher<'_>),
) {
    criterion
        .benchmark_group(group)
        .sampling_mode(SamplingMode::Flat)
        .sample_size(20)
        .throughput(Throughput::Elements(BATCH as u64))
        .bench_function(name, routine);
}

fn logic(bencher: &mut Bencher<'_>) {
    let readings: Vec<_> = workload::readings().take(BATCH).collect();
    let mut runs = HashMap::new();
    bencher.iter(|| {
        // The last pass left later times, behind which these readings would count as delayed.
        runs.clear();
        for state in &readings {
            black_box(observe(&mut runs, state, Report::EveryReading)).ok();
        }
    });
}

/// Counts the engine's part alone: from the input topic to the commit, with the store in protobuf.
fn time_topology(format: Format, batches: u64) -> Result<Duration, BoxError> {
    let codecs = Codecs::default();
    let input = job::readings("readings", codecs.sensor_state(format)?);
    let output = job::results("results", codecs.state_duration(format)?);
    let store = codecs.state_duration(Format::Protobuf)?;
    let mut engine = Embedded::start(job::topology(&input, store, &output, Rules::default()))?;
    let (mut writer, mut readings) = (engine.writer(&input)?, workload::readings());
    let mut elapsed = Duration::ZERO;
    for _ in 0..batches {
        for state in readings.by_ref().take(BATCH) {
            writer.send(&Some(state.id.clone()), &Some(state), RecordTime::default())?;
        }
        writer.flush()?;

        let start = Instant::now();
        engine.settle()?;
        elapsed += start.elapsed();

        engine.take(output.name(), |_| Ok::<_, Error>(()))?;
    }
    assert!(engine.take_dead_letters()?.is_empty(), "the job set readings aside");
    Ok(elapsed)
}
