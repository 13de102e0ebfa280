//! Indexes that give a cache's entries an order. Each lists entries that have a value, and no others: a store that
//! is used as a queue would otherwise step over more deleted keys each time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::arena::{Arena, Key, Renumbering};
use super::replica::Generation;
use super::slot::{Slot, split_delimited};
use crate::log::RecordTime;

pub(super) enum Order {
    /// Only a store that is scanned pays for an order.
    Unneeded,
    /// At least the keys that the table lacks after so many writes.
    Unwritten(Generation, BTreeSet<Key>),
    Queue(Queue),
    Timelines(Timelines),
}

/// The entries of a [`Schedule`](super::Schedule).
pub(super) struct Queue {
    pub(super) entries: BTreeMap<Key, u32>,
    /// From this key on, the table may have entries that the cache lacks.
    pub(super) unread: Option<Key>,
}

/// The entries of a [`Series`](super::Series), by delimited key.
pub(super) struct Timelines {
    pub(super) by_key: Arena<Timeline>,
    slots: usize,
    /// From this time on, the table has no entry that the cache lacks.
    pub(super) whole_from: RecordTime,
}

pub(super) struct Timeline {
    /// In order. They mostly come at the back and go at the front.
    pub(super) slots: VecDeque<(Slot, u32)>,
    /// From this time on, the table has no entry of this key that the cache lacks.
    pub(super) whole_from: RecordTime,
}

impl Order {
    pub(super) fn queue() -> Self {
        // The empty key is the clock's.
        Self::Queue(Queue { entries: BTreeMap::new(), unread: Some(Key::from_slice(&[0])) })
    }

    pub(super) fn timelines() -> Self {
        Self::Timelines(Timelines { by_key: Arena::new(), slots: 0, whole_from: RecordTime::MAX })
    }

    /// Notes that an entry has gained or lost its value.
    #[inline]
    pub(super) fn note(&mut self, index: usize, key: &Key, has_value: bool) {
        match self {
            Self::Unneeded => {}
            Self::Unwritten(_, keys) if has_value => _ = keys.insert(key.clone()),
            Self::Unwritten(_, keys) => _ = keys.remove(key),
            Self::Queue(queue) if has_value => _ = queue.entries.insert(key.clone(), index as u32),
            Self::Queue(queue) => _ = queue.entries.remove(key),
            Self::Timelines(timelines) => timelines.note(index, key, has_value),
        }
    }

    /// Follows the cache in dropping entries.
    pub(super) fn renumber(&mut self, renumbering: &Renumbering) {
        match self {
            Self::Unneeded | Self::Unwritten(..) => {}
            Self::Queue(Queue { entries, unread }) => entries.retain(|key, index| {
                let stays = renumbering.apply(index);
                if !stays && unread.as_ref().is_none_or(|unread| key < unread) {
                    *unread = Some(key.clone());
                }
                stays
            }),
            Self::Timelines(Timelines { by_key, slots, whole_from }) => {
                *slots = 0;
                by_key.retain(|timeline| {
                    let mut past_dropped = RecordTime::MIN;
                    timeline.slots.retain_mut(|(slot, index)| {
                        let stays = renumbering.apply(index);
                        past_dropped = if stays { past_dropped } else { slot.time.plus(1) };
                        stays
                    });
                    timeline.slots.shrink_to(2 * timeline.slots.len());
                    timeline.whole_from = timeline.whole_from.max(past_dropped);
                    *whole_from = past_dropped.max(*whole_from);
                    *slots += timeline.slots.len();
                    !timeline.slots.is_empty()
                });
            }
        }
    }

    /// Trees and vectors are taken to be half full.
    pub(super) fn memory(&self) -> usize {
        match self {
            Self::Unneeded => 0,
            Self::Unwritten(_, keys) => 2 * keys.len() * size_of::<Key>(),
            Self::Queue(queue) => 2 * queue.entries.len() * size_of::<(Key, u32)>(),
            Self::Timelines(Timelines { by_key, slots, .. }) => {
                by_key.memory() + 2 * (slots + by_key.len()) * size_of::<(Slot, u32)>()
            }
        }
    }
}

impl Timelines {
    /// The number of a delimited key's timeline, which is added if need be.
    #[inline]
    pub(super) fn locate(&mut self, key: &[u8]) -> usize {
        let empty = Timeline { slots: VecDeque::new(), whole_from: RecordTime::MAX };
        self.by_key.find(key).unwrap_or_else(|| self.by_key.push(key.into(), empty))
    }

    fn note(&mut self, index: usize, key: &[u8], has_value: bool) {
        let Some((key, slot)) = split_delimited(key) else { return };
        let number = self.locate(key);
        let timeline = &mut self.by_key[number].1;
        let place = timeline.count_before(slot);
        if has_value {
            timeline.slots.insert(place, (slot, index as u32));
            self.slots += 1;
        } else {
            timeline.slots.remove(place);
            self.slots -= 1;
        }
    }
}

impl Timeline {
    #[inline]
    pub(super) fn count_before(&self, slot: Slot) -> usize {
        match (self.slots.front(), self.slots.back()) {
            (Some((first, _)), _) if slot <= *first => 0,
            (_, Some((last, _))) if slot > *last => self.slots.len(),
            _ => self.slots.partition_point(|(other, _)| *other < slot),
        }
    }
}
