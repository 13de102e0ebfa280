//! Several records travel as one on a repartition topic, since a record costs the client far more than its bytes do.
//!
//! A task still reads and commits them one by one, by their **place**: the offset of the pack, with a byte behind it.
//! The last record of a pack has the last place, so finishing it finishes the offset.

use tidemill_api::Headers;

use crate::log::{Batch, Cursor, LogError, Offset, Partition, Reader, Record, RecordTime, TopicPartition};
use crate::state::{read_delimited, write_delimited};

const MAX_RECORDS: usize = 256;

/// A larger record is a pack by itself.
const MAX_BYTES: usize = 32 << 10;

/// How many records a read gives at least, if they are there.
const RECORDS_PER_READ: usize = 1024;

/// The first place of an offset.
pub(super) fn place_of(offset: Offset) -> Offset {
    Offset(offset.0.saturating_mul(MAX_RECORDS as u64))
}

pub(super) fn offset_of(place: Offset) -> Offset {
    Offset(place.0 / MAX_RECORDS as u64)
}

#[derive(Default)]
pub(super) struct Packer {
    /// By partition: the count less one, then each record's time, whether it has a key, its key, value and headers.
    open: Vec<Vec<u8>>,
    packs: Batch,
}

impl Packer {
    /// Packs records that have values, keeping their order in each partition.
    pub(super) fn pack(&mut self, records: &Batch) -> &Batch {
        let Self { open, packs } = self;
        packs.clear();
        let mut close = |partition: usize, pack: &mut Vec<u8>| {
            packs.push(&Record {
                partition: Partition(partition as u32),
                value: Some(pack),
                ..Record::default()
            });
            pack.clear();
            pack.shrink_to(2 * MAX_BYTES);
        };
        for record in records.iter() {
            let partition = record.partition.0 as usize;
            if partition >= open.len() {
                open.resize_with(partition + 1, Vec::new);
            }
            let pack = &mut open[partition];
            if pack.first().is_some_and(|&last| last == u8::MAX || pack.len() + record.size() > MAX_BYTES) {
                close(partition, pack);
            }
            match pack.first_mut() {
                Some(last) => *last += 1,
                None => pack.push(0),
            }
            pack.extend_from_slice(&record.time.0.to_be_bytes());
            pack.push(record.key.is_some().into());
            for field in [record.key, record.value, Some(record.headers.packed())] {
                write_delimited(field.unwrap_or_default(), pack);
            }
        }
        let filled = open.iter_mut().enumerate().filter(|(_, pack)| !pack.is_empty());
        filled.for_each(|(partition, pack)| close(partition, pack));
        packs
    }
}

/// Appends those records of a pack that are at `from` or behind it.
fn unpack(pack: &Record<'_>, from: Offset, into: &mut Batch) -> Option<()> {
    let (&last, mut rest) = pack.value?.split_first()?;
    let end = place_of(pack.offset.next()).0;
    for place in (end - 1 - u64::from(last)..end).map(Offset) {
        let (time, fields) = rest.split_first_chunk()?;
        let (&has_key, fields) = fields.split_first()?;
        let (key, fields) = read_delimited(fields)?;
        let (value, fields) = read_delimited(fields)?;
        let (headers, fields) = read_delimited(fields)?;
        rest = fields;
        if place >= from {
            into.push(&Record {
                partition: pack.partition,
                offset: place,
                time: RecordTime(i64::from_be_bytes(*time)),
                key: (has_key != 0).then_some(key),
                value: Some(value),
                headers: Headers::from_packed(headers),
            });
        }
    }
    rest.is_empty().then_some(())
}

/// A reader whose offsets are places.
pub(super) struct Unpacking<'a>(pub(super) &'a dyn Reader);

impl Reader for Unpacking<'_> {
    fn open(&self, at: &TopicPartition, position: Offset) -> Result<Box<dyn Cursor>, LogError> {
        let packs = self.0.open(at, offset_of(position))?;
        Ok(Box::new(Places {
            at: at.clone(),
            packs,
            fetched: Batch::default(),
            next: 0,
            position,
            per_pack: 1,
        }))
    }
}

struct Places {
    at: TopicPartition,
    packs: Box<dyn Cursor>,
    fetched: Batch,
    next: usize,
    position: Offset,
    /// How many records the last pack had.
    per_pack: u64,
}

impl Cursor for Places {
    fn read(&mut self, into: &mut Batch) -> Result<(), LogError> {
        if self.next == self.fetched.len() {
            self.fetched.clear();
            self.next = 0;
            self.packs.read(&mut self.fetched)?;
        }
        let enough = into.len() + RECORDS_PER_READ;
        while let Some(pack) = self.fetched.get(self.next).filter(|_| into.len() < enough) {
            let before = into.len();
            unpack(&pack, self.position, into).ok_or_else(|| LogError::Fatal {
                problem: format!("{}, offset {} was not written by this job", self.at, pack.offset.0),
                help: Some(
                    "write to the job's inputs only; to go on, move the group's offset past it".into(),
                ),
            })?;
            (self.next, self.per_pack) = (self.next + 1, (into.len() - before) as u64);
        }
        let unread = self.fetched.offset(self.next).unwrap_or_else(|| self.packs.position());
        self.position = self.position.max(place_of(unread));
        Ok(())
    }

    fn position(&self) -> Offset {
        self.position
    }

    fn lag(&self) -> u64 {
        (self.packs.lag() + (self.fetched.len() - self.next) as u64) * self.per_pack
    }
}

#[cfg(test)]
mod tests {
    use tidemill_api::HeadersBuf;

    use super::*;

    #[test]
    fn records_of_any_size_come_back_in_order_from_any_place() {
        let (mut random, mut records, mut headers) =
            (fastrand::Rng::with_seed(1), Batch::default(), HeadersBuf::default());
        headers.add("trace", "4bf9");
        for time in -5..1000 {
            let bytes = vec![7; if time == 600 { 2 * MAX_BYTES } else { random.usize(..40) }];
            let (key, headers) = (
                random.bool().then_some(&*bytes),
                if random.bool() { headers.view() } else { Headers::default() },
            );
            records.push(&Record {
                time: RecordTime(time),
                key,
                value: Some(&bytes),
                headers,
                ..Record::default()
            });
        }
        let mut packer = Packer::default();
        let packs = packer.pack(&records);
        let read = |from| {
            let mut all = Batch::default();
            for (pack, offset) in packs.iter().zip(0..) {
                assert_eq!(unpack(&Record { offset: Offset(offset), ..pack }, from, &mut all), Some(()));
            }
            all
        };
        let all = read(Offset(0));
        assert!(all.iter().map(|record| Record { offset: Offset(0), ..record }).eq(records.iter()));
        assert_eq!(all.offset(all.len() - 1).map(Offset::next), Some(place_of(Offset(packs.len() as u64))));
        assert!(read(all.offset(700).unwrap_or_default()).iter().eq(all.iter().skip(700)));
    }
}
