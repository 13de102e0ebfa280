//! The operator: records into the store, calls from the store, and results out.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tidemill_api::{BoxError, Fault, FaultKind, KeyValueStore, OrderedStore};
use xxhash_rust::xxh3::xxh3_64;

use super::Calls;
use super::backlog::{Backlog, Berth, Entry};
use super::pool::Pool;
use super::queued::Queued;
use super::request::{Call, Reply, Request};
use crate::background::Background;
use crate::coding::Codecs;
use crate::state::Keyed;
use crate::task::{Held, Scope};
use crate::topology::Outlet;

pub(super) struct Caller<K, V, R> {
    pub(super) name: String,
    pub(super) limits: Calls,
    pub(super) store: Keyed<Berth, Queued<K, V>>,
    pub(super) codecs: Codecs<K, V>,
    pub(super) call: Arc<UserCall<K, V, R>>,
    pub(super) pool: Pool<R>,
    pub(super) outlet: Arc<Outlet<K, R>>,
}

type UserCall<K, V, R> = dyn Fn(&K, &V) -> Result<R, BoxError> + Send + Sync;

impl<K: Clone + Send + 'static, V: Clone + Send + 'static, R: Clone + Send + 'static> Caller<K, V, R> {
    pub(super) fn enqueue(&self, key: K, value: V, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let backlog = self.backlog(scope)?;
        let (sequence, berth) = backlog.borrow_mut().reserve();
        scope.agenda.volatile.ring();
        scope.agenda.holds_input |= backlog.borrow().len() >= self.limits.backlog();
        scope.agenda.owe(scope.time);
        let queued = Queued { sequence, time: scope.time, headers: scope.headers.into(), key, value };
        self.store.open(scope).put(&berth, queued)
    }

    pub(super) fn wake(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let backlog = self.backlog(scope)?;
        let backlog = &mut *backlog.borrow_mut();
        self.compare_with_store(backlog, scope)?;
        backlog.collect(&self.name, &self.limits, scope.job.clock.now());
        self.start_calls(backlog, scope)?;
        while backlog.has_answer(&self.limits)
            && scope.agenda.take_release()
            && let Some(entry) = backlog.forward()
        {
            self.forward(entry, scope)?;
        }

        if let Some(time) = backlog.earliest_time() {
            scope.agenda.owe(time);
            scope.agenda.hold_drift();
        }
        backlog.next_retry().into_iter().for_each(|time| scope.agenda.volatile.retry_at(time));
        scope.agenda.holds_input |= backlog.len() >= self.limits.backlog();
        Ok(())
    }

    fn backlog(&self, scope: &mut Scope<'_>) -> Result<Rc<RefCell<Backlog<R>>>, Fault> {
        if let Some(backlog) = scope.agenda.volatile.get(self.store.index) {
            return Ok(backlog);
        }
        let stored =
            self.store.open(scope).range(..)?.map(|row| row.map(|(berth, queued)| (queued.sequence, berth)));
        let backlog = Backlog::new(stored.collect::<Result<_, _>>()?, scope.job.clock.now());
        Ok(scope.agenda.volatile.insert(self.store.index, RefCell::new(backlog)))
    }

    /// Finds out which of the changes since the last wake began have stood. It loses nothing if a read fails.
    fn compare_with_store(&self, backlog: &mut Backlog<R>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        while let Some(&Entry { berth, .. }) = backlog.forwarded.last() {
            let is_back = self.store.open(scope).get(&berth)?.is_some();
            match backlog.forwarded.pop().filter(|_| is_back) {
                Some(entry) => backlog.insert(entry),
                None => backlog.free.push(berth),
            }
        }
        let topic = &scope.job.changelog(self.store.index).name;
        while let Some(&berth) = backlog.arrived.front() {
            let queued = self.store.open(scope).get(&berth)?;
            match queued.map(|queued| (queued.sequence, queued.time, queued.key.clone())) {
                Some((sequence, time, key)) => {
                    let lane = scope.encoder.key(&*self.codecs.key, topic, &key)?.map(xxh3_64);
                    backlog.admit(berth, sequence, time, lane);
                }
                None => backlog.free.push(berth),
            }
            backlog.arrived.pop_front();
        }
        Ok(())
    }

    fn start_calls(&self, backlog: &mut Backlog<R>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        while let Some(&Entry { berth, sequence, lane, .. }) = backlog.next_ready() {
            let record =
                self.store.open(scope).get(&berth)?.map(|queued| (queued.key.clone(), queued.value.clone()));
            backlog.mark_started();
            let Some((key, value)) = record else {
                backlog.conclude(sequence, Err(Fault::bad_record("its record has been undone")));
                continue;
            };
            let call = self.call.clone();
            let call = Call(Box::new(move || call(&key, &value)));
            let inbox = Arc::downgrade(&backlog.inbox);
            let reply = Reply { sequence, inbox, _promise: scope.agenda.volatile.promise() };
            match &scope.job.background {
                Background::Threads => self.pool.submit(Request { lane, call, reply }),
                simulated => {
                    drop(simulated.start(move || reply.is_awaited().then(|| reply.send(call.make()))))
                }
            }
        }
        Ok(())
    }

    /// The entry keeps its answer, for the case that this wake is undone.
    fn forward(&self, entry: &Entry<R>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let store = self.store.open(scope);
        // A record that an earlier operator's wake has released is gone if that wake was undone.
        let (Some(queued), Some(answer)) = (store.get(&entry.berth)?.cloned(), &entry.answer) else {
            return Ok(());
        };
        store.delete(&entry.berth)?;
        let Queued { time, headers, key, value, .. } = &queued;
        let held = Held {
            store: self.store.index,
            codecs: &self.codecs,
            key,
            value,
            time: *time,
            headers: headers.view(),
        };
        scope.release(held, |scope| {
            self.outlet.push(key.clone(), answer.as_ref().map_err(copy)?.clone(), scope)
        })
    }
}

fn copy(fault: &Fault) -> Fault {
    let new = if fault.kind() == FaultKind::Fatal { Fault::fatal } else { Fault::bad_record };
    fault.help().into_iter().fold(new(fault.to_string()), Fault::with_help)
}
