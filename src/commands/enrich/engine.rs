//! Runs chunks of lines through the job on the embedded log, and traces what comes out back to its line.

use std::iter;
use std::sync::Arc;

use sensors::job::{self, Results, Rules};
use sensors_model::{SensorId, SensorState, StateDuration};
use tidemill::log::{Offset, RecordTime};
use tidemill::{BoxError, Codec, Embedded, Error, Fault, TopicWriter};

use super::packed::{PackedReading, PackedResult};
use crate::input::{BadLine, Chunk};

pub(super) struct Enriched {
    /// With the job's dead letters among its bad lines, and without what lies behind a stop.
    pub(super) chunk: Chunk,
    /// For each of the chunk's lines, the duration that it gave.
    pub(super) results: Vec<Option<StateDuration>>,
    pub(super) stopped_at: Option<BadLine>,
}

/// Ends after an error or a stop.
pub(super) fn enrich(
    mut chunks: impl Iterator<Item = Result<Chunk, Fault>>,
    rules: Rules,
) -> impl Iterator<Item = Result<Enriched, BoxError>> {
    let mut running = Some(Engine::start(rules));
    iter::from_fn(move || {
        let (engine, chunk) = (running.take()?, chunks.next()?);
        Some(engine.map_err(BoxError::from).and_then(|mut engine| {
            let enriched = engine.run(chunk?)?;
            running = enriched.stopped_at.is_none().then_some(Ok(engine));
            Ok(enriched)
        }))
    })
}

struct Engine {
    job: Embedded,
    writer: TopicWriter<Option<SensorId>, Option<SensorState>>,
    output: Results,
    next_offset: Offset,
}

impl Engine {
    fn start(rules: Rules) -> Result<Self, Error> {
        let input = job::readings("readings", Arc::new(PackedReading));
        let output = job::results("results", Arc::new(PackedResult));
        let job = Embedded::start(job::topology(&input, Arc::new(PackedResult), &output, rules))?;
        Ok(Self { writer: job.writer(&input)?, job, output, next_offset: Offset(0) })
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
