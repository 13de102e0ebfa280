//! `serialize/<format>` and `deserialize/<format>`. An iteration is one `StateDuration`.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use criterion::{Bencher, Criterion, Throughput};
use sensors_formats::{Codecs, Format};
use sensors_model::StateDuration;
use tidemill::{BoxError, Decoding, Encoding, Fault, Headers, HeadersBuf, Role, SharedCodec};
use tidemill_confluent::mock::MockRegistry;

use crate::workload;

/// Enough for lengths and branches to vary, and few enough to stay in the processor's cache.
const MESSAGES: usize = 500;
const TOPIC: &str = "results";

pub(crate) fn bench(criterion: &mut Criterion) -> Result<(), BoxError> {
    let results: Vec<_> = workload::results().take(MESSAGES).collect();
    let registry = MockRegistry::start()?;
    let codecs = Codecs { registry: Some(registry.connect()?), ..Codecs::default() };
    let cases = Format::ALL.into_iter().map(|format| Case::new(format, &codecs, &results));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    export(&cases)?;
    bench_direction(criterion, "serialize", &cases, Case::serialize);
    bench_direction(criterion, "deserialize", &cases, Case::deserialize);
    Ok(())
}

fn bench_direction<'a>(
    criterion: &mut Criterion,
    direction: &str,
    cases: &[Case<'a>],
    routine: fn(&Case<'a>, &mut Bencher<'_>),
) {
    let mut group = criterion.benchmark_group(direction);
    for case in cases {
        group.throughput(Throughput::Bytes(case.mean_size()));
        group.bench_function(case.format.name(), |bencher| routine(case, bencher));
    }
}

/// Leaves the messages where `scripts/bench-codecs.sh` finds them for the Java libraries.
fn export(cases: &[Case<'_>]) -> io::Result<()> {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(directory)?;
    let mut file = BufWriter::new(File::create(directory.join("messages.tsv"))?);
    for case in cases {
        for message in &case.messages {
            writeln!(file, "{}\t{}", case.format, hex::encode(message))?;
        }
    }
    file.flush()
}

/// A format, with the results and their bytes in that format.
struct Case<'a> {
    format: Format,
    codec: SharedCodec<StateDuration>,
    results: &'a [StateDuration],
    messages: Vec<Vec<u8>>,
}

impl<'a> Case<'a> {
    fn new(format: Format, codecs: &Codecs, results: &'a [StateDuration]) -> Result<Self, Fault> {
        let mut case = Self { format, codec: codecs.state_duration(format)?, results, messages: Vec::new() };
        for result in results {
            let mut message = Vec::new();
            case.encode(result, &mut message, &mut HeadersBuf::default())?;
            assert_eq!(case.decode(&message)?, *result, "{format} does not round-trip");
            case.messages.push(message);
        }
        Ok(case)
    }

    fn mean_size(&self) -> u64 {
        let total: usize = self.messages.iter().map(Vec::len).sum();
        (total as f64 / self.messages.len() as f64).round() as u64
    }

    fn serialize(&self, bencher: &mut Bencher<'_>) {
        let (mut out, mut headers) = (Vec::new(), HeadersBuf::default());
        let mut results = self.results.iter().cycle();
        bencher.iter(|| {
            out.clear();
            headers.clear();
            results.next().map(|result| self.encode(result, black_box(&mut out), &mut headers))
        });
    }

    fn deserialize(&self, bencher: &mut Bencher<'_>) {
        let mut messages = self.messages.iter().cycle();
        bencher.iter(|| messages.next().map(|message| self.decode(message)));
    }

    fn encode(
        &self,
        result: &StateDuration,
        out: &mut Vec<u8>,
        headers: &mut HeadersBuf,
    ) -> Result<(), Fault> {
        self.codec.encode(result, out, &mut Encoding { topic: TOPIC, role: Role::Value, headers })
    }

    fn decode(&self, message: &[u8]) -> Result<StateDuration, Fault> {
        self.codec.decode(message, &Decoding { topic: TOPIC, role: Role::Value, headers: Headers::default() })
    }
}
