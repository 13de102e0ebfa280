//! Runs chunks of lines through the job on the embedded log, and traces what comes out back to its line.

use std::iter;
use std::sync::Arc;

use sensors::job::{self, Results, Rules};
use sensors_model::{SensorId, SensorState, StateDuration};
use tidemill::log::{Offset, Partition, RecordTime, TopicPartition};
use tidemill::{BoxError, Codec, DataDir, Embedded, Error, Fault, TopicWriter};

use super::packed::{PackedReading, PackedResult};
use crate::input::{BadLine, Chunk};

pub(super) struct Enriched {
    /// With the job's dead letters among its bad lines, and without what lies behind a stop.
    pub(super) chunk: Chunk,
    /// For each of the chunk's lines, the duration that it gave.
    pub(super) results: Vec<Option<StateDuration>>,
    pub(super) stopped_at: Option<BadLine>,
}

/// Ends after an error or a stop, or else once the state is saved.
pub(super) fn enrich(
    mut chunks: impl Iterator<Item = Result<Chunk, Fault>>,
    rules: Rules,
    directory: Option<DataDir>,
    memory: usize,
) -> impl Iterator<Item = Result<Enriched, BoxError>> {
    let mut running = Some(Engine::start(rules, directory.as_ref(), memory));
    iter::from_fn(move || {
        let step = running.take()?.and_then(|mut engine| match chunks.next() {
            Some(chunk) => {
                let enriched = engine.run(chunk?)?;
                running = enriched.stopped_at.is_none().then_some(Ok(engine));
                Ok(Some(enriched))
            }
            None if directory.is_some() => Ok(engine.job.close().map(|()| None)?),
            None => Ok(None),
        });
        step.transpose()
    })
}

struct Engine {
    job: Embedded,
    writer: TopicWriter<Option<SensorId>, Option<SensorState>>,
    output: Results,
    next_offset: Offset,
}

impl Engine {
    fn start(rules: Rules, directory: Option<&DataDir>, memory: usize) -> Result<Self, BoxError> {
        let input = job::readings("readings", Arc::new(PackedReading));
        let output = job::results("results", Arc::new(PackedResult));
        let topology = job::topology(&input, Arc::new(PackedResult), &output, rules);
        let job = match directory {
            Some(directory) => Embedded::open(topology, directory)?,
            None => Embedded::start_within(topology, memory)?,
        };
        // A file counts only once all of it is processed and printed, which leaves these empty.
        let topics = [input.name(), output.name(), job.dead_letter_topic()];
        let partitions = topics.map(|topic| TopicPartition { topic: topic.into(), partition: Partition(0) });
        let held = job.log().offsets(&partitions).map_err(Error::from)?;
        if held.iter().any(|offsets| !offsets.is_empty()) {
            let fault = Fault::fatal("the state directory holds records of another program");
            return Err(fault.with_help("choose another --state-dir").into());
        }
        Ok(Self { writer: job.writer(&input)?, job, output, next_offset: held[0].end })
    }

    fn run(&mut self, mut chunk: Chunk) -> Result<Enriched, BoxError> {
        // A result keeps the record time of its reading, so that can carry the index of the line.
        for (index, line) in (0..).zip(&chunk.lines) {
            // A reading names its sensor itself.
            let key = line.state.is_none().then(|| line.id.clone());
            self.writer.send(&key, &line.state, RecordTime(index))?;
        }
        self.writer.flush()?;
        let first_offset = self.next_offset;
        self.next_offset.0 += chunk.lines.len() as u64;
        let index_of = |offset: Offset| (offset.0 - first_offset.0) as usize;

        let stopped_at = match self.job.settle() {
            Err(Error::Record { origin, fault }) => {
                let number = chunk.lines[index_of(origin.offset)].number;
                chunk.lines.truncate(index_of(origin.offset));
                chunk.bad_lines.retain(|line| line.number < number);
                Some(BadLine { number, fault })
            }
            other => other.map(|()| None)?,
        };

        self.job.trim_inputs()?;

        let mut results = vec![None; chunk.lines.len()];
        self.job.take(self.output.name(), |record| {
            results[record.time.0 as usize] =
                record.value.map(|value| PackedResult.decode_bytes(value)).transpose()?;
            Ok::<_, BoxError>(())
        })?;
        for letter in self.job.take_dead_letters()? {
            let fault = letter.help.into_iter().fold(Fault::bad_record(letter.cause), Fault::with_help);
            chunk.reject(chunk.lines[index_of(letter.origin.offset)].number, fault);
        }
        Ok(Enriched { chunk, results, stopped_at })
    }
}
