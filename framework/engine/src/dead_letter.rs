use tidemill_api::{Fault, Headers, HeadersBuf};

use crate::log::{Offset, Origin, Partition, Record, RecordTime};

const VERSION: &str = "tidemill.dead-letter.version";
const TOPIC: &str = "tidemill.dead-letter.topic";
const PARTITION: &str = "tidemill.dead-letter.partition";
const OFFSET: &str = "tidemill.dead-letter.offset";
const CAUSE: &str = "tidemill.dead-letter.cause";
const HELP: &str = "tidemill.dead-letter.help";

const CURRENT_VERSION: &str = "1";

/// A cause may quote the record, and must not push the dead letter over its topic's size limit.
const MAX_CAUSE_CHARS: usize = 2000;

/// A record that could not be decoded or processed, as it was read, with its origin and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    /// Where the record was read.
    pub origin: Origin<String>,
    /// Why it failed.
    pub cause: String,
    /// What can be done about that.
    pub help: Option<String>,
    /// Its timestamp.
    pub time: RecordTime,
    /// Its key.
    pub key: Option<Vec<u8>>,
    /// Its value.
    pub value: Option<Vec<u8>>,
    /// Its own headers.
    pub headers: HeadersBuf,
}

impl DeadLetter {
    /// Reads a record of a dead-letter topic. Returns nothing if it lacks the headers of one.
    pub fn from_record(record: &Record<'_>) -> Option<Self> {
        // A dead letter that is fed in again may die again, so ours are those from the last version on.
        let all: Vec<_> = record.headers.collect();
        let (own, ours) = all.split_at(all.iter().rposition(|header| header.name == VERSION.as_bytes())?);
        let text = |name: &str| {
            str::from_utf8(ours.iter().find(|header| header.name == name.as_bytes())?.value?).ok()
        };
        text(VERSION).filter(|&version| version == CURRENT_VERSION)?;

        let (partition, offset) =
            (Partition(text(PARTITION)?.parse().ok()?), Offset(text(OFFSET)?.parse().ok()?));
        let mut headers = HeadersBuf::default();
        headers.extend(own.iter().copied());
        Some(Self {
            origin: Origin { topic: text(TOPIC)?.to_owned(), partition, offset },
            cause: text(CAUSE)?.to_owned(),
            help: text(HELP).map(str::to_owned),
            time: record.time,
            key: record.key.map(<[u8]>::to_vec),
            value: record.value.map(<[u8]>::to_vec),
            headers,
        })
    }
}

/// The record's own headers, followed by its origin and the cause.
pub(crate) fn headers(own: Headers<'_>, origin: Origin<&str>, fault: &Fault) -> HeadersBuf {
    let mut headers = HeadersBuf::from(own);
    headers.add(VERSION, CURRENT_VERSION);
    headers.add(TOPIC, origin.topic);
    headers.add(PARTITION, origin.partition.0.to_string());
    headers.add(OFFSET, origin.offset.0.to_string());
    headers.add(CAUSE, shorten(&fault.to_string()));
    if let Some(help) = fault.help() {
        headers.add(HELP, shorten(help));
    }
    headers
}

pub(crate) fn shorten(text: &str) -> &str {
    text.char_indices().nth(MAX_CAUSE_CHARS).map_or(text, |(end, _)| &text[..end])
}
