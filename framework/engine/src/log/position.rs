use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// The number of a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Partition(pub u32);

impl Partition {
    /// The partition, out of `count`, that Java's default partitioner gives this key.
    #[inline]
    pub fn of_key(key: &[u8], count: u32) -> Self {
        Self((murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) % count)
    }
}

/// A record's place in its partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(pub u64);

impl Offset {
    /// The offset after this one.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A record's timestamp, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordTime(pub i64);

impl RecordTime {
    /// Before any record.
    pub const MIN: Self = Self(i64::MIN);
    /// After any record.
    pub const MAX: Self = Self(i64::MAX);

    /// So many milliseconds later, or [`RecordTime::MAX`].
    #[must_use]
    #[inline]
    pub fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// So many milliseconds earlier, or [`RecordTime::MIN`].
    #[must_use]
    #[inline]
    pub fn minus(self, millis: i64) -> Self {
        Self(self.0.saturating_sub(millis))
    }

    /// So much later, or [`RecordTime::MAX`].
    #[must_use]
    pub fn after(self, span: Duration) -> Self {
        self.plus(millis(span))
    }

    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

/// A span in the unit of timestamps, or the longest there is.
pub(crate) fn millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

/// One partition of one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    /// The topic.
    pub topic: Arc<str>,
    /// The partition.
    pub partition: Partition,
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} partition {}", self.topic, self.partition.0)
    }
}

/// Where a record was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin<Name> {
    /// The topic.
    pub topic: Name,
    /// The partition.
    pub partition: Partition,
    /// The offset.
    pub offset: Offset,
}

impl Origin<&str> {
    /// The same with a name of its own.
    pub fn into_owned(self) -> Origin<String> {
        Origin { topic: self.topic.to_owned(), partition: self.partition, offset: self.offset }
    }
}

impl<Name: fmt::Display> fmt::Display for Origin<Name> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} partition {}, offset {}", self.topic, self.partition.0, self.offset.0)
    }
}

/// How far an input partition has been processed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The first offset that is not finished.
    pub offset: Offset,
    /// Text of the engine's own that is committed with the offset.
    pub note: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_hash_as_in_java() {
        for (key, java_hash) in [("21", -973_932_308_i32), ("foobar", -790_332_482), ("abc", 479_470_107)] {
            let expected = (java_hash & i32::MAX) as u32 % 1_000_003;
            assert_eq!(Partition::of_key(key.as_bytes(), 1_000_003), Partition(expected));
        }
    }
}
