//! What is committed with each offset.

use serde::{Deserialize, Serialize};

use crate::log::{Checkpoint, Offset, RecordTime};

const PREFIX: &str = "tidemill/1 ";

/// Brokers take 4096 bytes with an offset by default, and each lane needs up to eleven.
pub(crate) const MAX_LANES: u32 = 350;

/// The times of a task. Each of its inputs has a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Times {
    /// The latest timestamp that it has processed.
    pub(crate) stream: RecordTime,
    /// The same for the times by which its records were merged.
    pub(crate) order: RecordTime,
    /// The stream time at the last wake.
    pub(crate) woken: RecordTime,
    /// The earliest timestamp among results that are owed for input which counts as processed.
    pub(crate) owed: Option<RecordTime>,
}

impl Default for Times {
    fn default() -> Self {
        Self { stream: RecordTime::MIN, order: RecordTime::MIN, woken: RecordTime::MIN, owed: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Note {
    /// The format in which the input last had a record that decoded. It is empty until one has.
    pub(crate) decoded: String,
    pub(crate) times: Times,
    /// For each queue of a repartition topic, how many places past the checkpoint it is. It is empty if none is.
    pub(crate) lanes: Vec<u64>,
    /// The offset behind the last record that has been forwarded to its own task and has not arrived.
    pub(crate) detour: Option<Offset>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    decoded: String,
    stream: Option<i64>,
    order: Option<i64>,
    woken: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detour: Option<u64>,
    /// In hexadecimal.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    lanes: String,
}

impl Note {
    /// Gives nothing for an offset that somebody else has set.
    pub(crate) fn read(checkpoint: &Checkpoint) -> Option<Self> {
        let stored: Stored = serde_json::from_str(checkpoint.note.strip_prefix(PREFIX)?).ok()?;
        let lanes = stored
            .lanes
            .split_whitespace()
            .map(|ahead| u64::from_str_radix(ahead, 16).ok())
            .collect::<Option<_>>()?;
        let [stream, order, woken] =
            [stored.stream, stored.order, stored.woken].map(|time| time.map_or(RecordTime::MIN, RecordTime));
        let times = Times { stream, order, woken, owed: stored.owed.map(RecordTime) };
        Some(Self { decoded: stored.decoded, times, lanes, detour: stored.detour.map(Offset) })
    }

    pub(crate) fn at(self, offset: Offset) -> Checkpoint {
        let Self { decoded, times: Times { stream, order, woken, owed }, lanes, detour } = self;
        let [stream, order, woken] =
            [stream, order, woken].map(|time| (time != RecordTime::MIN).then_some(time.0));
        let ahead = lanes.iter().map(|lane| format!("{lane:x}"));
        let lanes = match lanes.iter().all(|&lane| lane == 0) {
            true => String::new(),
            false => ahead.collect::<Vec<_>>().join(" "),
        };
        let stored = Stored {
            decoded,
            stream,
            order,
            woken,
            owed: owed.map(|time| time.0),
            detour: detour.map(|at| at.0),
            lanes,
        };
        Checkpoint { offset, note: format!("{PREFIX}{}", serde_json::json!(stored)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_the_most_lanes_fit_a_brokers_limit() {
        let note = r#"tidemill/1 {"decoded":"utf8","stream":9,"order":8,"woken":null,"lanes":"0 1f"}"#.into();
        let times = Times { stream: RecordTime(9), order: RecordTime(8), ..Times::default() };
        let mut expected = Note { decoded: "utf8".into(), times, lanes: vec![0, 31], detour: None };
        assert_eq!(Note::read(&Checkpoint { offset: Offset(100), note }), Some(expected.clone()));

        expected.lanes = vec![1_000_000_000_000; MAX_LANES as usize];
        let checkpoint = expected.clone().at(Offset(0));
        assert!(checkpoint.note.len() <= 4096);
        assert_eq!(Note::read(&checkpoint), Some(expected));
    }
}
