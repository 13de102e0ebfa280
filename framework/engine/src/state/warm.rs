//! Draws the entries that a batch of records is likely to ask for into the processor's caches.
//!
//! A look-up is a chain of misses. Taken a link at a time for the whole batch, the misses of many keys overlap.
//! Spread among the records, each would be waited for.

use std::hint::black_box;

use super::arena::Arena;
use super::slot::write_delimited;
use super::typed::{Shape, TypedStore};
use crate::log::Batch;

impl<K: 'static, V: 'static> TypedStore<K, V> {
    pub(super) fn warm(&mut self, records: &Batch) {
        let (entries, keys) = (self.cache.entries(), records.iter().filter_map(|record| record.key));
        let (composed, mut numbers) = (&mut self.composed, Vec::with_capacity(records.len()));
        match (self.shape, self.busy_slot.take()) {
            (Shape::Keyed, _) => {
                numbers.extend(keys.map(|key| entries.hash(key)));
                entries.guess(&mut numbers);
            }
            // Most records are for the same window as the last.
            (Shape::Schedule, Some(slot)) => {
                numbers.extend(hashes(entries, keys, composed, |key, out| slot.write_before(key, out)));
                entries.guess(&mut numbers);
            }
            (Shape::Schedule, None) => {}
            // Most are for the latest entry of their key.
            (Shape::Series, _) => {
                let timelines = &self.cache.timelines().by_key;
                numbers.extend(hashes(timelines, keys, composed, write_delimited));
                timelines.guess(&mut numbers);
                for &number in &numbers {
                    let (key, timeline) = &timelines[number as usize];
                    black_box((key.first().copied(), timeline.slots.len()));
                }
                numbers.retain_mut(|number| {
                    timelines[*number as usize].1.slots.back().map(|&(_, entry)| *number = entry).is_some()
                });
            }
        }
        for number in numbers {
            let (key, entry) = &entries[number as usize];
            black_box((key.first().copied(), entry.is_known(), entry.is_changed));
        }
    }
}

/// The hashes of what `write` makes of each key.
fn hashes<'a, T>(
    arena: &Arena<T>,
    keys: impl Iterator<Item = &'a [u8]>,
    composed: &mut Vec<u8>,
    write: impl Fn(&[u8], &mut Vec<u8>),
) -> impl Iterator<Item = u32> {
    keys.map(move |key| {
        composed.clear();
        write(key, composed);
        arena.hash(composed)
    })
}
