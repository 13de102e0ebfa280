use tidemill_api::Headers;

use super::{Offset, Partition, RecordTime};

/// A record as bytes, borrowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record<'a> {
    /// The partition that it comes from or goes to.
    pub partition: Partition,
    /// Its offset. Writing ignores this.
    pub offset: Offset,
    /// Its timestamp.
    pub time: RecordTime,
    /// The key, unless it is null.
    pub key: Option<&'a [u8]>,
    /// The value, unless it is a tombstone.
    pub value: Option<&'a [u8]>,
    /// The headers.
    pub headers: Headers<'a>,
}

impl Record<'_> {
    /// The bytes of its key, value and headers.
    #[inline]
    pub fn size(&self) -> usize {
        self.key.map_or(0, <[u8]>::len) + self.value.map_or(0, <[u8]>::len) + self.headers.packed().len()
    }
}

/// Records in two buffers that are used again and again, so that a record costs no allocation.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
struct Entry {
    offset: Offset,
    time: RecordTime,
    start: usize,
    partition: Partition,
    key_len: u32,
    value_len: u32,
    headers_len: u32,
}

/// No field is this long: a log's records are smaller than 2 GiB.
const NULL: u32 = u32::MAX;

impl Batch {
    /// Appends a copy of the record.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>) {
        self.push_prefixed(&[], record);
    }

    /// The same with some bytes in front of the value, which is then not null.
    #[inline]
    pub(crate) fn push_prefixed(&mut self, prefix: &[u8], record: &Record<'_>) {
        let start = self.bytes.len();
        let mut append = |prefix: &[u8], field: Option<&[u8]>| {
            if prefix.is_empty() && field.is_none() {
                return NULL;
            }
            let field = field.unwrap_or_default();
            self.bytes.extend_from_slice(prefix);
            self.bytes.extend_from_slice(field);
            (prefix.len() + field.len()) as u32
        };
        let (key_len, value_len) = (append(&[], record.key), append(prefix, record.value));
        let headers_len = append(&[], Some(record.headers.packed()).filter(|packed| !packed.is_empty()));
        let Record { offset, time, partition, .. } = *record;
        self.entries.push(Entry { offset, time, start, partition, key_len, value_len, headers_len });
    }

    /// The record at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        self.entries.get(index).map(|entry| self.record(entry))
    }

    /// The records, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Record<'_>> + ExactSizeIterator {
        self.entries.iter().map(|entry| self.record(entry))
    }

    /// How many records there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The sum of the records' sizes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.entries)
    }

    /// Removes all records, keeping the buffers.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }

    #[inline]
    pub(crate) fn offset(&self, index: usize) -> Option<Offset> {
        self.entries.get(index).map(|entry| entry.offset)
    }

    pub(crate) fn time(&self, index: usize) -> Option<RecordTime> {
        self.entries.get(index).map(|entry| entry.time)
    }

    /// Removes the records at or past `end`. They must be those of one partition, in order.
    pub(crate) fn truncate_at(&mut self, end: Offset) {
        while self.entries.last().is_some_and(|last| last.offset >= end) {
            self.pop();
        }
    }

    pub(crate) fn pop(&mut self) {
        if let Some(entry) = self.entries.pop() {
            self.bytes.truncate(entry.start);
        }
    }

    #[inline]
    fn record(&self, entry: &Entry) -> Record<'_> {
        let mut rest = &self.bytes[entry.start..];
        let mut take = |len: u32| if len == NULL { None } else { rest.split_off(..len as usize) };
        let (key, value) = (take(entry.key_len), take(entry.value_len));
        let headers = Headers::from_packed(take(entry.headers_len).unwrap_or_default());
        Record { partition: entry.partition, offset: entry.offset, time: entry.time, key, value, headers }
    }
}
