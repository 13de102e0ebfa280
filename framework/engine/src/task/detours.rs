//! Which keys have records that left their task for the repartition topic and are on their way back to it.
//! A record of such a key must follow them, although it could be processed in place.

use crate::log::Offset;

/// Keys share these, so that a few keyless records send only a few of the keyed ones after them.
const BUCKETS: u32 = 4096;

/// Offsets are those of the input, and each is the one behind a record.
#[derive(Clone, Default)]
pub(crate) struct Detours {
    /// The last to leave.
    left: Offset,
    /// The same by bucket. It is empty until a record leaves.
    left_by_key: Vec<Offset>,
    /// The last to come back. They do in order.
    returned: Offset,
}

impl Detours {
    /// Goes on from [`Detours::pending`], which does not say of which keys they are.
    pub(super) fn new(pending: Option<Offset>) -> Self {
        let of_all_keys = |left| Self { left, left_by_key: vec![left; BUCKETS as usize], ..Self::default() };
        pending.map(of_all_keys).unwrap_or_default()
    }

    /// The last that has left, unless it is back.
    pub(super) fn pending(&self) -> Option<Offset> {
        Some(self.left).filter(|&left| left > self.returned)
    }

    #[inline]
    pub(crate) fn has_pending(&self, key: &[u8]) -> bool {
        self.left > self.returned && self.left_by_key[bucket(key)] > self.returned
    }

    pub(crate) fn leave(&mut self, key: &[u8], offset: Offset) {
        self.left_by_key.resize(BUCKETS as usize, Offset::default());
        (self.left, self.left_by_key[bucket(key)]) = (offset.next(), offset.next());
    }

    pub(super) fn come_back(&mut self, offset: Offset) {
        self.returned = offset.next();
    }
}

/// Not by the hash of partitions, whose low bits all keys of a task share.
fn bucket(key: &[u8]) -> usize {
    (xxhash_rust::xxh3::xxh3_64(key) % u64::from(BUCKETS)) as usize
}
