use std::any::Any;

use smallvec::SmallVec;
use tidemill_api::Fault;

use super::cache::Progress;
use super::dial::Reading;
use super::{Keeper, TypedStore};
use crate::Error;
use crate::log::{Batch, Offset, Record, RecordTime};

/// One task's part of a store, as the task sees it. Changes can be taken back at two levels: those of
/// the current record, and all since the last commit.
pub(crate) trait TaskStore: Keeper + Any {
    /// Sets the time for the records that follow, and says whether it had work to do.
    fn begin_turn(&mut self, now: RecordTime) -> Result<bool, Error>;

    /// Hints that the keys of these records are about to be looked up, as in most jobs they are.
    fn expect(&mut self, records: &Batch);

    /// Reads some of the expected keys from disk, and says whether more are left.
    fn prefetch(&mut self) -> Result<bool, Error>;

    /// Whether it reads so much from disk that it gains from knowing many keys ahead.
    fn wants_long_batches(&self) -> bool;

    /// Makes the changes so far final as far as [`TaskStore::undo_to`] goes.
    fn begin_record(&mut self);

    /// How far the current record has come.
    fn mark(&self) -> Mark;

    /// Takes back the changes since the mark, or else since [`TaskStore::begin_record`].
    fn undo_to(&mut self, mark: Option<Mark>);

    /// Says how many changelog records the changes since the last commit take.
    fn prepare_commit(&mut self) -> usize;

    /// One of those, but for its partition and time.
    fn change(&mut self, number: usize) -> Result<Record<'_>, Fault>;

    /// Called when the changes have been committed with this timestamp, at or behind `earlier_end` in the changelog.
    fn commit(&mut self, time: RecordTime, earlier_end: Offset);

    /// Takes back all changes since the last commit.
    fn roll_back(&mut self);

    /// About how much memory and changelog the changes since the last commit take.
    fn uncommitted_bytes(&self) -> usize;
}

/// A point within a record to which one store can go back.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(super) progress: Progress,
    pub(super) reading: Reading,
}

/// The same for the stores that the record had used by then. The default is the start of the record.
#[derive(Default)]
pub(crate) struct Marks(SmallVec<[Mark; 4]>);

/// The stores of one task, each at its index in the graph.
#[derive(Default)]
pub(crate) struct Stores {
    slots: Vec<Option<Box<dyn TaskStore>>>,
    /// Those that the current record has asked for. The others need not hear of it.
    in_use: Vec<usize>,
}

impl Stores {
    pub(crate) fn insert(&mut self, index: usize, store: Box<dyn TaskStore>) {
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        self.slots[index] = Some(store);
    }

    #[inline]
    pub(crate) fn typed<K: 'static, V: 'static>(&mut self, index: usize) -> Option<&mut TypedStore<K, V>> {
        let store = (self.slots.get_mut(index)?.as_deref_mut()? as &mut dyn Any)
            .downcast_mut::<TypedStore<K, V>>()?;
        if !self.in_use.contains(&index) {
            self.in_use.push(index);
            store.begin_record();
        }
        Some(store)
    }

    #[inline]
    pub(crate) fn begin_record(&mut self) {
        self.in_use.clear();
    }

    #[inline]
    pub(crate) fn marks(&self) -> Marks {
        Marks(self.in_use.iter().filter_map(|&index| Some(self.slots[index].as_ref()?.mark())).collect())
    }

    pub(crate) fn undo_to(&mut self, marks: &Marks) {
        for (number, &index) in self.in_use.iter().enumerate() {
            self.slots[index].iter_mut().for_each(|store| store.undo_to(marks.0.get(number).copied()));
        }
    }

    pub(crate) fn begin_turn(&mut self, now: RecordTime) -> Result<bool, Error> {
        self.iter_mut().try_fold(false, |busy, (_, store)| Ok(store.begin_turn(now)? || busy))
    }

    /// Whether all that has been read can be trusted.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.iter_mut().try_for_each(|(_, store)| store.replica().check())
    }

    pub(crate) fn uncommitted_bytes(&self) -> usize {
        self.slots.iter().flatten().map(|store| store.uncommitted_bytes()).sum()
    }

    pub(crate) fn keepers(&mut self) -> impl Iterator<Item = &mut dyn Keeper> {
        self.iter_mut().map(|(_, store)| store as _)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut dyn TaskStore)> {
        self.slots.iter_mut().enumerate().filter_map(|(index, slot)| Some((index, slot.as_deref_mut()?)))
    }
}
