use super::layout;
use crate::log::Record;

const CHUNK_BYTES: usize = 64 << 10;

/// Changes on their way to a table, in its layout and in the order in which they came.
#[derive(Default)]
pub(super) struct Run {
    changes: Vec<Change>,
    /// Of one size, but for larger records, so that growing copies nothing and the allocator can use them again.
    chunks: Vec<Vec<u8>>,
    bytes: usize,
}

struct Change {
    /// The start of the key, so that sorting seldom leaves this array.
    head: [u64; 2],
    /// The chunk, and where in it. A later change has a later place.
    place: (u32, u32),
    key_len: u32,
    /// Zero for a deletion: a stored value is never empty.
    value_len: u32,
}

/// The start of a key as numbers, which order as the bytes do.
#[inline]
pub(crate) fn sort_prefix(key: &[u8]) -> [u64; 2] {
    let (mut head, len) = ([0; 16], key.len().min(16));
    head[..len].copy_from_slice(&key[..len]);
    let head = u128::from_be_bytes(head);
    [(head >> 64) as u64, head as u64]
}

impl Run {
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], record: &Record<'_>) {
        let most = layout::most_bytes(key, record);
        if self.chunks.last().is_none_or(|chunk| chunk.capacity() - chunk.len() < most) {
            self.chunks.push(Vec::with_capacity(CHUNK_BYTES.max(most)));
        }
        let number = self.chunks.len() - 1;
        let chunk = &mut self.chunks[number];
        let start = chunk.len();
        layout::push_key(key, chunk);
        let value_start = chunk.len();
        if let Some(value) = record.value {
            layout::push_value(key, value, record, chunk);
        }
        self.bytes += chunk.len() - start;
        self.changes.push(Change {
            head: sort_prefix(key),
            place: (number as u32, start as u32),
            key_len: (value_start - start) as u32,
            value_len: (chunk.len() - value_start) as u32,
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.changes) + self.bytes
    }

    /// The last change of each key, in the order of the keys.
    pub(super) fn sorted(&mut self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let chunks = &self.chunks;
        let bytes = move |change: &Change| &chunks[change.place.0 as usize][change.place.1 as usize..];
        let key = move |change: &Change| &bytes(change)[..change.key_len as usize];
        self.changes.sort_unstable_by_key(|change| change.head);
        for alike in self.changes.chunk_by_mut(|a, b| a.head == b.head) {
            alike.sort_unstable_by(|a, b| key(a).cmp(key(b)).then(b.place.cmp(&a.place)));
        }
        self.changes.dedup_by(|older, newest| older.head == newest.head && key(older) == key(newest));
        self.changes.iter().map(move |change| {
            let value = &bytes(change)[change.key_len as usize..][..change.value_len as usize];
            (key(change), Some(value).filter(|value| !value.is_empty()))
        })
    }
}
