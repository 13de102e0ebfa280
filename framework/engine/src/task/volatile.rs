//! What operators keep beside their stores for work that goes on outside the task. A roll-back drops it.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Instant;

use super::Task;

#[derive(Default)]
pub(crate) struct Volatile {
    /// Each under the index of a store of its operator. Undoing a record or a wake leaves them as they are.
    states: Vec<(usize, Rc<dyn Any>)>,
    bell: Option<Arc<Bell>>,
    retry: Option<Instant>,
}

/// By which other threads make a wake due.
struct Bell {
    worker: Thread,
    has_rung: AtomicBool,
    promises: AtomicUsize,
}

/// Stands for an answer that the task waits for. Dropping it makes a wake due.
pub(crate) struct Promise(Arc<Bell>);

impl Volatile {
    pub(crate) fn get<T: 'static>(&self, store: usize) -> Option<Rc<T>> {
        self.states.iter().find(|(owner, _)| *owner == store)?.1.clone().downcast().ok()
    }

    pub(crate) fn insert<T: 'static>(&mut self, store: usize, state: T) -> Rc<T> {
        let state = Rc::new(state);
        self.states.push((store, state.clone()));
        state
    }

    /// Asks for a wake at the task's next turn, so that one serves all records of this turn.
    pub(crate) fn ring(&mut self) {
        self.bell().has_rung.store(true, SeqCst);
    }

    pub(crate) fn promise(&mut self) -> Promise {
        self.bell().promises.fetch_add(1, SeqCst);
        Promise(self.bell().clone())
    }

    /// Asks for a wake at this time of the job's clock, to try again after a passing fault.
    pub(crate) fn retry_at(&mut self, time: Instant) {
        self.retry = Some(self.retry.map_or(time, |earlier| earlier.min(time)));
    }

    fn bell(&mut self) -> &Arc<Bell> {
        let new = || Bell { worker: thread::current(), has_rung: false.into(), promises: 0.into() };
        self.bell.get_or_insert_with(|| Arc::new(new()))
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.has_rung.store(true, SeqCst);
        self.0.promises.fetch_sub(1, SeqCst);
        self.0.worker.unpark();
    }
}

impl Task {
    /// Makes a wake due if the bell has rung or it is time for a retry.
    pub(crate) fn heed_bell(&mut self, now: Instant) {
        let Volatile { bell: Some(bell), retry, .. } = &mut self.agenda.volatile else { return };
        if bell.has_rung.swap(false, SeqCst) | retry.take_if(|time| now >= *time).is_some() {
            self.agenda.wake_now();
        }
    }

    /// Whether the bell has rung or is going to.
    pub(crate) fn awaits_bell(&self) -> bool {
        // In this order, because a promise rings before it is gone.
        let bell = self.agenda.volatile.bell.as_ref();
        bell.is_some_and(|bell| bell.promises.load(SeqCst) > 0 || bell.has_rung.load(SeqCst))
    }

    /// When it next tries again after a passing fault, its own or a call's.
    pub(crate) fn next_retry(&self) -> Option<Instant> {
        self.paused_until().into_iter().chain(self.agenda.volatile.retry).min()
    }
}
