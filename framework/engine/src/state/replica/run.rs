use super::layout;
use crate::log::Record;

/// Changes on their way to a table, in its layout and in the order in which they came.
#[derive(Default)]
pub(super) struct Run {
    changes: Vec<Change>,
    bytes: Vec<u8>,
}

struct Change {
    /// The start of the key, so that sorting seldom leaves this array.
    head: [u64; 2],
    start: usize,
    key_len: u32,
    /// Zero for a deletion: a stored value is never empty.
    value_len: u32,
}

impl Run {
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], record: &Record<'_>) {
        let start = self.bytes.len();
        layout::push_key(key, &mut self.bytes);
        let value_start = self.bytes.len();
        if let Some(value) = record.value {
            layout::push_value(key, value, record, &mut self.bytes);
        }
        let (mut head, len) = ([0; 16], key.len().min(16));
        head[..len].copy_from_slice(&key[..len]);
        let head = u128::from_be_bytes(head);
        self.changes.push(Change {
            head: [(head >> 64) as u64, head as u64],
            start,
            key_len: (value_start - start) as u32,
            value_len: (self.bytes.len() - value_start) as u32,
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.changes) + self.bytes.len()
    }

    /// The last change of each key, in the order of the keys.
    pub(super) fn sorted(&mut self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let bytes = &self.bytes;
        let key = move |change: &Change| &bytes[change.start..][..change.key_len as usize];
        self.changes
            .sort_unstable_by_key(|change| u128::from(change.head[0]) << 64 | u128::from(change.head[1]));
        for alike in self.changes.chunk_by_mut(|a, b| a.head == b.head) {
            alike.sort_unstable_by(|a, b| key(a).cmp(key(b)).then(b.start.cmp(&a.start)));
        }
        self.changes.dedup_by(|older, newest| older.head == newest.head && key(older) == key(newest));
        self.changes.iter().map(move |change| {
            let value = &bytes[change.start + change.key_len as usize..][..change.value_len as usize];
            (key(change), Some(value).filter(|value| !value.is_empty()))
        })
    }
}
