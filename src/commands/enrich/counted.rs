//! Makes the summaries of successive files add up.

use foldhash::HashMap;
use sensors_model::{Duration, SensorId, StateDuration};
use tidemill::codecs::Utf8;
use tidemill::{BoxError, Codec, DataDir, Error, Extent, TopicReader};

use super::packed::PackedResult;
use crate::input::Line;

const CHANGELOG: &str = "embedded-runs-changelog";

/// How much of each sensor's current run lies in earlier files. Its results count from the run's start.
#[derive(Default)]
pub(super) struct Counted(HashMap<SensorId, Duration>);

impl Counted {
    pub(super) fn in_earlier_files(directory: &DataDir) -> Result<Self, BoxError> {
        let mut runs = HashMap::default();
        let mut changelog = match TopicReader::open(directory.log(), CHANGELOG, Extent::Existing) {
            Err(Error::MissingTopic(_)) => return Ok(Self::default()),
            other => other?,
        };
        while let Some(batch) = changelog.read().map_err(Error::from)? {
            for record in batch.iter() {
                let id: SensorId = Utf8::of().decode_bytes(record.key.unwrap_or_default())?;
                match record.value {
                    Some(run) => runs.insert(id, PackedResult.decode_bytes(run)?.duration),
                    None => runs.remove(&id),
                };
            }
        }
        Ok(Self(runs))
    }

    /// Shortens the results of the runs that began in an earlier file.
    pub(super) fn deduct(&mut self, lines: &[Line], results: &mut [Option<StateDuration>]) {
        for (line, result) in lines.iter().zip(results) {
            let Some(&counted) = self.0.get(&line.id) else { continue };
            let run_ends = match (&line.state, result) {
                (Some(state), Some(lasted)) => {
                    lasted.duration = lasted.duration.saturating_sub(counted);
                    state.reading.position != lasted.reading.position
                }
                (state, _) => state.is_none(),
            };
            if run_ends {
                self.0.remove(&line.id);
            }
        }
    }
}
