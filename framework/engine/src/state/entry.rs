use super::replica::Generation;
use crate::log::RecordTime;

/// What a cache has for one key.
pub(super) struct Entry<V> {
    pub(super) content: Content<V>,
    /// When the value was committed.
    pub(super) time: RecordTime,
    /// The write that takes the committed content to the table.
    pub(super) generation: Generation,
    /// About the most that the key and any of its values have owned.
    pub(super) heap_bytes: u32,
    pub(super) is_changed: bool,
    /// Whether the table, or a write on its way there, may have a value.
    pub(super) may_be_stored: bool,
    /// How often it has been asked for since the last eviction. It is zero for one that is only expected.
    pub(super) uses: u8,
}

pub(super) enum Content<V> {
    /// The table has not been asked.
    Unknown,
    Absent,
    Present(V),
}

impl<V> Entry<V> {
    pub(super) fn unknown(heap_bytes: usize) -> Self {
        Self {
            content: Content::Unknown,
            time: RecordTime::default(),
            generation: 0,
            heap_bytes: heap_bytes as u32,
            is_changed: false,
            may_be_stored: true,
            uses: 0,
        }
    }

    #[inline]
    pub(super) fn value(&self) -> Option<&V> {
        if let Content::Present(value) = &self.content { Some(value) } else { None }
    }

    #[inline]
    pub(super) fn is_known(&self) -> bool {
        !matches!(self.content, Content::Unknown)
    }

    /// Whether the table says the same after these writes.
    pub(super) fn is_written(&self, writes_done: Generation) -> bool {
        self.generation <= writes_done || self.value().is_none() && !self.may_be_stored
    }
}
