//! The keys and values in the database. `docs/embedded.md` has the layout; a change needs a new version.

use std::ops::Range;

use serde_json::json;
use tidemill_api::{Header, HeadersBuf};

use super::catalog::{StoredLedger, StoredTopic};
use super::error::Problem;
use crate::log::embedded::storage::{Change, Segment, Slot, Topic};
use crate::log::{Batch, Offset, Partition, Record, RecordTime};

/// A key, and its value or nothing to remove it.
pub(super) type Entry = (Vec<u8>, Option<Vec<u8>>);

pub(super) const COMMITS_KEY: [u8; 1] = [0];
const TOPIC: u8 = 1;
const LEDGER: u8 = 2;
const SEGMENT: u8 = 3;
pub(super) const CATALOG_KEYS: Range<[u8; 1]> = [TOPIC]..[SEGMENT];

const NULL: u32 = u32::MAX;

pub(super) fn count(bytes: &[u8]) -> Result<u64, Problem> {
    bytes
        .try_into()
        .map(u64::from_le_bytes)
        .map_err(|_| Problem::damaged("its count of commits is unreadable"))
}

pub(super) fn catalog_entries(change: &Change) -> impl Iterator<Item = Entry> {
    let created = change.created.iter().map(|(number, info)| {
        ([&[TOPIC][..], &number.to_be_bytes()].concat(), json!(StoredTopic::from(info)))
    });
    let ledgers = change
        .ledgers
        .iter()
        .map(|(slot, ledger)| (slot_key(LEDGER, *slot), json!(StoredLedger::from(ledger))));
    created.chain(ledgers).map(|(key, value)| (key, Some(value.to_string().into_bytes())))
}

/// Takes the entries in the order of their keys.
pub(super) fn read_catalog_entry(key: &[u8], value: &[u8], topics: &mut Vec<Topic>) -> Result<(), Problem> {
    match key {
        [TOPIC, number @ ..] if number == (topics.len() as u32).to_be_bytes() => {
            topics.push(Topic::empty(serde_json::from_slice::<StoredTopic>(value)?.into()));
        }
        _ => {
            let ledger = take_slot(LEDGER, &mut &*key).and_then(|Slot { topic, partition }| {
                topics.get_mut(topic as usize)?.ledgers.get_mut(partition.0 as usize)
            });
            *ledger.ok_or_else(|| Problem::damaged("a topic is missing"))? =
                serde_json::from_slice::<StoredLedger>(value)?.into();
        }
    }
    Ok(())
}

pub(super) fn segment_key(&Segment { slot, last, first, bytes, newest }: &Segment) -> Vec<u8> {
    let mut key = slot_key(SEGMENT, slot);
    key.extend([last.0, first.0, bytes, newest.0.cast_unsigned()].map(u64::to_be_bytes).as_flattened());
    key
}

pub(super) fn segment_of(mut key: &[u8]) -> Option<Segment> {
    let slot = take_slot(SEGMENT, &mut key)?;
    let mut number = || take(&mut key).map(u64::from_be_bytes);
    let (last, first, bytes) = (Offset(number()?), Offset(number()?), number()?);
    Some(Segment { slot, last, first, bytes, newest: RecordTime(number()?.cast_signed()) })
}

pub(super) fn segment_entry(segment: &Segment, records: Option<&Batch>) -> Entry {
    let value = records.map(|records| {
        let mut out = Vec::with_capacity(segment.bytes as usize);
        records.iter().for_each(|record| put_record(&record, &mut out));
        out
    });
    (segment_key(segment), value)
}

pub(super) fn records_of(segment: &Segment, mut bytes: &[u8]) -> Option<Batch> {
    let (bytes, mut records, mut headers) = (&mut bytes, Batch::default(), HeadersBuf::default());
    while !bytes.is_empty() {
        let offset = Offset(u64::from_le_bytes(take(bytes)?));
        let time = RecordTime(i64::from_le_bytes(take(bytes)?));
        let (key, value) = (take_field(bytes)?, take_field(bytes)?);
        headers.clear();
        for _ in 0..u32::from_le_bytes(take(bytes)?) {
            headers.push(Header { name: take_field(bytes)??, value: take_field(bytes)? });
        }
        let partition = segment.slot.partition;
        records.push(&Record { partition, offset, time, key, value, headers: headers.view() });
    }
    Some(records)
}

fn put_record(record: &Record<'_>, out: &mut Vec<u8>) {
    out.extend(record.offset.0.to_le_bytes());
    out.extend(record.time.0.to_le_bytes());
    put_field(record.key, out);
    put_field(record.value, out);
    out.extend((record.headers.count() as u32).to_le_bytes());
    for Header { name, value } in record.headers {
        put_field(Some(name), out);
        put_field(value, out);
    }
}

fn put_field(field: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend(field.map_or(NULL, |bytes| bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(field.unwrap_or_default());
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match u32::from_le_bytes(take(bytes)?) {
        NULL => Some(None),
        length => bytes.split_off(..length as usize).map(Some),
    }
}

fn slot_key(kind: u8, slot: Slot) -> Vec<u8> {
    [&[kind][..], &slot.topic.to_be_bytes(), &slot.partition.0.to_be_bytes()].concat()
}

fn take_slot(kind: u8, key: &mut &[u8]) -> Option<Slot> {
    take(key).filter(|found| *found == [kind])?;
    Some(Slot { topic: u32::from_be_bytes(take(key)?), partition: Partition(u32::from_be_bytes(take(key)?)) })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
